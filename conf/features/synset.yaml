# A word is replaced by its WordNet synset.
defaults:
  - bow
  - _self_

keep_words: false # keep every word, not only those that no resource knows
blocks:
  words:
    keep_words: ${features.keep_words}
    resources:
      wordnet:
        _target_: moodbag.features.resources.wordnet.WordNet
