"""What has been spent of each budget, and whose work that holds back."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from ...events.budgets import Budget
from .config import Config
from .journal import Journal
from .nodes import WHOLE_NODE
from .tree import TreeQueue
from .workloads import Pod, Workload

BudgetKey = tuple[str, str, str]
"""A queue; a user, or nothing for the queue's own budget; and a resource."""
Marks = Mapping[BudgetKey, int]
"""The percentage that the log says each has reached, where that is not 0."""
SPENT = 100


class Meter(NamedTuple):
    """It changes only when what is held does, so no renewal needs to be recorded in it."""

    holds: int
    spent: int  # in the period of `at_ms`, by then
    at_ms: int

    def at(self, now_ms: int, budget: Budget) -> "Meter":
        now_ms = max(now_ms, self.at_ms)
        start_ms, _ = budget.period(now_ms)
        carried = self.spent if start_ms <= self.at_ms else 0
        return Meter(
            self.holds, carried + self.holds * (now_ms - max(start_ms, self.at_ms)), now_ms
        )


Meters = dict[BudgetKey, Meter]


def budgets_of(
    leaf: TreeQueue, user: str, resources: Iterable[str]
) -> Iterator[tuple[BudgetKey, Budget]]:
    """Those that this user's pods in this leaf are charged to."""
    for resource in resources:
        for queue, is_per_user, budget in leaf.budgets:
            if resource in budget.resources and (user or not is_per_user):
                yield (queue, user if is_per_user else "", resource), budget


def budget_at(config: Config, key: BudgetKey) -> Budget | None:
    name, user, resource = key
    found = budgets_of(config.queues[name], user, [resource]) if name in config.queues else ()
    return dict(found).get(key)


def charge(
    meters: Meters, pod: Pod, times: int, config: Config, now_ms: int, journal: Journal
) -> None:
    resources = pod.place.resources
    for key, budget in budgets_of(config.home(pod.queue), pod.tenant.user, resources):
        holds, spent, at_ms = meters.get(key, Meter(0, 0, now_ms)).at(now_ms, budget)
        journal.put(meters, key, Meter(holds + resources[key[2]] * times, spent, at_ms))


def spent_budgets(
    workload: Workload, leaf: TreeQueue, marks: Marks
) -> list[tuple[BudgetKey, Budget]]:
    """Of the resources that it asks for, or may get with a whole node."""
    if not marks:
        return []
    resources = list(workload.resources)
    if any(pod_set.exclusive for pod_set in workload.pod_sets):
        resources += [name for name in WHOLE_NODE if name not in resources]
    budgets = budgets_of(leaf, workload.tenant.user, resources)
    return [(key, budget) for key, budget in budgets if marks.get(key) == SPENT]


def when_spent(workload: Workload, leaf: TreeQueue, marks: Marks) -> Literal["wait", "borrow", ""]:
    """Empty while its budgets last."""
    choices = {budget.when_spent for _, budget in spent_budgets(workload, leaf, marks)}
    return "wait" if "wait" in choices else "borrow" if choices else ""
