# The Twitter paper's mixture: a model of words and one of bigrams, weighted on held-out rows.
_target_: moodbag.models.blend.Blend
c: auto # for both members
class_weight: null # balanced, or a weight for each label
offsets: false # tune class offsets or per-label thresholds for the metric
weighted: true # false gives each member half
members:
  words:
    _target_: moodbag.nn.LinearModule
    blocks: [words]
    c: ${model.c}
    class_weight: ${model.class_weight}
  bigrams:
    _target_: moodbag.nn.LinearModule
    blocks: [bigrams]
    c: ${model.c}
    class_weight: ${model.class_weight}
