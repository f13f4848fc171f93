"""The node on which making room for one pod costs least."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from heapq import heappop, heappush, merge
from math import inf

from ....projections.cluster import cache
from ....projections.cluster.lines import Need
from ....projections.cluster.node_summary import NodeSummary
from ....projections.cluster.tree import TreeQueue
from ....projections.cluster.workloads import Pod
from ..flavors import Option
from ..forecast import Forecast
from ..packing import POD_COUNT, Pattern
from ..placement import suits
from .case import Lacks, Victim
from .victims import Claim, goes_anyway, take_until, victims_among

Cost = tuple[bool, int, float, int, int]


def cost(victims: list[Victim], now_ms: int) -> Cost:
    """Only work over budget, fewest whole workloads, lowest priority, fewest pods, least lost."""
    pods = [pod for victim in victims for pod in victim.pods]
    return (
        not all(victim.workload.over_budget for victim in victims),
        sum(victim.whole for victim in victims),
        max((victim.workload.priority for victim in victims), default=-inf),
        len(pods),
        sum(now_ms - pod.admitted_ms for pod in pods),
    )


class CheapestNode:
    """Nodes are tried by the least that each could cost, so few need a real look.

    It follows `forecast` as the pods of a gang are placed in it, one after another.
    """

    def __init__(
        self,
        claim: Claim,
        forecast: Forecast,
        need: Need,
        option: Option,
        leaves: list[TreeQueue],
        lacks: Lacks,
    ) -> None:
        self._claim, self._forecast, self._lacks = claim, forecast, lacks
        self._need, self._option = need, option
        state, exposed = claim.state, set(leaves)
        self._pattern = Pattern.of(state.ledger, option.on_node, option.exclusive)
        self._queues = {name for name in state.agenda.pods_in if state.config.home(name) in exposed}
        self._all_have_budget = not any(leaf.borrows_when_spent for leaf in leaves)
        self._ranked: list[tuple[Cost, str]] = []

    def victims(self, holds: Counter[str]) -> list[Victim] | None:
        """`holds` counts the pods that the set has on each node."""
        changed, cap = self._forecast.ledger.changed, self._need.max_per_node
        afresh = sorted([(floor, name) for name in changed if (floor := self._floor(name))])
        as_they_were = (entry for entry in self._lowest_first() if entry[1] not in changed)
        best: tuple[Cost, str, list[Victim]] | None = None
        for floor, name in merge(afresh, as_they_were):
            if best and best[:2] < (floor, name) and cache.is_on():
                break
            if not (cap and holds[name] >= cap) and (victims := self._victims_on(name)):
                found = (cost(victims, self._claim.now_ms), name, victims)
                best = min(best, found) if best else found
        return best[2] if best else None

    def _lowest_first(self) -> Iterator[tuple[Cost, str]]:
        """A node's pods are looked at only when its rough floor is the lowest that is left."""
        yield from self._ranked
        while self._unranked:
            floor, name, is_rough = heappop(self._unranked)
            if not is_rough:
                self._ranked.append((floor, name))
                yield floor, name
            elif closer := self._floor(name):
                heappush(self._unranked, (closer, name, False))

    @cached_property
    def _unranked(self) -> list[tuple[Cost, str, bool]]:
        """A heap. A rough floor counts all of a node's pods, as if any could yield."""
        state = self._claim.state
        floors = ((self._least_cost(name, state.summary_of(name)), name) for name in state.pods_on)
        return sorted([(floor, name, True) for floor, name in floors if floor])

    def _exposed_pods(self, node: str) -> list[Pod]:
        queues, gone = self._queues, self._forecast.gone
        pods = self._claim.state.pods_on.get(node, {}).values()
        return [pod for pod in pods if pod.queue in queues and not pod.stray and pod.id not in gone]

    def _floor(self, name: str) -> Cost | None:
        exposed = NodeSummary.of(self._exposed_pods(name), self._claim.state.workloads)
        return self._least_cost(name, exposed)

    def _least_cost(self, name: str, summary: NodeSummary) -> Cost | None:
        """No choice of victims among them costs less. None if even all of them are too few."""
        admitted_ms, total, largest, lowest, gangs = summary
        room = self._forecast.ledger.room(name)
        if not (admitted_ms and room and suits(room.node, self._need, self._option)):
            return None
        fewest = 1
        for resource, amount in self._pattern.resources:
            if (short := amount - room.free.get(resource, 0)) > 0:
                if total.get(resource, 0) < short:
                    return None
                fewest = max(fewest, -(-short // largest[resource]))
        wholes = fewest
        for workload in gangs:
            if wholes and len(workload.pods) > 1:
                wholes = not workload.is_elastic
        lost_ms = fewest * self._claim.now_ms - sum(admitted_ms[-fewest:])
        return self._all_have_budget, wholes, lowest, fewest, lost_ms

    def _victims_on(self, name: str) -> list[Victim] | None:
        claim, pattern, trial = self._claim, self._pattern, self._forecast.fork()
        room = trial.ledger.room(name)
        assert room

        def has_room() -> bool:
            return not pattern.lacking(trial.ledger.room(name) or room)

        lacking = pattern.lacking(room)
        lacks = self._lacks | {(room.node.flavor, resource) for resource in lacking}
        pods = (
            pod
            for pod in self._exposed_pods(name)
            if POD_COUNT in lacking or not pod.place.resources.keys().isdisjoint(lacking)
        )
        victims = take_until(claim, trial, victims_among(claim, trial, pods), lacks, has_room) or []
        for victim in victims[-2::-1]:
            others = [other for other in victims if other is not victim]
            # The claim on other queues may rest on a victim of its own.
            supports = victim.leaf is claim.ask.line.leaf and any(
                v.leaf is not victim.leaf for v in others
            )
            if not (supports or goes_anyway(victim, others)):
                trial.restore(victim.pods)
                if has_room():
                    victims = others
                else:
                    trial.remove(victim.pods)
        return victims
