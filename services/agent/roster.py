"""Sets what should run against what does, and gives the orders and reports that follow."""

import signal
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from time import monotonic

from ...events.assignments import Assignment, Assignments
from ...events.errors import Refused
from .keeper.protocol import CANNOT_RUN, VANISHED, Launch, Orders, Status
from .reports import Reports

_LATE_S = 60  # for which a rerun waits for the answer to a late report


@dataclass(slots=True)
class _Assigned:
    workload: str
    start_reported: bool
    finish_reported: bool = False


class Roster:
    """The pods of one node in one log."""

    def __init__(self, reports: Reports) -> None:
        self._reports = reports
        self.position = 0
        self.assigned: dict[int, _Assigned] = {}
        self._wanted: set[int] = set()
        self._statuses: dict[int, Status] = {}
        self._succeeded_s: dict[int, float] = {}  # when each such pod was forgotten; oldest first

    def running(self) -> list[int]:
        return [pod for pod, status in self._statuses.items() if not status.ended]

    def has_ended(self, pod: int, held_at: int) -> bool:
        """Of a pod that the node held at that position."""
        if status := self._statuses.get(pod):
            return status.ended
        return self.position >= held_at and pod not in self._wanted

    def meet_keeper(self, statuses: Iterable[Status]) -> None:
        """Orders to an earlier keeper may have died with it; what it told of pods still holds."""
        told = {status.pod: status for status in statuses}
        for pod, status in self._statuses.items():
            if status.ended or pod not in told:
                told[pod] = status if status.ended else _vanished(pod)
        self.assigned = {pod: each for pod, each in self.assigned.items() if pod in told}
        self.hear(told.values())

    def hear(self, statuses: Iterable[Status]) -> None:
        for status in statuses:
            self._statuses[status.pod] = status
            if not (assigned := self.assigned.get(status.pod)):
                continue
            if status.ran and not assigned.start_reported:
                assigned.start_reported = True
                self._reports.start(assigned.workload, status.pod)
            if status.ended and status.cause not in ("limit", "node"):
                self._finish(assigned, status)

    def follow(
        self,
        answer: Assignments,
        launch: Callable[[Assignment], Launch | Refused],
        may_start: bool = True,
        trouble: str | None = None,
        unleased: Container[int] = (),
    ) -> Orders:
        """`trouble` is why this node has withdrawn, if it has."""
        orders = Orders(stop=[], start=[], forget=[])
        if answer.position < self.position:
            return orders
        self.position = answer.position

        orders["stop"] += answer.stops.items()
        self._wanted = wanted = set(answer.pods)
        # An exit code is kept until the log has it. A pod that runs on was given up as lost.
        for pod in self._statuses.keys() - wanted:
            if self._statuses[pod].ended:
                self._forget(self._statuses.pop(pod))
                orders["forget"].append(pod)
            else:
                orders["stop"].append((pod, 0))
        for pod in self.assigned.keys() - wanted:
            del self.assigned[pod]

        # Work that is handed back before the log has the withdrawal would only return.
        hands_back = not trouble or bool(answer.standing and answer.standing.withdrawn)
        may_start = hands_back if trouble else may_start
        for new in answer.new:
            is_fresh = new.assignment and new.id not in self._statuses
            waits = not may_start or new.id in unleased
            if is_fresh and (waits or self._may_be_spared(new.id, answer)):
                continue
            self.assigned[new.id] = _Assigned(new.subject, new.started)
            if status := self._statuses.get(new.id):
                self.hear([status])
            elif new.started:
                self.hear([_vanished(new.id)])
            elif not new.assignment:
                self._never_ran(new.id, 128 + signal.SIGTERM, "it was stopped before it started")
            elif trouble:
                self.hear([Status(new.id, False, True, CANNOT_RUN, trouble, cause="node")])
            elif isinstance(outcome := launch(new.assignment), Refused):
                self._never_ran(new.id, CANNOT_RUN, outcome.message)
            else:
                orders["start"].append(outcome)

        self._report_withheld(answer, hands_back)
        return orders

    def _report_withheld(self, answer: Assignments, hands_back: bool) -> None:
        """The ends that the cluster would misread until it knows what the node knows."""
        time_left = answer.standing.time_left if answer.standing else {}
        for pod, assigned in self.assigned.items():
            status = self._statuses.get(pod)
            if assigned.finish_reported or not (status and status.ended):
                continue
            if pod in answer.stops or (status.cause == "node" and hands_back):
                self._finish(assigned, status)
            elif status.cause == "limit" and time_left.get(pod) != 0:
                message = "its node stopped it at its time limit, not knowing that it was raised"
                self._finish(assigned, status._replace(exit_code=None, message=message))

    def _finish(self, assigned: _Assigned, status: Status) -> None:
        if not assigned.finish_reported:
            assigned.finish_reported = True
            self._reports.finish(assigned.workload, status)

    def _forget(self, status: Status) -> None:
        """If the cluster gave it up unheard, its success may still spare a rerun."""
        if status.exit_code != 0 or status.cause:
            return
        if status.pod not in self.assigned and status.workload:
            self._reports.finish(status.workload, status)
        now_s = self._succeeded_s[status.pod] = monotonic()
        while self._succeeded_s[oldest := next(iter(self._succeeded_s))] < now_s - _LATE_S:
            del self._succeeded_s[oldest]

    def _may_be_spared(self, pod: int, answer: Assignments) -> bool:
        earlier = answer.standing.reruns.get(pod, ()) if answer.standing else ()
        times_s = (self._succeeded_s[each] for each in earlier if each in self._succeeded_s)
        return any(monotonic() < time_s + _LATE_S for time_s in times_s)

    def _never_ran(self, pod: int, exit_code: int, message: str) -> None:
        self.hear([Status(pod, ended=True, exit_code=exit_code, message=message)])


def _vanished(pod: int) -> Status:
    return Status(pod, ended=True, message=VANISHED)
