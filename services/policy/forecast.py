"""The cluster as it will be, once some pods have gone and some room has been taken."""

from collections.abc import Iterable

from ...events.facts import Placement
from ...projections.cluster.cache import Answers, cached
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Pod, Reservation, Workload
from .asks import Ask
from .claims import claims, victims_to_tell
from .quota import Supply


class Forecast:
    __slots__ = ("answers", "gone", "ledger", "state")

    def __init__(self, state: Cluster, ledger: Ledger, gone: set[int]) -> None:
        self.state = state
        self.ledger = ledger
        self.gone = gone
        self.answers: Answers = {}

    @staticmethod
    def after_stops(state: Cluster) -> "Forecast":
        forecast = Forecast(state, state.ledger.fork(), set())
        forecast.remove(state.agenda.stopping.values())
        return forecast

    def fork(self) -> "Forecast":
        return Forecast(self.state, self.ledger.fork(), self.gone.copy())

    def remove(self, pods: Iterable[Pod]) -> None:
        self.answers.clear()
        for pod in pods:
            if pod.id not in self.gone:
                self.gone.add(pod.id)
                self.ledger.remove_pod(pod)

    def restore(self, pods: Iterable[Pod]) -> None:
        self.answers.clear()
        for pod in pods:
            self.gone.remove(pod.id)
            self.ledger.add_pod(pod)

    def admit(self, ask: Ask, places: Iterable[Placement], times: int = 1) -> None:
        self.answers.clear()
        for place in places:
            self.ledger.add(ask.line.leaf, ask.workload.tenant, place, times)

    def meet(self, claim: Reservation) -> None:
        self.remove(victims_to_tell(self.state, claim))
        self.ledger.add_reservation(claim)


def guests_of(forecast: Forecast, host: Workload) -> list[Pod]:
    """The pods that are still in its reserved room, and that it may evict."""
    pods = forecast.state.pods
    return [pods[id] for id in host.guests if id in pods and id not in forecast.gone]


@cached
def supply_in(forecast: Forecast) -> Supply:
    return Supply(forecast.ledger)


@cached
def promised(state: Cluster) -> Forecast:
    """Pods that were told to stop are gone, and every claim is met. Fork it to change it."""
    open_claims = claims(state)
    if not (open_claims or state.agenda.stopping):
        return Forecast(state, state.ledger, set())  # which is quicker to read than a fork
    forecast = Forecast.after_stops(state)
    for claim in open_claims:
        forecast.meet(claim)
    return forecast
