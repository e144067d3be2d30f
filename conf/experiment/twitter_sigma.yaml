# @package _global_
# Go, Huang and Bhayani: MaxEnt by the standard deviation of its Gaussian prior.
defaults:
  - override /data: sentiment140
  - override /features: unigram
  - override /model: maxent

metric: accuracy
hydra:
  sweeper:
    params:
      model.sigma: 0.03,0.1,0.3,1,3,10
