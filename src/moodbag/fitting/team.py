"""The processes of a distributed fit, joined by Lightning's DDP strategy.

The first process does all that a run does. The others wait for it to hand them a fit, and take part in that.
On one machine it starts them itself; under SLURM or torchrun, each was started by the same command.
"""

import atexit
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar
from unittest.mock import patch

import torch
from lightning.fabric import Fabric
from lightning.fabric.plugins.environments import (
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from torch import Tensor

from moodbag._native.threads import own_threads, thread_count
from moodbag.errors import MoodbagError
from moodbag.models.training import Hardware, quietly

T = TypeVar("T")

READY = b"ready\n"  # what a follower says when it has started
EXIT_SECONDS = 5  # a process closes its connections a little before it ends


@dataclass(frozen=True)
class Team:
    """By default, one process alone."""

    fabric: Fabric | None = None

    @property
    def rank(self) -> int:
        return self.fabric.global_rank if self.fabric else 0

    @property
    def size(self) -> int:
        return self.fabric.world_size if self.fabric else 1

    def total(self, values: Tensor) -> Tensor:
        assert self.fabric
        return self.fabric.strategy.all_reduce(values, reduce_op="sum")

    def from_first(self, value: T) -> T:
        return self.fabric.broadcast(value) if self.fabric else value

    def agreed(self, make: Callable[[], T], mark: Callable[[T], bytes] = lambda _: b"") -> T:
        """What each process makes for itself. All fail if one does, or if the marks of their results differ."""
        if self.size == 1:
            return make()
        try:
            made = make()
            mine = mark(made)
        except Exception as error:
            self._from_all(str(error) or repr(error))
            raise
        for rank, theirs in enumerate(self._from_all(mine)):
            if isinstance(theirs, str):
                raise MoodbagError(f"Process {rank} of the fit failed: {theirs}")
            if theirs != mine:
                raise MoodbagError(
                    "The processes found different features in the same texts. Give all the same files and "
                    "versions, and let your own blocks order their features the same way each time."
                )
        return made

    def _from_all(self, value: object) -> list[object]:
        values: list[object] = [None] * self.size
        torch.distributed.all_gather_object(values, value)
        return values


def _outside() -> Any:
    """The cluster's environment, if it started several processes."""
    for kind in (TorchElasticEnvironment, SLURMEnvironment):
        if kind.detect() and (environment := kind()).world_size() > 1:
            return environment
    return None


def is_follower() -> bool:
    """Whether a cluster started this process as any but the first."""
    return (environment := _outside()) is not None and environment.global_rank() > 0


@contextmanager
def gathered(hardware: Hardware) -> Iterator[Team]:
    """The team, as its first process sees it. It must then `from_first` one job."""
    if _outside():
        yield _cluster_team(hardware)
        return
    if hardware.nodes > 1:
        raise MoodbagError(f"trainer.nodes={hardware.nodes} needs srun or torchrun to start the processes.")
    size = hardware.processes
    variables = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(LightningEnvironment().main_port),
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),  # the loopback
        "NODE_RANK": "0",
        "LOCAL_RANK": "0",
    }
    share = max(1, thread_count() // size)
    command = [sys.executable, "-m", "moodbag.fitting.follower", hardware.accelerator, str(size), str(share)]
    with patch.dict(os.environ, variables), own_threads(share), ExitStack() as stack:
        followers = []
        for rank in range(1, size):
            place = {"LOCAL_RANK": str(rank), "PYTHONPATH": os.pathsep.join(sys.path)}
            follower = subprocess.Popen(
                command, env=os.environ | place, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
            )
            followers.append(stack.enter_context(follower))
            stack.callback(follower.kill)
        for follower in followers:  # joining would wait half an hour for one that cannot start
            if READY not in (follower.stdout or ()):
                raise _ended(follower.wait())
        team = _join(hardware, LightningEnvironment())
        stack.callback(torch.distributed.destroy_process_group)
        try:
            yield team
            team.from_first(None)
        except RuntimeError as error:  # torch's word for a lost connection, among others
            deadline = time.monotonic() + EXIT_SECONDS
            while not (status := next(filter(None, (f.poll() for f in followers)), 0)):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
            raise _ended(status) from error


def follow(hardware: Hardware) -> None:
    """Take part in each job of the first process, until it has no more."""
    team = _join(hardware, _outside() or LightningEnvironment())
    job: Callable[[Team], object] | None
    with suppress(KeyboardInterrupt):  # the first process reports both
        while job := team.from_first(None):
            with suppress(MoodbagError):
                job(team)
        _leave()


@cache
def _cluster_team(hardware: Hardware) -> Team:
    team = _join(hardware, _outside())
    atexit.register(_leave)  # runs after the next
    atexit.register(team.from_first, None)
    return team


def _leave() -> None:
    """Gloo's threads free their last tensors a moment late, and abort the process if Python is ending by then."""
    torch.distributed.destroy_process_group()
    time.sleep(0.3)


def _join(hardware: Hardware, environment: Any) -> Team:
    with quietly():
        fabric = Fabric(
            accelerator="cuda" if hardware.accelerator == "gpu" else "cpu",
            strategy="ddp",
            devices=hardware.processes,
            num_nodes=hardware.nodes,
            plugins=[environment],
        )
        fabric.launch()
    return Team(fabric)


def _ended(status: int) -> MoodbagError:
    return MoodbagError(
        f"A process of the fit ended with status {status}; any message of its own is above. It may have run out "
        "of memory, or met a part of yours that is not in a module it can import. Fix that, or use trainer=auto."
    )
