"""The work that could be admitted, in order, in each leaf.

Workloads that differ only in age stand in one line, and only its head is ever tried. So a decision
costs as much as there are kinds of waiting work, however long the backlog is.
"""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from ...events.facts import PodSetSpec
from .config import Config
from .spending import Marks, when_spent
from .tree import TreeQueue
from .workloads import Workload


class Need(NamedTuple):
    """Some pods of one set, in all that decides where they fit."""

    pod_set: str
    least: int
    most: int
    resources: tuple[tuple[str, int], ...]
    flavors: tuple[str, ...] | None
    selector: tuple[tuple[str, str], ...]
    max_per_node: int | None
    together: str | None
    together_required: bool
    where: str | None
    tolerations: tuple[str, ...]
    exclusive: bool
    beside: tuple[str, ...] = ()  # the node of each pod that a growing set has
    barred: frozenset[str] = frozenset()  # nodes that a window closes to it
    shunned: frozenset[str] = frozenset()  # nodes that it takes only if the others will not do


Shape = tuple[Need, ...]
Size = tuple[tuple[str, int], ...]
OutOfLine = Literal["Forbidden", "Held", "Dependency", "NotBefore", "Backoff", "Budget"]


class Line(NamedTuple):
    """All that the policy may go by, age apart."""

    leaf: TreeQueue
    shape: Shape
    grows: bool  # one more pod for an elastic set, not a gang
    priority: int
    time_limit_ms: int | None
    user: str | None  # where the leaf tells users apart
    capped_array_id: int | None
    may_be_guest: bool  # under `backfill: evictable`
    over_budget: bool  # so it may only borrow
    least: Size  # of each resource, over all its pods
    evicted_by: frozenset[int] | None  # None if never preempted
    only_for: int | None  # the id of a workload that stands alone, as it grows or has room reserved

    @property
    def longest_stay_ms(self) -> int | None:
        """In its room, for a gang: its checks come first, and then its time limit."""
        return self.time_limit_ms and self.time_limit_ms + self.leaf.longest_check_ms


class Head(NamedTuple):
    """Sorts by priority, then age."""

    urgency: int
    id: int
    pod_set: str
    line: Line
    workload: Workload


def need_of(pod_set: PodSetSpec, least: int, most: int) -> Need:
    return Need(
        pod_set.name,
        least,
        most,
        tuple(sorted(pod_set.resources.items())),
        pod_set.flavors,
        tuple(sorted(pod_set.node_selector.items())) if pod_set.node_selector else (),
        pod_set.max_per_node,
        pod_set.together,
        pod_set.together_required,
        pod_set.where,
        pod_set.tolerations,
        pod_set.exclusive,
    )


def gang_of(pod_sets: tuple[PodSetSpec, ...]) -> Shape:
    """What a new attempt asks for. It has at least one pod, though every `minCount` be 0."""
    sets = [pod_set for pod_set in pod_sets if pod_set.count]
    floor = 0 if any(pod_set.min_count for pod_set in sets) else 1
    needs = []
    for pod_set in sets:
        least, floor = max(pod_set.min_count, floor), 0
        if most := least if pod_set.elastic else pod_set.count:
            needs.append(need_of(pod_set, least, most))
    return tuple(needs)


def kept_out(workload: Workload, leaf: TreeQueue, config: Config, marks: Marks) -> OutOfLine | None:
    """Why it stands in no line of its leaf, whatever room there is."""
    if closed := closed_to(workload, leaf, config):
        return closed
    if workload.leaf is None and workload.is_awaiting:
        return "Dependency"
    if workload.leaf is None and workload.backoff_until_ms is not None:
        return "Backoff" if workload.failures or workload.allotment else "NotBefore"
    # Its victims must not have left for nothing.
    if leaf.budgets and not workload.has_evicted and when_spent(workload, leaf, marks) == "wait":
        return "Budget"
    return "Held" if workload.stop else None


def closed_to(
    workload: Workload, leaf: TreeQueue, config: Config
) -> Literal["Forbidden", "Held"] | None:
    """Why its leaf gives it no more pods."""
    local = config.local_queue(workload.namespace, workload.queue)
    if (workload.leaf is None or workload.in_checks) and not workload.placed_by_admin:
        if leaf.is_above_cap(workload.priority) and not workload.beyond_cap:
            return "Forbidden"
        for queue in () if local else leaf.restricted_path:
            if not queue.accepts(workload.tenant.user):
                return "Forbidden"
    if workload.held or leaf.held_by or (local and local.state in ("held", "evicting")):
        return "Held"
    return None


class LatestGang:
    """An array's workloads share their pod sets and are filed in a row, so they share a shape."""

    def __init__(self) -> None:
        self._pod_sets: tuple[PodSetSpec, ...] = ()
        self._gang: tuple[Shape, Size] = ((), ())

    def of(self, pod_sets: tuple[PodSetSpec, ...]) -> tuple[Shape, Size]:
        if pod_sets != self._pod_sets:
            shape = gang_of(pod_sets)
            self._pod_sets, self._gang = pod_sets, (shape, _least(shape))
        return self._gang


def lines_of(
    workload: Workload, config: Config, marks: Marks, gangs: LatestGang
) -> tuple[Line, ...]:
    """The lines that it stands in: one for its gang, or one for each set that wants to grow."""
    grows = workload.leaf is not None
    if workload.leaf is None:
        leaf = config.resolve(workload.namespace, workload.queue)
    else:
        may_grow = workload.pods and workload.is_elastic and not workload.in_checks
        leaf = config.leaf(workload.leaf) if may_grow else None
    if leaf is None or kept_out(workload, leaf, config, marks):
        return ()
    if grows:
        wanting = (
            each for each in workload.pod_sets if each.elastic and workload.missing(each) > 0
        )
        shapes: list[Shape] = [(need_of(pod_set, 1, 1),) for pod_set in wanting]
        asks = [(shape, _least(shape)) for shape in shapes]
    else:
        asks = [gangs.of(workload.pod_sets)]
    traits = (
        grows,
        workload.priority,
        leaf.time_limit_ms(workload.time_limit_ms),
        workload.tenant.user if leaf.tracks_users else None,
        workload.tenant.capped_array_id,
        leaf.backfill == "evictable" and workload.spec.requeue and not grows,
        leaf.borrows_when_spent and when_spent(workload, leaf, marks) == "borrow",
    )
    past = workload.evicted_by if workload.preempted else None
    only_for = workload.id if grows or workload.reservations or workload.guests else None
    return tuple(
        [Line(leaf, shape, *traits, least, past, only_for) for shape, least in asks if shape]
    )


@lru_cache(maxsize=4096)
def _least(shape: Shape) -> Size:
    total: Counter[str] = Counter()
    for need in shape:
        total.update({resource: amount * need.least for resource, amount in need.resources})
    return tuple(total.items())


class Lines:
    def __init__(
        self, config: Config, workloads: Mapping[int, Workload], marks: Marks, ids: Iterable[int]
    ) -> None:
        """With those of the workloads that have these ids."""
        self.config, self._marks = config, marks
        self._workloads = workloads
        self._gangs = LatestGang()
        self.ids: dict[Line, list[int]] = {}
        self._standing: dict[int, tuple[Line, ...]] = {}
        self.heads: dict[TreeQueue, list[Head]] = {}
        """For each leaf with work that could be admitted."""
        self.busy_children: dict[TreeQueue, set[TreeQueue]] = {}
        """For each parent, the children that lead to such a leaf."""
        self.sizes: Counter[Size] = Counter()
        """How many lines ask for each least."""
        self.touched = set(config.queues.values())
        """Where the heads are no longer those that a `Subtree` has answers for."""
        for id in ids:
            self.file(workloads[id])

    def adopt(self, line: Line, ids: list[int]) -> None:
        """A whole line, of workloads that stand in no other."""
        self._join(line, ids[0])
        self.ids[line] = ids
        self._standing.update(dict.fromkeys(ids, (line,)))

    def of(self, workload_id: int) -> tuple[Line, ...]:
        return self._standing.get(workload_id, ())

    def file(self, workload: Workload) -> None:
        lines = lines_of(workload, self.config, self._marks, self._gangs)
        if lines != self._standing.get(workload.id, ()):
            self.remove(workload.id)
            for line in lines:
                self._join(line, workload.id)
            if lines:
                self._standing[workload.id] = lines

    def remove(self, workload_id: int) -> None:
        for line in self._standing.pop(workload_id, ()):
            ids = self.ids[line]
            head = ids[0]
            del ids[bisect_left(ids, workload_id)]
            if head == workload_id:
                self._replace_head(line, head, ids[0] if ids else None)
            if not ids:
                del self.ids[line]
                self.sizes[line.least] -= 1
                if not self.sizes[line.least]:
                    del self.sizes[line.least]

    def _join(self, line: Line, workload_id: int) -> None:
        ids = self.ids.setdefault(line, [])
        if not ids:
            self.sizes[line.least] += 1
        if not ids or workload_id < ids[0]:
            self._replace_head(line, ids[0] if ids else None, workload_id)
        insort(ids, workload_id)

    def _replace_head(self, line: Line, old: int | None, new: int | None) -> None:
        leaf, pod_set = line.leaf, line.shape[0].pod_set
        self.touched.update(leaf.path)
        heads = self.heads.get(leaf)
        if heads is None:
            heads = self.heads[leaf] = []
            for child, parent in zip(leaf.path, leaf.path[1:], strict=False):
                self.busy_children.setdefault(parent, set()).add(child)
        if old is not None:
            del heads[bisect_left(heads, (-line.priority, old, pod_set))]
        if new is not None:
            insort(heads, Head(-line.priority, new, pod_set, line, self._workloads[new]))
        if not heads:
            del self.heads[leaf]
            for child, parent in zip(leaf.path, leaf.path[1:], strict=False):
                self.busy_children[parent].remove(child)
                if self.busy_children[parent]:
                    break
                del self.busy_children[parent]
