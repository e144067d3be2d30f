"""Solver states in the cache. A fit is deterministic, so its n-th solve can go on where a killed one stopped."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from moodbag.fitting.fit_cache import FitCache, digest
from moodbag.fitting.team import Team
from moodbag.models.module import BagModule


@dataclass(eq=False)
class Checkpoints:
    cache: FitCache
    identity: Callable[[], tuple[object, ...]]  # all that the fit depends on
    team: Team
    seconds: float  # of work, between checkpoints
    solves: int = 0
    resumed: int = 0

    @cached_property
    def _fit(self) -> bytes:
        return digest(self.identity())

    def attach(self, module: BagModule, *data: object) -> Callable[[BagModule], None]:
        """Give the module its saved state, if there is one. Returns what to call after each of its steps.

        `data` stands for the rows of this solve: the first of two stages may have its own.
        """
        self.solves += 1
        disk, last = self.cache.disk, time.monotonic()
        key = digest((self._fit, self.solves, *data)) if disk else b""
        module.saved = self.team.from_first(disk.get(key) if disk else None)
        self.resumed += module.saved is not None
        saved = module.saved is not None
        self.cache.checkpoints.add(key)

        def save(module: BagModule) -> None:
            nonlocal last, saved
            if disk and (time.monotonic() - last >= self.seconds or (saved and module.finished)):
                disk.put(key, module.snapshot())
                last, saved = time.monotonic(), True

        return save
