"""The controllers of admission checks, as careless as any can be."""

from random import Random

from ...events import facts
from ...events.commits import Commit
from ...projections.cluster.state import Cluster
from ..stand_ins import Errand

_ANSWERS = ("ready",) * 8 + ("retry", "retry", "reject", "pending")


def careless_answers(log: list[Commit], random: Random) -> list[Errand]:
    """To recent allotments, whether or not they are over or have been answered."""
    allotted = [fact for commit in log for fact in commit.facts if isinstance(fact, facts.Allotted)]
    errands = []
    for fact in allotted[-4:]:
        for check in (check for check in fact.checks if random.random() < 0.6):
            answer = random.choice(_ANSWERS)
            keys = {"after": "0s"} if answer == "retry" and random.random() < 0.5 else {}
            errands.append(_errand(fact.subject, fact.id, fact.allotment, check, answer, **keys))
    return errands


def all_ready(state: Cluster) -> list[Errand]:
    return [
        _errand(workload.subject, id, workload.allotment.number, check.name, "ready")
        for id, workload in sorted(state.agenda.in_checks.items())
        if workload.allotment
        for check in workload.allotment.awaited
    ]


def _errand(name: str, id: int, allotment: int, check: str, answer: str, **keys: str) -> Errand:
    target = {"name": name, "id": id, "allotment": allotment}
    return Errand("workload.check", {**target, "check": check, "answer": answer, **keys})
