# A process for each CUDA device, each with its share of the rows.
defaults:
  - auto
  - _self_

accelerator: gpu
devices: all
