# One logistic regression a label. It implies task=presence.
_target_: moodbag.nn.Sigmoid
c: auto # the weight of the loss against the penalty
class_weight: null # balanced, or a weight for each label
offsets: false # tune class offsets or per-label thresholds for the metric
