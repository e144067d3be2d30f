# Tweets labelled by their emoticons (Go, Bhayani and Huang 2009), and the authors' own test set.
defaults:
  - file
  - _self_

columns: [label, id, date, query, user, text]
label_names: {"0": negative, "2": neutral, "4": positive}

named:
  _target_: moodbag.corpus.named.NamedSet
  folder: sentiment140
  encoding: latin-1
  test: test_emoticon.csv
  extra_tests:
    manual: testdata.manual.2009.06.14.csv
  recipe:
    _target_: moodbag.corpus.named.Unzip
    members:
      train.csv: training.1600000.processed.noemoticon.csv
      testdata.manual.2009.06.14.csv: testdata.manual.2009.06.14.csv
    divide: train.csv
    test: test_emoticon.csv
    test_share: 0.0125 # 20,000 rows
    label: 0
    text: 5
  url: https://cs.stanford.edu/people/alecmgo
  sha256:
    trainingandtestdata.zip: "004a3772c8a7ff9bbfeb875880f47f0679d93fc63e5cf9cff72d54a8a6162e57"
