# Mini-batches with sparse gradients and early stopping.
_target_: moodbag.solvers.Adagrad
rate: 0.3
batch_size: 1024
patience: 2 # epochs without a gain
max_steps: 50 # epochs
