# @package _global_
# Go, Huang and Bhayani: each classifier on each feature set.
defaults:
  - override /data: sentiment140
  - override /features: unigram
  - override /model: maxent

metric: accuracy
grids:
  - model: keyword
  - features: unigram,bigram,unigram_bigram,negate,pos,stem
    model: nb,maxent,svm
  - model: mixture
    features: unigram_bigram
