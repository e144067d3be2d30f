# LDA topic proportions.
defaults:
  - bow
  - _self_

topics: 50
iterations: 200
blocks:
  words: null
  topics:
    _target_: moodbag.features.topics.Topics
    lda:
      _target_: moodbag.features.lda.Lda
      topics: ${features.topics}
      iterations: ${features.iterations}
