# @package _global_
# Hsu, See and Wu: which reactions a text gets, by one SVM for each.
defaults:
  - override /data: reactions
  - override /task: presence
  - override /features: synset_lexicon
  - override /model: svm

metric: accuracy
grids:
  - model: majority
  - model: svm
    features: bow,synset,synset_lexicon
