"""What `after` and `singleton` wait for, and when that has happened or no longer can."""

from collections.abc import Sequence
from typing import get_args

from ...events.facts import Dependency
from ...events.workloads import Milestone
from .state import Cluster
from .workloads import Workload

_MILESTONES = get_args(Milestone)


def is_met(state: Cluster, dependency: Dependency) -> bool | None:
    """None while it may still go either way."""
    if ended := state.ended.get(dependency.id):
        return {
            "started": ended.attempt > 0,
            "succeeded": ended.phase == "Succeeded",
            "failed": ended.phase != "Succeeded",
            "ended": True,
        }[dependency.state]
    if dependency.state == "started":
        workload, array = state.workloads.get(dependency.id), state.arrays.get(dependency.id)
        if (workload and workload.started_ms is not None) or (
            array and array.started >= array.size
        ):
            return True
    return None


def by_index(state: Cluster, dependency: Dependency) -> dict[int, Dependency]:
    """What it means for each index of an array, where it is awaited index by index."""
    ids = range(dependency.id + 1, dependency.id + 1 + dependency.members)
    return {
        int(member.subject.rpartition(".")[2]): Dependency(
            id=member.id, name=member.subject.partition("/")[2], state=dependency.state
        )
        for member in map(state.by_id, ids)
        if member
    }


def _review(state: Cluster, workload: Workload, id: int, time_ms: int) -> None:
    """Only what it awaits of `id`, so that the cost does not grow with all that it awaits."""
    waits, any_of = workload.open_waits, workload.spec.any_of
    for milestone in _MILESTONES:
        dependency = waits.get((id, milestone))
        if dependency and (met := is_met(state, dependency)) is not None:
            for key in list(waits) if met and any_of else [(id, milestone)]:
                state.journal.pop(waits, key)
            if not (met or (any_of and waits)):
                workload.unmet = workload.unmet or dependency
            workload.waiting_since_ms = time_ms
    if workload.namesake and workload.namesake.id == id and id in state.ended:
        _await_namesake(state, workload)
        workload.waiting_since_ms = time_ms


def await_dependencies(state: Cluster, workload: Workload, after: Sequence[Dependency]) -> None:
    if workload.spec.singleton:
        state.namesakes.file(workload, live=True)
        _await_namesake(state, workload)
    any_of = workload.spec.any_of
    if any_of and any(is_met(state, dependency) for dependency in after):
        return
    for dependency in after:
        met = is_met(state, dependency)
        if met is None:
            workload.open_waits[dependency.id, dependency.state] = dependency
            _follow(state, workload, dependency.id)
        elif not met:
            workload.unmet = workload.unmet or dependency
    if any_of and workload.open_waits:
        workload.unmet = None


def _await_namesake(state: Cluster, workload: Workload) -> None:
    """One at a time, so that a long chain of singletons costs no more than its length."""
    workload.namesake = None
    if id := state.namesakes.just_before(workload.id):
        workload.namesake = Dependency(id=id, name=state.workloads[id].name, state="ended")
        _follow(state, workload, id)


def _follow(state: Cluster, workload: Workload, id: int) -> None:
    if id not in state.dependents:
        state.journal.put(state.dependents, id, {})
    state.journal.put(state.dependents[id], workload.id, workload.id)


def tell_dependents(state: Cluster, id: int, time_ms: int) -> None:
    """The workload or array `id` has started or ended."""
    for dependent_id in state.dependents.get(id, ()):
        if dependent := state.workloads.get(dependent_id):
            _review(state, state.edit(dependent), id, time_ms)
            state.refile(dependent)
    if id in state.ended:
        state.journal.pop(state.dependents, id)
