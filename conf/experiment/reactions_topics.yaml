# @package _global_
# Hsu, See and Wu: LDA topics alone and beside the best features, by their number.
defaults:
  - override /data: reactions
  - override /task: max_label
  - override /features: lda
  - override /model: svm

metric: accuracy
grids:
  - features: synset_lexicon
    model: svm
  - features: lda
    features.topics: 10,30,100
    model: topic_votes,svm
  - features: synset_lexicon_lda
    features.topics: 10,30,100
    model: svm
