"""The processes of a distributed fit, joined by Lightning's DDP strategy.

The first process does all that a run does. The others wait for it to hand them a fit, and take part in that.
Under SLURM or torchrun, each was started by the same command. On one machine the first starts the others itself:
Lightning's launchers would run the user's script again from its top, which a notebook or a plain script does not allow.
"""

import atexit
import logging
import os
import socket
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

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
from moodbag.fitting.trainer import TrainerConfig

T = TypeVar("T")

READY = b"ready\n"  # what a follower says when it has started
EXIT_SECONDS = 5  # a process closes its connections a little before it ends


@dataclass(frozen=True)
class ProcessGroup:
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

    def agreed(self, make: Callable[[], T], mark: Callable[[T], bytes]) -> T:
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


def _cluster_environment(config: TrainerConfig) -> Any:
    """The cluster's environment, if it started several processes. They must be those that the config asks for."""
    nodes, each = config.nodes, config.processes
    srun = f"srun --nodes={nodes} --ntasks-per-node={each}"
    if TorchElasticEnvironment.detect():
        environment, fix = TorchElasticEnvironment(), f"torchrun --nnodes={nodes} --nproc-per-node={each}"
    elif SLURMEnvironment.detect():
        with quietly():
            environment, fix = _slurm_environment(srun), srun
    else:
        return None
    if (started := environment.world_size()) == 1:
        return None
    try:
        environment.validate_settings(each, nodes)
        fits = started == nodes * each
    except ValueError:
        fits = False
    if not fits:
        raise MoodbagError(
            f"The cluster started {started} processes, which do not fit trainer.nodes={nodes} and "
            f"trainer.devices={each}. Change those keys, or start the command with {fix}."
        )
    return environment


def _slurm_environment(srun: str) -> Any:
    # A batch script has the job's variables too, but only srun starts a job step, and with it the other tasks.
    if int(os.environ["SLURM_NTASKS"]) > 1 and not any(name.startswith("SLURM_STEP") for name in os.environ):
        raise MoodbagError(
            f"This SLURM job has several tasks, and only srun starts them. Put {srun} before the command."
        )
    try:
        return SLURMEnvironment()
    except RuntimeError as error:
        raise MoodbagError(
            f"Lightning needs SLURM's --ntasks-per-node in place of --ntasks. Use {srun}."
        ) from error


def is_follower(config: TrainerConfig) -> bool:
    """Whether a cluster started this process as any but the first."""
    return (environment := _cluster_environment(config)) is not None and environment.global_rank() > 0


@contextmanager
def launched(config: TrainerConfig) -> Iterator[ProcessGroup]:
    """The group, as its first process sees it. That process must then send the others one job, by `from_first`."""
    if _cluster_environment(config):
        yield _cluster_group(config)
        return
    if config.nodes > 1:
        raise MoodbagError(f"trainer.nodes={config.nodes} needs srun or torchrun to start the processes.")
    size = config.processes
    variables = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(LightningEnvironment().main_port),
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),  # the loopback
        "NODE_RANK": "0",
        "LOCAL_RANK": "0",
    }
    share = max(1, thread_count() // size)
    command = [sys.executable, "-m", "moodbag.fitting.follower", config.accelerator, str(size), str(share)]
    with _environment(variables), own_threads(share), ExitStack() as stack:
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
        group = _join(config, LightningEnvironment())
        stack.callback(torch.distributed.destroy_process_group)
        try:
            yield group
            group.from_first(None)
        except RuntimeError as error:  # torch's word for a lost connection, among others
            deadline = time.monotonic() + EXIT_SECONDS
            while not (status := next(filter(None, (f.poll() for f in followers)), 0)):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
            raise _ended(status) from error


def follow(config: TrainerConfig) -> None:
    """Take part in each job of the first process, until it has no more."""
    group = _join(config, _cluster_environment(config) or LightningEnvironment())
    job: Callable[[ProcessGroup], object] | None
    with suppress(KeyboardInterrupt):  # the first process reports both
        while job := group.from_first(None):
            with suppress(MoodbagError):
                job(group)
        _leave()


@cache
def _cluster_group(config: TrainerConfig) -> ProcessGroup:
    group = _join(config, _cluster_environment(config))
    atexit.register(_leave)  # runs after the next
    atexit.register(group.from_first, None)
    return group


def _leave() -> None:
    """Gloo's threads free their last tensors a moment late, and abort the process if Python is ending by then."""
    torch.distributed.destroy_process_group()
    time.sleep(0.3)


def _join(config: TrainerConfig, environment: Any) -> ProcessGroup:
    with quietly():
        fabric = Fabric(
            accelerator="cuda" if config.accelerator == "gpu" else "cpu",
            strategy="ddp",
            devices=config.processes,
            num_nodes=config.nodes,
            plugins=[environment],
        )
        fabric.launch()
    return ProcessGroup(fabric)


def _ended(status: int) -> MoodbagError:
    return MoodbagError(
        f"A process of the fit ended with status {status}; any message of its own is above. It may have run out "
        "of memory, or met a part of yours that is not in a module it can import. Fix that, or use trainer=auto."
    )


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    """Afterwards the environment is as before, whatever Lightning added to it."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def quietly() -> Iterator[None]:
    """Without Lightning's messages and warnings."""
    loggers = [logging.getLogger(f"lightning.{name}") for name in ("pytorch", "fabric")]
    levels = [logger.level for logger in loggers]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            for logger in loggers:
                logger.setLevel(logging.ERROR)
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
