# Curves, the confusion matrix and the HParams tab: tensorboard --logdir runs
tensorboard:
  _target_: lightning.pytorch.loggers.TensorBoardLogger
  save_dir: ${hydra:runtime.output_dir} # the run's folder
  name: tensorboard
  version: ""
  default_hp_metric: false
  max_queue: 1000 # events; when it is full, training waits for the disk
