# TweetEval sentiment (Barbieri et al. 2020): three classes. Needs data.root.
defaults:
  - file
  - _self_

named:
  _target_: moodbag.corpus.named.NamedSet
  folder: tweeteval
  val: val.csv
  test: test.csv
