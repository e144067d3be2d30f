# @package _global_
# Hsu, See and Wu: each step of their cleaning and weighting, off in turn.
defaults:
  - override /data: reactions
  - override /task: max_label
  - override /features: synset_lexicon
  - override /model: svm

metric: accuracy
hydra:
  sweeper:
    params:
      without: nothing,html,emoticons,spelling,tfidf
