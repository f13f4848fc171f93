"""The cluster as it will be: pods that were told to stop are gone, and reserved room is used."""

from collections.abc import Hashable, Iterable
from typing import Any

from ...projections.cluster.ledger import Ledger
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Pod, Reservation
from .quota import Supply


class Prospect:
    __slots__ = ("gone", "ledger", "memo")

    def __init__(self, ledger: Ledger, gone: set[int]) -> None:
        self.ledger = ledger
        self.gone = gone
        self.memo: dict[Hashable, Any] = {}
        """For answers that hold until it changes."""

    @staticmethod
    def after_stops(state: Cluster) -> "Prospect":
        prospect = Prospect(state.ledger.fork(), set())
        prospect.remove(state.agenda.stopping.values())
        return prospect

    @property
    def supply(self) -> Supply:
        """For one whose ledger is no longer added to."""
        supply: Supply | None = self.memo.get(Supply)
        if supply is None:
            supply = self.memo[Supply] = Supply(self.ledger)
        return supply

    def fork(self) -> "Prospect":
        return Prospect(self.ledger.fork(), self.gone.copy())

    def remove(self, pods: Iterable[Pod]) -> None:
        self.memo.clear()
        for pod in pods:
            if pod.id not in self.gone:
                self.gone.add(pod.id)
                self.ledger.remove_pod(pod)

    def restore(self, pods: Iterable[Pod]) -> None:
        self.memo.clear()
        for pod in pods:
            self.gone.remove(pod.id)
            self.ledger.add_pod(pod)

    def keep_promise(self, state: Cluster, claim: Reservation) -> None:
        self.memo.clear()
        if claim.awaits_check:
            ids = (id for victim in claim.fact.victims for id in victim.pods)
            self.remove(state.pods[id] for id in ids if id in state.pods)
        self.ledger.add_reservation(claim)


def claims(state: Cluster) -> list[Reservation]:
    """The reservations that were made for claimants, oldest first."""
    return [held for _, held in sorted(state.reservations.items()) if not held.fact.backfill]


def promised(state: Cluster) -> Prospect:
    """With every claim met. It is shared, so fork it to change it."""
    prospect: Prospect | None = state.scratch.get(promised)
    if prospect is None:
        open_claims = claims(state)
        if open_claims or state.agenda.stopping:
            prospect = Prospect.after_stops(state)
        else:
            prospect = Prospect(state.ledger, set())  # which is quicker to read than a fork
        for claim in open_claims:
            prospect.keep_promise(state, claim)
        state.scratch[promised] = prospect
    return prospect
