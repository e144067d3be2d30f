# The ready-made table, data/sentiment/. docs/sentiment.md is its card.
defaults:
  - common
  - _self_

features: rich
c: 0.5
neutral_shift: 0.0 # added to neutral's log odds
