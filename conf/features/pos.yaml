# Each word with its part of speech in context.
defaults:
  - unigram
  - _self_

text:
  tags: true
