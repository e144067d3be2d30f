# The ready-made model on the encoder, data/sentiment-contextual/. docs/sentiment.md is its card.
defaults:
  - common
  - _self_

features: contextual
overrides:
  features.blocks.context.scale: 4.0 # the encoder carries over to other domains better than the words do
c: 0.1
neutral_shift: 0.0
