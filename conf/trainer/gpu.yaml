# One CUDA device.
defaults:
  - auto
  - _self_

accelerator: gpu
