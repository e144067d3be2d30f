# The cleaning of Go, Huang and Bhayani.
defaults:
  - auto
  - _self_

punctuation: true
squeeze: true
links: true
mentions: true
query: true
smile_classes: true
spelling: false
