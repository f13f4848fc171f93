"""The leases under which dispatched copies run. They are in no log: a dispatcher renews them."""

from ...events.bus.agents import NO_COMMIT, wake_agent
from ...events.bus.connection import Bus
from ...events.bus.dispatch import share_lease
from ...events.clock import wall_clock_ms
from ...events.dispatch import LeaseQuery
from ...events.errors import Refused
from ...events.queries import PageWriter, Who
from ...events.subjects import ADMIN
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Pod
from .view import View


class Leases:
    def __init__(self, bus: Bus, state: Cluster) -> None:
        self._bus = bus
        self._state = state
        self._until_ms: dict[int, int] = {}  # by workload
        self._prune_at = 0

    async def answer(self, view: View, who: Who, query: LeaseQuery) -> bytes:
        if who.namespace != ADMIN:
            raise Refused("Forbidden", "only an admin may grant a lease")
        if query.ids:
            await share_lease(self._bus, query)  # an agent may ask any instance
        return PageWriter(view.state.position).fill([(0, {"now": wall_clock_ms()})])

    async def take(self, lease: LeaseQuery) -> None:
        if len(self._until_ms) > self._prune_at:
            now_ms = wall_clock_ms()
            self._until_ms = {id: ms for id, ms in self._until_ms.items() if ms > now_ms}
            self._prune_at = 2 * len(self._until_ms)
        longer = [id for id in lease.ids if lease.until > self._until_ms.get(id, 0)]
        self._until_ms |= dict.fromkeys(longer, lease.until)
        workloads = filter(None, map(self._state.workloads.get, longer))
        pods = (pod for workload in workloads for pod in workload.pods.values())
        for node in {pod.place.node for pod in pods if pod.run_by_agent and pod.place.node}:
            await wake_agent(self._bus, node, NO_COMMIT)

    def left_ms(self, pods: list[Pod], now_ms: int) -> dict[int, int]:
        """Of those pods that belong to a copy."""
        return {
            pod.id: max(0, self._until_ms.get(pod.workload_id, 0) - now_ms)
            for pod in pods
            if (workload := self._state.workloads.get(pod.workload_id)) and workload.spec.origin
        }
