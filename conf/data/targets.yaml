# SemEval-2017 task 4B (Rosenthal et al.): sentiment towards a query.
defaults:
  - file
  - _self_

group: query # the test rows have other queries, so the held-out rows must too

named:
  _target_: moodbag.corpus.named.NamedSet
  folder: targets
  test: test.csv
  recipe:
    _target_: moodbag.corpus.semeval.SemEval
    columns: [query, label, text]
    labels: [negative, positive]
    parts:
      train.csv:
        - twitter-2015train-BD.tsv
        - twitter-2015test-BD.tsv
        - twitter-2016train-BD.tsv
        - twitter-2016dev-BD.tsv
        - twitter-2016devtest-BD.tsv
        - twitter-2016test-BD.tsv
      test.csv:
        - SemEval2017-task4-test.subtask-BD.english.txt
  url: https://raw.githubusercontent.com/cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_BD
  sha256:
    downloaded/twitter-2015train-BD.tsv: "a14675bd8e854a278c687202dce31d9fc8d22a8ff45e8e385be04c410551ee79"
    downloaded/twitter-2015test-BD.tsv: "867e091eaf5191d035811445b7abe198cf7149b21f56295e7476d18b15d814b1"
    downloaded/twitter-2016train-BD.tsv: "4286d90fbcc6e4cf8efb94792f472a67be247e974a3c79ed85b840ccce4fed31"
    downloaded/twitter-2016dev-BD.tsv: "f0db5205bf091a6aee956b6aee400c46f44873e006dc9d3c288892887fac7cb0"
    downloaded/twitter-2016devtest-BD.tsv: "987b2ddbc7cf0b6d041902bcccba9ba2ba65abd133d253509488f84b2a73ce6e"
    downloaded/twitter-2016test-BD.tsv: "b4ace78c1fd62cbcbccb0296fe4fbca3e74956b6398d8c83794ce540477a51b4"
    gold/SemEval2017-task4-test.subtask-BD.english.txt: "2dffb12606faee4bc4352d5365e9217ec3cf731da253a9432c4c05b95bc35803"
