# A logistic model with Naive Bayes' ratios as its prior, blended with Naive Bayes on held-out rows.
# With many labels, a squared-hinge SVM for each label against the rest.
_target_: moodbag.models.blend.Blend
c: auto # the weight of the loss against the penalty
class_weight: null # balanced, or a weight for each label
offsets: auto # tune decisions for the metric; auto does, except for accuracy with one label a text
vote_shares: true # where there are votes, learn from all of them
for_labels: # the fewest and the most labels for which a member is used
  logistic: [1, 50]
  bayes: [1, 50]
  svm: [51, null]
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
  svm:
    _target_: moodbag.nn.SVM
    c: ${model.c}
    class_weight: ${model.class_weight}
    squared: true
