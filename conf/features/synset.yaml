# A word is replaced by its WordNet synset.
defaults:
  - bow
  - _self_

keep_words: false # keep every word, not only those that no resource knows
wordnet: null # your English WordNet, a folder or zip file that NLTK reads; by default the shipped WordNet 3.0
blocks:
  words:
    keep_words: ${features.keep_words}
    resources:
      wordnet:
        _target_: moodbag.features.resources.wordnet.WordNet
        path: ${features.wordnet}
