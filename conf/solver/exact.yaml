# Dual ascent or Newton's method, whichever suits the loss, the features and the device.
_target_: moodbag.solvers.Exact
tolerance: 0.001 # the duality gap, as a share of the objective
held_out_tolerance: 0.01 # the same, for solves that only give held-out margins
max_steps: 2000
