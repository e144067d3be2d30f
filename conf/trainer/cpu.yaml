_target_: moodbag.models.training.Hardware
accelerator: cpu
