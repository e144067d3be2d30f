# Words, weighted as in Hsu, See and Wu.
text:
  punctuation: false
  spelling: true
tf: relative # relative (count / words in the text), count, presence or sublinear
idf: plain # plain (log(D / df)), smooth or none
unit_length: false
min_df: 1 # training rows that a feature must occur in
blocks:
  words:
    _target_: moodbag.features.words.unigrams.Words
