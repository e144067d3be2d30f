# Multinomial logistic regression with a Gaussian prior.
_target_: moodbag.models.model.MaxEnt
c: auto # the weight of the loss against the penalty
sigma: null # the prior's standard deviation, in place of c = sigma^2
class_weight: null # balanced, or a weight for each label
