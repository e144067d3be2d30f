# The CPU. Further keys go to Lightning's Trainer, as in +trainer.max_time=00:00:10:00.
_target_: moodbag.fitting.trainer.configure
accelerator: auto
devices: 1 # processes on each node
nodes: 1
sample_mb: 50 # past this much text, the vocabulary comes from a sample of this size and the features lie in shards
memory_gb: 8 # shards past this go to memory-mapped files
checkpoint_seconds: 10
