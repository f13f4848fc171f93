"""The facts that change budgets, or say how far one is spent."""

from ...events import facts
from .config import Config
from .spending import SPENT, budget_at, charge, when_spent
from .state import Cluster


def reconfigure(state: Cluster, config: Config, time_ms: int) -> None:
    """What was spent stays spent. From now on, pods are charged as the new config says."""
    before, journal = state.config, state.journal
    state.set_config(config)
    if not (state.meters or config.has_budgets):
        return
    for key, meter in list(state.meters.items()):
        budget = budget_at(before, key)
        if budget and budget_at(config, key):
            journal.put(state.meters, key, meter.at(time_ms, budget)._replace(holds=0))
        else:
            journal.pop(state.meters, key)
            if journal.pop(state.budget_marks, key) == SPENT:
                state.forget_lines()
    for _, pod in sorted(state.pods.items()):
        if not pod.allotted:
            charge(state.meters, pod, 1, config, time_ms, journal)
    _pardon(state)


def marked(state: Cluster, fact: facts.BudgetMarked) -> None:
    key = (fact.queue, fact.user, fact.resource)
    before = state.journal.pop(state.budget_marks, key)
    if fact.percent:
        state.journal.put(state.budget_marks, key, fact.percent)
    if SPENT in (before, fact.percent):
        state.forget_lines()
        _pardon(state)


def _pardon(state: Cluster) -> None:
    """Work that began over its budget is like any other once the budget is renewed or raised."""
    for workload in state.workloads.values():
        if workload.over_budget and workload.leaf:
            leaf = state.config.home(workload.leaf)
            if when_spent(workload, leaf, state.budget_marks) != "borrow":
                state.edit(workload).over_budget = False
