# SemEval-2017 task 4B (Rosenthal et al.): sentiment towards a query. Needs data.root.
defaults:
  - file
  - _self_

group: query # the test rows have other queries, so the held-out rows must too

named:
  _target_: moodbag.corpus.named.NamedSet
  folder: targets
  test: test.csv
