# LDA topic proportions.
defaults:
  - bow
  - _self_

topics: 50
iterations: 200
blocks:
  words: null
  topics:
    _target_: moodbag.features.topics.proportions.Topics
    lda:
      _target_: moodbag.features.topics.lda.Lda
      topics: ${features.topics}
      iterations: ${features.iterations}
