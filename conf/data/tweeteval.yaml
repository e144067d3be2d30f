# TweetEval sentiment (Barbieri et al. 2020): three classes. The validation and test rows are the official ones.
# The training rows are rebuilt from SemEval 2013-2016: 47,472, where the official file has 45,615.
defaults:
  - file
  - _self_

named:
  _target_: moodbag.corpus.named.NamedSet
  folder: tweeteval
  val: val.csv
  test: test.csv
  recipe:
    _target_: moodbag.corpus.semeval.SemEval
    columns: [label, text]
    labels: [negative, neutral, positive]
    official: [val, test]
    parts:
      train.csv:
        - twitter-2013train-A.tsv
        - twitter-2013dev-A.tsv
        - twitter-2013test-A.tsv
        - twitter-2014sarcasm-A.tsv
        - twitter-2014test-A.tsv
        - twitter-2015train-A.tsv
        - twitter-2015test-A.tsv
        - twitter-2016train-A.tsv
        - twitter-2016dev-A.tsv
        - twitter-2016devtest-A.tsv
        - twitter-2016test-A.tsv
  url: https://raw.githubusercontent.com
  sha256:
    cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment/val_text.txt: "e5b021e6fc45064c260b09814b803d8f56cada519c4d952d72f43d48a350a964"
    cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment/val_labels.txt: "b4566926c72e2e4e2916c864def94e76c4cdde52446af2c7ba4fc2006e057e51"
    cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment/test_text.txt: "09a93a55c63fd93f97485ef7302889d7edb4091cd49733aa37da094f0bfa0675"
    cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment/test_labels.txt: "6afb4afe9374d1f983bcf9a7c79b108d0f37fdf020a83f30488309bed215db9d"
    cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/twitter-2013train-A.tsv: "111969d156c516b40bd504fcedcca52bbd44ec24add6f59290eb94df9b9c392c"
    cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/twitter-2013dev-A.tsv: "e402ab2e9bad766275ef5af490e2c3b0edca8236d60e6e69227589186bffd896"
    cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/twitter-2013test-A.tsv: "eb98d2342016eefda22dd563aa1ccde18aed399eeba572d8c963bbc56c196164"
    cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/twitter-2014sarcasm-A.tsv: "8321459374f88fc32b0b93da76c8740e7a3f30256886dbe9fcebb04b0ae8906f"
    cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/twitter-2014test-A.tsv: "d6aa09ca41031e3deefb7e5b2f74f53260ab374f993e2275d8e4ccec6b210253"
    cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/twitter-2015train-A.tsv: "29780e613f562a511fa427196503c3f95fea6c0298470e157deab88a0e0ed65e"
    cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/twitter-2015test-A.tsv: "54b3481924c025d31ac9669c049603b91035b40e8becd6629fb9476a6d9a62f4"
    cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/twitter-2016train-A.tsv: "f49f65cf5e94b47d077ab7715d3d0a656c09b5c71608678a672d7378ef79c932"
    cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/twitter-2016dev-A.tsv: "47bda81cb91db2bf92222a5f20742b5e3edc14eb391e74b882b284e5afd0c8bb"
    cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/twitter-2016devtest-A.tsv: "c16686ebaa3b61770f4d4d2a60d051715146950faa93e039bb0aefb3523c3b38"
    cbaziotis/datastories-semeval2017-task4/faeee5fd1c2cf38e32179a4676dff53ae01adfa8/dataset/Subtask_A/downloaded/twitter-2016test-A.tsv: "c90ee3e9cca3c4b019cc45169190c0bcc1c9e2eda938527e31d12040798dc453"
