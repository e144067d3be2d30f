# Tokens as they are written.
defaults:
  - auto
  - _self_

punctuation: true
squeeze: false
links: false
mentions: false
query: false
smile_classes: false
spelling: false
