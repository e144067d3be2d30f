# Multinomial Naive Bayes.
_target_: moodbag.nn.NaiveBayes
alpha: 1.0 # added to every count
class_weight: null # balanced, or a weight for each label
c: null # ignored; here so that a sweep over c may include this model
offsets: false # tune class offsets or per-label thresholds for the metric
