"""What the keeper does unbidden, so that it holds with the agent cut off, frozen or dead.

It stops pods at their time limits, and pauses those that could run elsewhere once a lease is out:
the node's, or the one that a dispatcher has given the pod.
"""

import math
import time
from collections.abc import Iterator

from .freezer import Freezer
from .journal import Pod
from .protocol import Terms

_AGAIN_S = 1.0  # what has joined a paused pod, or has been sent CONT, is paused within this


def lease_clock_s() -> float:
    """It never jumps, and unlike the monotonic clock it runs on while the machine is suspended."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


class Fence:
    def __init__(self, freezer: Freezer) -> None:
        self.grace_ms = 0
        self._freezer = freezer
        self._until_s = 0.0
        self._pausing: set[int] = set()
        self._leased_s: dict[int, float] = {}
        self._limits_s: dict[int, float] = {}
        self._kept: set[int] = set()
        self._again_s = 0.0

    def heed(self, terms: Terms) -> None:
        if terms["until_s"] is not None:
            self._until_s = terms["until_s"]
        self._kept, self._pausing = set(terms["pods"]), set(terms["pausing"])
        self._limits_s, self.grace_ms = dict(terms["limits_s"]), terms["grace_ms"]
        # A lease holds though api has forgotten it, as after a restart or its workload's end.
        self._leased_s = {id: each for id, each in self._leased_s.items() if id in self._kept}
        for id, until_s in terms.get("leased_s", ()):
            self._leased_s[id] = max(until_s, self._leased_s.get(id, 0))

    def bars(self, id: int) -> bool:
        """Whether that pod must not run now."""
        return id in self._lapsed(lease_clock_s())

    def _lapsed(self, now_s: float) -> set[int]:
        own = {id for id, until_s in self._leased_s.items() if now_s >= until_s}
        return own | self._pausing if now_s >= self._until_s else own

    def overrun(self, live: dict[int, Pod]) -> list[Pod]:
        now_s = lease_clock_s()
        due = (live.get(id) for id, limit_s in self._limits_s.items() if limit_s <= now_s)
        return [pod for pod in due if pod and pod.kill_at_s is None and not pod.exited]

    def enforce(self, live: dict[int, Pod]) -> Iterator[Pod]:
        """Pause and thaw, and give the pods that changed. One that was given up stays paused."""
        now_s = lease_clock_s()
        lapsed = self._lapsed(now_s)
        barred = [live[id] for id in lapsed if id in live]
        if barred and (now_s >= self._again_s or not all(pod.paused for pod in barred)):
            self._freezer.freeze(barred)
            self._again_s = lease_clock_s() + _AGAIN_S
        free = [p for p in live.values() if p.paused and p.id in self._kept and p.id not in lapsed]
        if free:
            self._freezer.thaw(free)
        for pod in [*free, *(pod for pod in barred if not pod.paused)]:
            pod.paused = not pod.paused
            yield pod

    def next_due_s(self) -> float:
        now_s = lease_clock_s()
        times_s = [*self._limits_s.values(), *self._leased_s.values()]
        times_s += [self._until_s] if self._pausing else []
        return min((each - now_s for each in times_s if each > now_s), default=math.inf)
