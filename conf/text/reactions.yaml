# The cleaning of Hsu, See and Wu.
defaults:
  - auto
  - _self_

punctuation: false
squeeze: false
links: false
mentions: false
query: false
smile_classes: false
spelling: true
