# Which words a text has, as in Go, Huang and Bhayani.
text:
  squeeze: true
  links: true
  mentions: true
  query: true
  smile_classes: true
tf: presence
idf: none
unit_length: false
min_df: 1
blocks:
  words:
    _target_: moodbag.features.words.unigrams.Words
