# @package _global_
# Go, Huang and Bhayani: three classes at once, or in two stages. The data needs a neutral class.
defaults:
  - override /data: tweeteval
  - override /features: unigram
  - override /model: maxent

metric: accuracy
grids:
  - model: nb,maxent,two_stage
  - model: two_stage
    +data@model.first: subjectivity
