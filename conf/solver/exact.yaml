# Newton's method for smooth losses, block dual ascent for the hinge.
_target_: moodbag.models.solvers.Exact
tolerance: 0.001 # the duality gap, as a share of the objective
held_out_tolerance: 0.01 # the same, for solves that only give held-out margins
max_steps: 2000
