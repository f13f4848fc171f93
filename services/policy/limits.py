"""Caps on how much one user holds, and on how many workloads run."""

from ...events.plurals import counted
from ...events.quantities import format_quantity
from ...events.shares import part_of
from ...projections.cluster.ledger import Ledger
from ...projections.cluster.tree import TreeQueue
from ...projections.cluster.workloads import Workload
from .quota import Demand


def running_limit(ledger: Ledger, leaf: TreeQueue, workload: Workload) -> str | None:
    """The `maxRunning` that keeps a new attempt out, in words."""
    for queue in leaf.capped_path:
        cap = queue.manifest.max_running
        if cap is not None and (running := ledger.running(queue)) >= cap:
            return f"the queue {queue.name} {_runs(running)}, and its maxRunning is {cap}"
    holder = workload.holder
    cap = leaf.per_user.max_running if leaf.per_user else None
    if cap is not None and (running := ledger.running_of_user(leaf, holder.user)) >= cap:
        return f"{holder.user} {_runs(running)} in {leaf.name}, and its perUser.maxRunning is {cap}"
    if holder.capped_array_id:
        running, cap = ledger.running_in_array(holder.capped_array_id), workload.spec.max_running
        if cap is not None and running >= cap:
            return f"its array {_runs(running)}, and its maxRunning is {cap}"
    return None


def _runs(count: int) -> str:
    return f"runs {counted(count, 'workload')}"


def user_limit(ledger: Ledger, leaf: TreeQueue, user: str, demand: Demand) -> str | None:
    """The `perUser.max` that a demand would break, in words."""
    if not (leaf.per_user and leaf.per_user.max):
        return None
    for resource in sorted({account.resource for account in demand}):
        part = part_of(leaf.per_user.max, resource)
        if part is None:
            continue
        cap = int(part.value)
        if part.kind == "percent":
            measured = [a for a in ledger.guarantees.across(leaf, resource) if a.measured]
            if not measured:
                continue
            cap = int(sum(account.guarantee for account in measured) * part.value / 100)
        needs = sum(amount for account, amount in demand.items() if account.resource == resource)
        holds = ledger.held_by_user(leaf, user, resource)
        if holds + needs > cap:
            texts = [format_quantity(resource, amount) for amount in (needs, holds, cap)]
            return (
                f"it needs {resource} {texts[0]}; {user} holds {texts[1]} in {leaf.name}, and its "
                f"perUser.max is {texts[2]}"
            )
    return None
