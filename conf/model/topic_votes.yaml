# Votes explained by topics, by least squares. Use features=lda to set the number of topics.
_target_: moodbag.nn.baselines.TopicVotes
class_weight: null # balanced, or a weight for each label
c: null # ignored; here so that a sweep over c may include this model
