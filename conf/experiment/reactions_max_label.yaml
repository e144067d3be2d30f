# @package _global_
# Hsu, See and Wu: the most voted reaction, by the presence SVMs' largest margin and directly.
defaults:
  - override /data: reactions
  - override /task: max_label
  - override /features: synset_lexicon
  - override /model: svm

metric: accuracy
grids:
  - model: majority
  - model: svm
    features: bow,synset,synset_lexicon
    model.from_presence: true,false
