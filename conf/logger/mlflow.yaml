# Needs the extra `mlflow`.
mlflow:
  _target_: lightning.pytorch.loggers.MLFlowLogger
  experiment_name: moodbag
  run_name: null # by default the name of the run's folder
  tracking_uri: ${oc.env:MLFLOW_TRACKING_URI,null} # a server or database, in place of save_dir
  save_dir: ${hydra:runtime.output_dir}/mlruns # in the run's folder; name one folder to compare runs
