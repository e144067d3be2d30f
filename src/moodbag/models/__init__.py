"""What a model is made of: losses, priors, the objective, and ensembles of several."""
