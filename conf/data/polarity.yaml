# Pang and Lee's 10,662 sentences from film reviews, positive or negative. Embedded.
defaults:
  - file
  - _self_

named:
  _target_: moodbag.corpus.named.NamedSet
  folder: polarity
  embedded: true
  train: .
