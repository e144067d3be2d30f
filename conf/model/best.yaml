# Logistic models with different priors, blended on held-out rows into one table.
_target_: moodbag.models.blend.Blend
c: auto # for every member
class_weight: null # balanced, or a weight for each label
offsets: true # tune class offsets or per-label thresholds for the metric
vote_shares: true
weighted: true
members:
  plain:
    _target_: moodbag.models.linear.Linear
    c: ${model.c}
    class_weight: ${model.class_weight}
    vote_shares: ${model.vote_shares}
