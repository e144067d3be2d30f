# Words and pairs of words, by sublinear TF-IDF at unit length.
tf: sublinear
idf: smooth
unit_length: true
min_df: 1
blocks:
  words:
    _target_: moodbag.features.words.Words
  bigrams:
    _target_: moodbag.features.bigrams.Bigrams
