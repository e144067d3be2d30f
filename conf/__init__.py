"""The Hydra config groups: one folder a choice, one file an option."""
