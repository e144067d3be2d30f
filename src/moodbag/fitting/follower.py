"""The program of the further processes that a distributed fit starts on its own machine."""

import sys

import torch

from moodbag.fitting.team import follow
from moodbag.models.training import Hardware

if __name__ == "__main__":
    accelerator, processes, threads = sys.argv[1:]
    torch.set_num_threads(int(threads))
    follow(Hardware(accelerator, int(processes)))
