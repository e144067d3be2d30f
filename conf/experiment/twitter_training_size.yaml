# @package _global_
# Go, Huang and Bhayani: accuracy against the number of training rows.
defaults:
  - override /data: sentiment140
  - override /features: unigram
  - override /model: maxent

metric: accuracy
hydra:
  sweeper:
    params:
      data.train_size: 1000,3000,10000,30000,100000
      model: nb,maxent,svm
