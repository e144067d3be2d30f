# @package _global_
# Plain counts in place of TF-IDF.
features:
  tf: count
  idf: none
