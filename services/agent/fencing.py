"""What the agent tells its keeper to enforce, and its heartbeats to say, of the lease."""

import logging
import secrets
from collections.abc import Callable

from ...events.assignments import Assignments
from .keeper.fence import lease_clock_s
from .keeper.protocol import Terms
from .lease import Beat, Lease

_LIMIT_SLACK_S = 1.0  # so that the cluster's own order to stop comes first, while it can
_TO_START_S = 0.25  # a keeper hands back a pod whose lease runs out on the way to it

log = logging.getLogger(__name__)


class Fencing:
    """`tell` passes terms on to the keeper, if there is one."""

    def __init__(self, tell: Callable[[Terms], None]) -> None:
        self._lease = Lease(secrets.token_hex(4))
        self._tell = tell
        self._terms: Terms | None = None
        self._is_paused = False
        self._asked_s = 0.0

    def asking(self) -> None:
        """A pod's own lease counts from the question, since the answer may have been slow."""
        self._asked_s = lease_clock_s()

    def unleased(self, answer: Assignments) -> set[int]:
        """Pods that must wait for their dispatcher's word."""
        now_s = lease_clock_s()
        return {pod for pod, until_s in self._leases_s(answer) if until_s <= now_s + _TO_START_S}

    def _leases_s(self, answer: Assignments) -> list[tuple[int, float]]:
        leased = answer.standing.leased if answer.standing else {}
        return [(pod, self._asked_s + left_ms / 1000) for pod, left_ms in leased.items()]

    def may_start(self, answer: Assignments) -> bool:
        pauses = answer.standing and answer.standing.pauses
        return not pauses or self._lease.holds(lease_clock_s())

    def heed(self, answer: Assignments) -> bool:
        """Whether a heartbeat is due. Give the keeper `terms` before one goes."""
        now_s, standing = lease_clock_s(), answer.standing
        self._terms = Terms(until_s=None, pods=answer.pods, pausing=[], limits_s=[], grace_ms=0)
        if not standing:
            return False
        self._terms["pausing"], self._terms["grace_ms"] = standing.pausing, standing.grace_ms
        self._terms["leased_s"] = self._leases_s(answer)
        self._terms["limits_s"] = [
            (pod, now_s + left_ms / 1000 + _LIMIT_SLACK_S)
            for pod, left_ms in standing.time_left.items()
        ]
        return self._lease.heed(standing, answer.node_timeout_ms, now_s)

    def forget_pods(self) -> None:
        """Their ids mean other pods in another log."""
        self._terms = None

    @property
    def terms(self) -> Terms | None:
        return self._terms | {"until_s": self._lease.until_s} if self._terms else None

    def tell_keeper(self) -> None:
        if terms := self.terms:
            self._tell(terms)

    def beat(self) -> Beat:
        now_s, until_s = lease_clock_s(), self._lease.until_s
        is_paused = bool(until_s and until_s <= now_s and self._terms and self._terms["pausing"])
        if is_paused and not self._is_paused:
            log.warning("no heartbeat was stored in time: pods that could run elsewhere are paused")
        elif self._is_paused and not is_paused:
            log.info("no pod is paused any more")
        self._is_paused = is_paused
        return self._lease.beat(now_s)

    def stored(self, beat: Beat) -> None:
        self._lease.stored(beat, lease_clock_s())
        self.tell_keeper()

    def renew_within_s(self) -> float | None:
        return self._lease.renew_within_s(lease_clock_s())
