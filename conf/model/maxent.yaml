# Multinomial logistic regression with a Gaussian prior.
_target_: moodbag.nn.MaxEnt
c: auto # the weight of the loss against the penalty
sigma: null # the prior's standard deviation, in place of c = sigma^2
class_weight: null # balanced, or a weight for each label
offsets: false # tune class offsets or per-label thresholds for the metric
vote_shares: false # learn from the whole distribution of votes
