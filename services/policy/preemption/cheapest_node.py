"""The node on which making room for one pod costs least."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from heapq import heappop, heappush, merge
from math import inf

from ....projections.cluster import cache
from ....projections.cluster.lines import Need, Size
from ....projections.cluster.node_summary import Floor, NodeSummary
from ....projections.cluster.nodes import Room
from ....projections.cluster.workloads import Pod
from ..flavors import Option
from ..forecast import Forecast
from ..packing import POD_COUNT, Pattern
from ..placement import suits
from .case import Lacks, Victim
from .exposure import Exposed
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


def _floor(summary: NodeSummary, room: Room, resources: Size) -> Floor | None:
    """No choice of victims among them costs less, at time 0. None if all of them are too few."""
    admitted_ms, total, largest, lowest_priority, gangs = summary
    fewest = 1
    for resource, amount in resources:
        if (short := amount - room.free.get(resource, 0)) > 0:
            if total.get(resource, 0) < short:
                return None
            fewest = max(fewest, -(-short // largest[resource]))
    wholes = not any(workload.is_elastic for workload in gangs) if gangs else fewest
    return (wholes, lowest_priority, fewest, -sum(admitted_ms[-fewest:])) if admitted_ms else None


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
        leaves: Exposed,
        lacks: Lacks,
    ) -> None:
        self._claim, self._forecast, self._lacks = claim, forecast, lacks
        self._need, self._option = need, option
        state, self._leaves = claim.state, leaves
        self._pattern = Pattern.of(state.ledger, option.on_node, option.exclusive)
        self._all_have_budget = not state.config.has_budgets or not any(
            leaf.borrows_when_spent for leaf in leaves.under({state.config.root})
        )
        self._looked_at = 0  # how many of the rough floors
        self._closer: list[tuple[Floor, str]] = []  # a heap of their true floors
        self._ranked: list[tuple[Floor, str]] = []  # those taken from the heap

    def victims(self, holds: Counter[str]) -> list[Victim] | None:
        """`holds` counts the pods that the set has on each node."""
        changed, cap = self._forecast.ledger.changed, self._need.max_per_node
        afresh = sorted([(floor, name) for name in changed if (floor := self._floor(name))])
        as_they_were = (entry for entry in self._lowest_first() if entry[1] not in changed)
        best: tuple[Cost, str, list[Victim]] | None = None
        for floor, name in merge(afresh, as_they_were):
            if best and best[:2] < (self._least_cost(floor), name) and cache.is_on():
                break
            if not (cap and holds[name] >= cap) and (victims := self._victims_on(name)):
                found = (cost(victims, self._claim.now_ms), name, victims)
                best = min(best, found) if best else found
        return best[2] if best else None

    def _least_cost(self, floor: Floor) -> Cost:
        wholes, lowest_priority, fewest, lost_at_zero_ms = floor
        lost_ms = lost_at_zero_ms + fewest * self._claim.now_ms
        return self._all_have_budget, wholes, lowest_priority, fewest, lost_ms

    def _lowest_first(self) -> Iterator[tuple[Floor, str]]:
        """A node's pods are looked at only when its rough floor is the lowest that is left."""
        yield from self._ranked
        rough, closer = self._rough_floors, self._closer
        while (is_any_left := self._looked_at < len(rough)) or closer:
            if is_any_left and not (closer and closer[0] < rough[self._looked_at]):
                _, name = rough[self._looked_at]
                self._looked_at += 1
                if floor := self._floor(name):
                    heappush(closer, (floor, name))
            else:
                self._ranked.append(heappop(closer))
                yield self._ranked[-1]

    @cached_property
    def _rough_floors(self) -> list[tuple[Floor, str]]:
        """They count all of a node's pods, as if any could yield, so they serve other claims."""
        state = self._claim.state
        key = flavor, resources = self._option.node_flavor, self._pattern.resources

        def rough_floor(name: str) -> Floor | None:
            room = state.ledger.room(name)
            if not (room and room.node.flavor == flavor and name in state.pods_on):
                return None
            return _floor(state.summary_of(name), room, resources)

        return state.nodes_by_floor(key, rough_floor)

    def _exposed_pods(self, node: str) -> list[Pod]:
        state, gone = self._claim.state, self._forecast.gone
        return [
            pod
            for pod in state.pods_on.get(node, {}).values()
            if not (pod.stray or pod.id in gone) and state.config.home(pod.queue) in self._leaves
        ]

    def _floor(self, name: str) -> Floor | None:
        room = self._forecast.ledger.room(name)
        if not (room and suits(room.node, self._need, self._option)):
            return None
        exposed = NodeSummary.of(self._exposed_pods(name), self._claim.state.workloads)
        gangs = {workload for workload in exposed.gangs if len(workload.pods) > 1}
        return _floor(exposed._replace(gangs=gangs), room, self._pattern.resources)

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
