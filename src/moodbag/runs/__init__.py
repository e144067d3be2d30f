"""One config to one folder: training, cross-validation and evaluating again."""
