"""The node on which making room for one pod costs least."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from heapq import merge
from math import inf

from ....projections.cluster.lines import Need
from ....projections.cluster.tree import TreeQueue
from ....projections.cluster.workloads import Pod
from ..flavors import Option
from ..packing import Pattern
from ..placement import suits
from ..prospect import Prospect
from .case import Lacks, Victim
from .victims import Claim, goes_anyway, take_until, victims_among

Cost = tuple[int, float, int, int]


def cost(victims: list[Victim], now_ms: int) -> Cost:
    """Fewest whole workloads, then lowest highest priority, fewest pods, least work lost."""
    pods = [pod for victim in victims for pod in victim.pods]
    return (
        sum(victim.whole for victim in victims),
        max((victim.workload.priority for victim in victims), default=-inf),
        len(pods),
        sum(now_ms - pod.admitted_ms for pod in pods),
    )


class CheapestNode:
    """Nodes are tried by the least that each could cost, so few need a real look.

    It follows `prospect` as the pods of a gang are placed in it, one after another.
    """

    def __init__(
        self,
        claim: Claim,
        prospect: Prospect,
        need: Need,
        option: Option,
        leaves: list[TreeQueue],
        lacks: Lacks,
    ) -> None:
        self._claim, self._prospect, self._lacks = claim, prospect, lacks
        self._need, self._option = need, option
        state, exposed = claim.state, set(leaves)
        self._pattern = Pattern.of(state.ledger, option.on_node)
        self._queues = {name for name in state.agenda.pods_in if state.config.home(name) in exposed}

    def victims(self, holds: Counter[str]) -> list[Victim] | None:
        """`holds` counts the pods that the set has on each node."""
        changed, cap = self._prospect.ledger.changed, self._need.max_per_node
        as_they_were = (entry for entry in self._first_floors if entry[1] not in changed)
        best: tuple[Cost, str, list[Victim]] | None = None
        for floor, name in merge(self._floors(changed), as_they_were):
            if best and best[:2] < (floor, name):
                break
            if not (cap and holds[name] >= cap) and (victims := self._victims_on(name)):
                found = (cost(victims, self._claim.now_ms), name, victims)
                best = min(best, found) if best else found
        return best[2] if best else None

    @cached_property
    def _first_floors(self) -> list[tuple[Cost, str]]:
        return self._floors(self._claim.state.pods_on)

    def _floors(self, nodes: Iterable[str]) -> list[tuple[Cost, str]]:
        return sorted([(floor, name) for name in nodes if (floor := self._floor(name))])

    def _exposed_pods(self, node: str) -> list[Pod]:
        queues, gone = self._queues, self._prospect.gone
        pods = self._claim.state.pods_on.get(node, {}).values()
        return [pod for pod in pods if pod.queue in queues and not pod.stray and pod.id not in gone]

    def _floor(self, name: str) -> Cost | None:
        """No choice of victims there costs less. None if even all of them are too few."""
        room, pods = self._prospect.ledger.room(name), self._exposed_pods(name)
        if not (pods and room and suits(room.node, self._need, self._option)):
            return None
        fewest = 1
        for resource, amount in self._pattern.resources:
            if (short := amount - room.free.get(resource, 0)) > 0:
                held = [pod.place.resources.get(resource, 0) for pod in pods]
                if sum(held) < short:
                    return None
                fewest = max(fewest, -(-short // max(held)))
        everyone, wholes, lowest, admitted_ms = self._claim.state.workloads, fewest, inf, []
        for pod in pods:
            workload = everyone[pod.workload_id]
            admitted_ms.append(pod.admitted_ms)
            if workload.priority < lowest:
                lowest = workload.priority
            if wholes and len(workload.pods) > 1:
                wholes = not any(pod_set.elastic for pod_set in workload.pod_sets)
        admitted_ms.sort()
        return wholes, lowest, fewest, fewest * self._claim.now_ms - sum(admitted_ms[-fewest:])

    def _victims_on(self, name: str) -> list[Victim] | None:
        claim, pattern, trial = self._claim, self._pattern, self._prospect.fork()
        room = trial.ledger.room(name)
        assert room

        def has_room() -> bool:
            return not pattern.lacking(trial.ledger.room(name) or room)

        lacking = pattern.lacking(room)
        lacks = self._lacks | {(room.node.flavor, resource) for resource in lacking}
        pods = (
            p for p in self._exposed_pods(name) if not p.place.resources.keys().isdisjoint(lacking)
        )
        victims = take_until(claim, trial, victims_among(claim, trial, pods), lacks, has_room) or []
        for victim in victims[-2::-1]:
            others = [other for other in victims if other is not victim]
            # The claim on other queues may rest on a victim of its own.
            supports = victim.leaf is claim.ask.leaf and any(
                v.leaf is not victim.leaf for v in others
            )
            if not (supports or goes_anyway(victim, others)):
                trial.restore(victim.pods)
                if has_room():
                    victims = others
                else:
                    trial.remove(victim.pods)
        return victims
