# Neutral or not, then the polarity. +data@model.first=subjectivity trains the first stage on other data.
_target_: moodbag.models.two_stage.TwoStage
neutral: neutral # the class that the first stage sets apart
objective: objective # its name in the first stage's own data
c: auto # the weight of the loss against the penalty
class_weight: null # balanced, or a weight for each label
stage:
  _target_: moodbag.nn.MaxEnt
  c: ${..c}
  class_weight: ${..class_weight}
