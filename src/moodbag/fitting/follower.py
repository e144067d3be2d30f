"""The program of the further processes that a distributed fit starts on its own machine."""

import os
import sys

import torch

from moodbag.fitting.processes import READY, follow
from moodbag.fitting.trainer import TrainerConfig

if __name__ == "__main__":
    accelerator, processes, threads = sys.argv[1:]
    torch.set_num_threads(int(threads))
    config = TrainerConfig(accelerator, int(processes))
    os.write(1, b"\n" + READY)
    os.dup2(2, 1)  # nobody reads the pipe from here on
    follow(config)
