# Synsets, lexicon categories and topic proportions.
defaults:
  - lda
  - synset_lexicon
  - _self_
