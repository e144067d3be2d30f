# Words, and NEGATE on "not" and "n't". Add text.negation_scope=true to mark the words that follow.
defaults:
  - unigram
  - _self_

blocks:
  words:
    keep_words: true
    resources:
      negate:
        _target_: moodbag.features.words.unigrams.Negate
