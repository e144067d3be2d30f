# A logistic model with Naive Bayes' ratios as its prior, blended with Naive Bayes on held-out rows.
_target_: moodbag.models.blend.Blend
c: auto # the weight of the loss against the penalty
class_weight: null # balanced, or a weight for each label
offsets: auto # tune decisions for the metric; auto does, except for accuracy with one label a text
vote_shares: true # where there are votes, learn from all of them
members:
  logistic:
    _target_: moodbag.nn.LinearModule
    c: ${model.c}
    class_weight: ${model.class_weight}
    log_ratios: true
    ratio_floor: 0.3
    vote_shares: ${model.vote_shares}
    sharpness: 2
  bayes:
    _target_: moodbag.nn.NaiveBayes
    alpha: 0.3
    class_weight: ${model.class_weight}
