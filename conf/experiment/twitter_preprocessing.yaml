# @package _global_
# Go, Huang and Bhayani: each step of their cleaning, off in turn.
defaults:
  - override /data: sentiment140
  - override /features: unigram
  - override /model: maxent

metric: accuracy
hydra:
  sweeper:
    params:
      without: nothing,squeeze,links,mentions,query,smile_classes,emoticons
