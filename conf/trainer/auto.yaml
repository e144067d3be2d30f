# A CUDA device if there is one.
_target_: moodbag.models.training.Hardware
accelerator: auto
