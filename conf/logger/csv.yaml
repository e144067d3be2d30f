# Curves and final figures in csv_logs/metrics.csv, and the settings in csv_logs/hparams.yaml.
csv:
  _target_: lightning.pytorch.loggers.CSVLogger
  save_dir: ${hydra:runtime.output_dir} # the run's folder
  name: csv_logs
  version: ""
