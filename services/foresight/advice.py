"""What would get a workload in sooner. Each idea is tried out, and only what works is given."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from time import thread_time
from typing import Any, NamedTuple

from ...events import limits
from ...events.errors import Refused
from ...events.facts import Ended, PodSetSpec, Queued
from ...events.heartbeats import ABILITY_LABELS
from ...events.queries import Document
from ...events.requests import Update
from ...events.times import format_duration, format_instant
from ...projections.cluster.closures import closures
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Array, Workload
from ..policy.draft import Draft
from ..queues.caller import Caller
from ..queues.submit import check_queue
from .estimate import from_now
from .lookahead import Lookahead, OutOfTime
from .rehearsal import ask

QUEUES_TRIED = 8
TRIES_AT_LEAST = 6  # that share the time, so that one long trial does not use it all


class Idea(NamedTuple):
    words: str
    update: dict[str, Any] | None = None
    flags: tuple[str, ...] = ()
    anew: Queued | None = None  # for what no update can change
    target: Workload | Array | None = None  # of the update, if not the workload alone


def advise(
    state: Cluster,
    now_ms: int,
    workload: Workload,
    asked_about: Workload | Array,
    before_ms: int | None,
    cpu_s: float,
) -> Iterator[Document]:
    """Of each kind of idea, the mildest that gives a start before `before_ms`."""
    give_up_s = thread_time() + cpu_s
    release = Idea("Once released", {"held": False}, target=asked_about)
    for kind in [[release]] if workload.held else list(_kinds(state, now_ms, workload)):
        for idea in kind:
            left_s = min(give_up_s - thread_time(), cpu_s / TRIES_AT_LEAST)
            start_ms = _try(state, now_ms, workload, idea, before_ms, left_s)
            if start_ms is not None:
                yield _document(workload, idea, start_ms, now_ms)
                break


def _kinds(state: Cluster, now_ms: int, workload: Workload) -> Iterator[list[Idea]]:
    yield list(_shorter(state, now_ms, workload))
    yield from _smaller(workload)
    if workload.index is None and _may_submit(state, workload, workload.queue):
        yield list(_anywhere(state, workload))
    yield list(_more_urgent(state, workload))
    for name in islice(_other_queues(state, workload), QUEUES_TRIED):
        yield [Idea(f"In the queue {name}", {"queue": name}, ("--queue", name))]


def _shorter(state: Cluster, now_ms: int, workload: Workload) -> Iterator[Idea]:
    """So that it ends before reserved room is needed, or before a window."""
    leaf = state.config.resolve(workload.namespace, workload.queue)
    limit_ms = leaf.time_limit_ms(workload.time_limit_ms) if leaf else None
    starts = [r.fact.start_ms for r in state.reservations.values() if r.fact.id != workload.id]
    starts += [closure.start_ms for closure in closures(state, now_ms)]
    # A little less than the gap, which shrinks while the advice is being read.
    gaps = {_rounded_down((start_ms - now_ms) * 19 // 20) for start_ms in starts if start_ms}
    for gap_ms in sorted(gaps, reverse=True):
        if gap_ms > 0 and (limit_ms is None or gap_ms < limit_ms):
            limit = format_duration(gap_ms)
            yield Idea(f"With a time limit of {limit}", {"timeLimit": limit}, ("--time", limit))


def _rounded_down(duration_ms: int) -> int:
    return duration_ms - duration_ms % (60_000 if duration_ms > 600_000 else 1_000)


def _smaller(workload: Workload) -> Iterator[list[Idea]]:
    for pod_set in workload.pod_sets:
        whole, name = pod_set.min_count, pod_set.name
        if not pod_set.elastic:
            counts = sorted({whole - 1, whole * 3 // 4, whole // 2, whole // 4, 1}, reverse=True)
            yield [
                Idea(
                    f"With a count of {count}" + f" in {name}" * (len(workload.pod_sets) > 1),
                    {"counts": {name: count}},
                    ("--count", f"{name}={count}"),
                )
                for count in counts
                if 0 < count < whole
            ]


def _anywhere(state: Cluster, workload: Workload) -> Iterator[Idea]:
    loosenings: dict[str, Callable[[PodSetSpec], PodSetSpec]] = {
        "together": partial(replace, together=None, together_required=True),
        "nodeSelector": _without_selector,
        "where": partial(replace, where=None),
        "exclusive": partial(replace, exclusive=False),
        "flavors": partial(replace, flavors=None),
    }
    for key, loosen in loosenings.items():
        pod_sets = tuple(map(loosen, workload.pod_sets))
        if pod_sets != workload.pod_sets:
            anew = replace(
                workload.spec,
                id=state.last_ids.workload + 1,
                subject=workload.subject,
                pod_sets=pod_sets,
                queue=workload.queue,
                priority=workload.priority,
                time_limit_ms=workload.time_limit_ms,
                after=workload.awaits,
                not_before_ms=None if workload.failures else workload.backoff_until_ms,
                held=False,
            )
            yield Idea(f"Cancelled, and submitted again without its {key}", anew=anew)


def _without_selector(pod_set: PodSetSpec) -> PodSetSpec:
    """What its image needs of a node is not its owner's to drop."""
    needs = {k: v for k, v in (pod_set.node_selector or {}).items() if k in ABILITY_LABELS}
    return replace(pod_set, node_selector=needs or None)


def _more_urgent(state: Cluster, workload: Workload) -> Iterator[Idea]:
    leaf = state.config.resolve(workload.namespace, workload.queue)
    if leaf is None:
        return
    waiting = {head.line.priority for head in state.lines.heads.get(leaf, ())}
    pods = state.agenda.pods_in.get(leaf.name, {}).values()
    running = {state.workloads[pod.workload_id].priority for pod in pods if not pod.stray}
    for rival in sorted({max(waiting, default=0), max(running, default=0)}):
        if workload.priority <= rival < limits.PRIORITY:
            priority = rival + 1
            flags = (f"--priority={priority}",)
            yield Idea(f"With a priority of {priority}", {"priority": priority}, flags)


def _other_queues(state: Cluster, workload: Workload) -> Iterator[str]:
    """One name for each other leaf that its owner may submit to."""
    config, namespace = state.config, workload.namespace
    seen = {None, config.resolve(namespace, workload.queue)}
    own = (local.name for local in config.local_queues.values() if local.namespace == namespace)
    for name in (*sorted(own), *sorted(config.queues)):
        leaf = config.resolve(namespace, name)
        if leaf not in seen and _may_submit(state, workload, name):
            seen.add(leaf)
            yield name


def _may_submit(state: Cluster, workload: Workload, queue: str) -> bool:
    try:
        check_queue(state, _owner(workload), workload.namespace, queue, 1, workload.time_limit_ms)
    except Refused:
        return False
    return True


def _owner(workload: Workload) -> Caller:
    return Caller(workload.namespace, workload.spec.owner)


def _try(
    state: Cluster, now_ms: int, workload: Workload, idea: Idea, before_ms: int | None, cpu_s: float
) -> int | None:
    with state.trial():
        draft, id = Draft(state, now_ms), workload.id
        if idea.anew:
            draft.add(Ended(subject=workload.subject, id=id, phase="Cancelled"))
            draft.add(idea.anew)
        else:
            target = idea.target or workload
            update = Update.parse({"name": target.subject, "id": target.id, **(idea.update or {})})
            if ask(draft, _owner(workload), update).type != "rota.workload.updated":
                return None
        try:
            ahead = Lookahead(state, now_ms, cpu_s)
            return ahead.run_until_admitted(idea.anew.id if idea.anew else id, before_ms)
        except OutOfTime:
            return None


def _document(workload: Workload, idea: Idea, start_ms: int, now_ms: int) -> Document:
    target = idea.target or workload
    words = ["rota", "update" if idea.flags else "release", target.subject, *idea.flags]
    return {
        "message": f"{idea.words}, it would start {from_now(start_ms, now_ms)}.",
        "update": idea.update,
        "command": shlex.join(words) if idea.update else None,
        "startAt": format_instant(start_ms),
    }
