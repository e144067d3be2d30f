# Positive words less negative words. It brings its own features.
_target_: moodbag.nn.baselines.Keyword
positive: null # the positive class, if it is not called positive or pos
negative: null
positive_words: null # a file with a word a line; by default Hu and Liu's opinion lexicon
negative_words: null
class_weight: null # balanced, or a weight for each label
c: null # ignored; here so that a sweep over c may include this model
