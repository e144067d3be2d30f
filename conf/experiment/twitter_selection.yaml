# @package _global_
# Go, Huang and Bhayani: each way of selecting features, by how many it keeps.
defaults:
  - override /data: sentiment140
  - override /features: unigram
  - override /selection: mi
  - override /model: nb

metric: accuracy
grids:
  - selection: none
  - selection: frequency
    selection.threshold: 1,3,10,100
  - selection: mi,chi2
    selection.k: 300,1000,3000,10000,40000
