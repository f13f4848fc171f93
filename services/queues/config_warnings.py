"""What `apply` takes, and warns of. A node may yet join, and a file be applied years later."""

from collections.abc import Iterable

from ...events.budgets import Budget
from ...events.manifests import AnyManifest, Queue
from ...events.models import suggestion
from ...events.plurals import counted
from ...events.times import format_duration
from ...events.windows import Window
from ...projections.cluster.closures import nodes_in
from ...projections.cluster.config import Config
from ...projections.cluster.guarantees import Guarantees
from ...projections.cluster.nodes import Node
from ...projections.cluster.state import Cluster
from ...projections.cluster.tree import TreeQueue
from .config_checks import ANY, NAMES_LISTED


def warnings(
    state: Cluster, config: Config, applied: list[AnyManifest], now_ms: int
) -> tuple[str, ...]:
    """`config` is the one that would result."""
    return (
        *_hoarders(config, applied),
        *_idle_budgets(config, state.nodes.values(), applied),
        *_idle_keys(config, applied),
        *_idle_windows(state, applied, now_ms),
        *_uncapped_priorities(config, applied),
    )


def _hoarders(config: Config, applied: Iterable[AnyManifest]) -> tuple[str, ...]:
    return tuple(
        f"{queue.name} is not preemptible and can borrow, so it may keep other queues from their "
        "guarantees; give it a borrowingLimit of 0 or a max"
        for manifest in applied
        if isinstance(manifest, Queue) and not manifest.preemptible
        if (queue := config.queues[manifest.name]).parent and _can_borrow(queue)
    )[:NAMES_LISTED]


def _idle_budgets(
    config: Config, nodes: Iterable[Node], applied: Iterable[AnyManifest]
) -> list[str]:
    named = [
        (manifest.name, budget, resource)
        for manifest in applied
        if isinstance(manifest, Queue)
        for budget in _budgets(manifest)
        for resource in budget.resources
    ]
    offered, said = Guarantees(config, nodes).grand_totals if named else {}, []
    for queue, budget, resource in named:
        title, per_ms = f"{queue} has a budget of {resource}", budget.per_ms
        if resource not in offered:
            hint = suggestion(resource, offered)
            said.append(f"{title}, which no node or external flavor offers{hint}")
        elif isinstance(per_ms, int) and budget.amount(resource) > offered[resource] * per_ms:
            said.append(
                f"{title} {budget.resources[resource]} per {format_duration(per_ms)}, which the "
                "whole cluster could not spend in that time; a month is written `per: month`"
            )
        if len(said) == NAMES_LISTED:
            break
    return said


def _idle_keys(config: Config, applied: Iterable[AnyManifest]) -> tuple[str, ...]:
    """Keys that are taken, and that do nothing where they stand."""
    said = []
    for queue in (config.queues[each.name] for each in applied if isinstance(each, Queue)):
        if queue.children and queue.manifest.strategy != "BestEffortFIFO":
            said.append(f"the strategy of {queue.name} is not inherited; set it on its leaves")
        if queue.is_leaf and not queue.checks:
            said += [
                f"{queue.name} has no check for a dispatcher to answer, so nothing will run what "
                f"it admits to the remote flavor {flavor}"
                for flavor in sorted(config.remote.intersection(queue.flavors or ()))
            ]
        said += [
            f"{queue.name} has a budget per {format_duration(budget.per_ms)}, which is counted "
            f"from 1970 in UTC and not in {budget.time_zone}; use day, week or month for that"
            for budget in _budgets(queue.manifest)
            if isinstance(budget.per_ms, int) and budget.time_zone != "UTC"
        ]
    return tuple(said[:NAMES_LISTED])


def _budgets(queue: Queue) -> list[Budget]:
    return [each for each in (queue.budget, queue.per_user and queue.per_user.budget) if each]


def _uncapped_priorities(config: Config, applied: Iterable[AnyManifest]) -> tuple[str, ...]:
    names = {manifest.name for manifest in applied if isinstance(manifest, Queue)}
    uncapped = [
        leaf.name
        for leaf in config.queues.values()
        if leaf.is_leaf and leaf.max_priority is None
        if leaf.rights.while_borrowing != "never" or leaf.rights.reclaim == "lower"
        if any(queue.name in names for queue in leaf.path)
    ]
    warning = (
        f"in {', '.join(uncapped[:NAMES_LISTED])}, a higher priority can evict other queues' work, "
        "and any user may give one; set a maxPriority"
    )
    return (warning,) if uncapped else ()


def _can_borrow(queue: TreeQueue) -> bool:
    for flavor in queue.flavors or (ANY,):
        figures = queue.figures(flavor)
        barred = figures.borrowing_limit and not any(figures.borrowing_limit.values())
        if not (barred or (figures.max and figures.max == figures.guarantee)):
            return True
    return False


def _idle_windows(state: Cluster, applied: Iterable[AnyManifest], now_ms: int) -> list[str]:
    nodes, warnings = state.lost_nodes | state.nodes, []
    for window in (manifest for manifest in applied if isinstance(manifest, Window)):
        title = f"the window {window.name}"
        if window.is_over(now_ms):
            warnings.append(f"{title} is over already; its times are in {window.time_zone}")
        elif unknown := [name for name in window.nodes or () if name not in nodes]:
            warnings.append(
                f"{title} names {counted(len(unknown), 'node')} that the cluster does not have: "
                f"{', '.join(unknown[:NAMES_LISTED])}{suggestion(unknown[0], nodes)}"
            )
        elif window.selector and not nodes_in(window, nodes.values()):
            warnings.append(f"{title} selects {window.selector}, which no node matches")
        if len(warnings) == NAMES_LISTED:
            break
    return warnings
