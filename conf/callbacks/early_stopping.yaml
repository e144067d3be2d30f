# Stop a fit once its held-out loss has stopped falling.
early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: val/loss # or, with mode: max, val/accuracy, val/macro_f1, val/macro_recall or val/macro_precision
  mode: min
  patience: 3 # validations without a gain
  min_delta: 0.0
