"""The train and evaluate commands: a command line in, folders and tables out. Only these see Hydra."""
