# Words and pairs of words.
defaults:
  - unigram
  - _self_

blocks:
  bigrams:
    _target_: moodbag.features.words.bigrams.Bigrams
