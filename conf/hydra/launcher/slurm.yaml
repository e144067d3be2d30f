# One SLURM job for each run of a sweep. Set the partition with hydra.launcher.partition=NAME.
defaults:
  - submitit_slurm

timeout_min: 60
cpus_per_task: 4
mem_gb: 16
array_parallelism: 32
max_num_timeout: 3 # a job that runs out of time is queued again, and resumes from its checkpoint
