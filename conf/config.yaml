defaults:
  - _self_
  - data: polarity
  - task: auto
  - features: rich
  - text: auto
  - selection: none
  - model: best
  - solver: exact
  - trainer: auto
  - logger: tensorboard
  - callbacks: none
  - experiment: null
  - without: null
  - override hydra/help: moodbag
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
metric: auto  # what tuning maximises and sweeps rank by: accuracy, macro_f1 or macro_recall; auto is macro_f1 for presence, else accuracy
calibrate: true
init: null  # a saved model, a run or sentiment, to continue from; its features replace `features`
cv: null  # a number of folds: test figures are then out of fold, over all rows
compress: false  # save, and test, a model of about a tenth the size; or a tolerance, such as 0.03 for a smaller one
arff: false  # also write the feature matrices for Weka
lexicon: false  # also write lexicon.dic, induced from the training rows, for features.liwc
effects: false  # also write effects.csv: each word's and category's effect on each label, with an interval; or a number of refits
noisy_labels: null  # list the training rows that out-of-fold predictions contradict, or drop them too
cache_gb: 4  # of features and checkpoints on disk; 0 keeps none
out: null  # the run's or sweep's folder; by default a fresh one under runs/

# moodbag owns the folder, so that nothing is written before it is known to be free.
hydra:
  output_subdir: null
  run:
    dir: "" # `out` for single runs
  sweep:
    dir: "" # `out` for sweeps
    subdir: "" # a job's folder; by default its number and swept values
  job:
    config:
      override_dirname:
        exclude_keys: [out]
