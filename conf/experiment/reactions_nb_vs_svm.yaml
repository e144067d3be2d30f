# @package _global_
# Hsu, See and Wu: Naive Bayes, which fell back on the majority class, against the SVM.
defaults:
  - override /data: reactions
  - override /task: max_label
  - override /features: bow
  - override /model: svm

metric: accuracy
hydra:
  sweeper:
    params:
      model: nb,svm
      features: bow,synset_lexicon
