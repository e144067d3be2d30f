# Porter stems.
defaults:
  - unigram
  - _self_

text:
  stem: true
