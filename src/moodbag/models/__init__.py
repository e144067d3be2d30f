"""The bag layer, losses, solvers, Lightning modules and baselines."""
