# Pairs of words alone.
defaults:
  - unigram
  - _self_

blocks:
  words: null
  bigrams:
    _target_: moodbag.features.words.bigrams.Bigrams
