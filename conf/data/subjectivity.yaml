# Pang and Lee's 10,000 sentences about films, subjective or objective. Embedded.
defaults:
  - file
  - _self_

named:
  _target_: moodbag.corpus.named.NamedSet
  folder: subjectivity
  embedded: true
  train: .
