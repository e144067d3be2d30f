# A word is replaced by its synset and its lexicon categories.
defaults:
  - synset
  - lexicon
  - _self_
