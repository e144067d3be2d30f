# Two CPU processes, each with its share of the rows.
defaults:
  - auto
  - _self_

accelerator: cpu
devices: 2
