# Words and pairs of words, by sublinear TF-IDF at unit length.
text:
  squeeze: true
  links: true
  mentions: true
tf: sublinear
idf: smooth
unit_length: true
min_df: auto # 1, or 2 with many_rows or more
many_rows: 100000
blocks:
  words:
    _target_: moodbag.features.words.unigrams.Words
  bigrams:
    _target_: moodbag.features.words.bigrams.Bigrams
