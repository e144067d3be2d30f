# The commonest answer, whatever the text.
_target_: moodbag.nn.baselines.Majority
class_weight: null # balanced, or a weight for each label
c: null # ignored; here so that a sweep over c may include this model
