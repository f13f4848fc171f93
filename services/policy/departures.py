"""The order in which pods will end by themselves, and the cluster after each such moment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby, islice
from math import inf
from operator import itemgetter

from ...projections.cluster.cache import cached
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Pod
from .forecast import Forecast, promised


@dataclass(slots=True)
class Moment:
    """Moments are numbered from 0, which is now. One that is `for_ever` has no time."""

    number: int
    time_ms: int | None
    pods: Sequence[Pod]

    @property
    def for_ever(self) -> bool:
        return self.number > 0 and self.time_ms is None


class Departures:
    """By time limits. Pods that have none end last, oldest first. All is worked out on demand."""

    def __init__(self, state: Cluster) -> None:
        self._promised = promised(state)
        self._moments = [Moment(0, None, ())]
        self._upcoming = _in_order_of_leaving(state, self._promised.gone)
        self._after: dict[float, dict[int, Forecast]] = {}

    def __iter__(self) -> Iterator[Moment]:
        for number in count():
            if number == len(self._moments):
                upcoming = next(self._upcoming, None)
                if upcoming is None:
                    return
                self._moments.append(Moment(number, *upcoming))
            yield self._moments[number]

    def after(self, moment: Moment, last_pod: float = inf) -> Forecast:
        """A fork to work in. Pods newer than `last_pod` are taken to stay."""
        known = self._after.setdefault(last_pod, {0: self._promised})
        if moment.number not in known:
            nearest = max([number for number in known if number < moment.number])
            known[moment.number] = forecast = known[nearest].fork()
            passed = islice(self, nearest + 1, moment.number + 1)
            forecast.remove([pod for each in passed for pod in each.pods if pod.id <= last_pod])
        return known[moment.number].fork()


@cached
def departures(state: Cluster) -> Departures:
    return Departures(state)


def _in_order_of_leaving(state: Cluster, gone: set[int]) -> Iterator[tuple[int | None, list[Pod]]]:
    workloads = state.workloads
    for ends_ms, timers in groupby(state.agenda.timers, key=itemgetter(0)):
        if leaving := [
            p for _, id in timers for p in workloads[id].pods.values() if p.id not in gone
        ]:
            yield ends_ms, leaving
    for id in state.pod_ids:
        pod = state.pods[id]
        if id not in gone and (pod.stray or workloads[pod.workload_id].ends_ms is None):
            yield None, [pod]
