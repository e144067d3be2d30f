# The ready-made table, data/sentiment/. docs/sentiment.md is its card.
defaults:
  - common
  - _self_

features: rich
c: 1.0
neutral_shift: 0.0 # added to neutral's log odds
teacher: sentiment-contextual
teacher_share: 0.5 # of a labelled row's target; an unlabelled row's is all the teacher's

sources:
  movie_reviews:
    read: {_target_: scripts.ready_made.sources.sentences, path: "${nltk}/movie_reviews.zip"}
    weight: 0.5
