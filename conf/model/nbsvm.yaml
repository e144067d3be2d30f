# Wang and Manning's SVM on Naive Bayes' log-count ratios. They use presence features, such as unigram_bigram.
_target_: moodbag.nn.NBSVM
c: auto # the weight of the loss against the penalty
beta: 0.25 # 1 is the SVM's weights alone; towards 0 they become Naive Bayes'
class_weight: null # balanced, or a weight for each label
offsets: false # tune class offsets or per-label thresholds for the metric
