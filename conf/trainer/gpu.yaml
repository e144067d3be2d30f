# One CUDA device.
_target_: moodbag.models.training.Hardware
accelerator: gpu
