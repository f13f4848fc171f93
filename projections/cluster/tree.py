"""The queue tree, with every setting that a queue inherits worked out."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Literal, TypeVar

from ...events.budgets import Budget
from ...events.manifests import ROOT, Check, Figures, Order, PerUser, Queue, TimeLimits

Value = TypeVar("Value")
RESERVE_AFTER_MS = 5 * 60_000
PATIENCE_MS = 3 * 86_400_000
_FIGURES = tuple(Figures.model_fields)


@dataclass(frozen=True, slots=True)
class Rights:
    """What a queue's own workloads may preempt."""

    reclaim: Literal["any", "lower", "never"] = "any"
    within_queue: Literal["never", "lower", "lowerOrNewer"] = "never"
    while_borrowing: Literal["never", "lower"] | int = "never"
    lower_queues: bool = False
    after_ms: int = 0


class _Inheritance:
    """What a queue takes from its parent. Root starts from these values."""

    path: tuple["TreeQueue", ...] = ()
    order: Order = "share"
    flavors: tuple[str, ...] | None = None  # None stands for every node flavor
    _flavor_set: frozenset[str] = frozenset()
    default_flavors: list[str] | None = None
    per_user: PerUser | None = None
    min_runtime_ms = 0
    preemptible = True
    held_by: str | None = None
    time_limits: tuple[int | None, int | None] = (None, None)  # the default, and the max
    reserve_after_ms: int | None = RESERVE_AFTER_MS
    patience_ms = PATIENCE_MS
    max_priority: int | None = None
    backfill = "byTimeLimit"
    _queue_budgets: tuple[tuple[str, bool, Budget], ...] = ()
    rights = Rights()
    checks: tuple[Check, ...] = ()
    longest_check_ms = 0
    shares_fairly = False  # its order is `fair`, or that of a queue above it
    counted_path: tuple["TreeQueue", ...] = ()  # those whose running workloads the ledger counts
    restricted_path: tuple["TreeQueue", ...] = ()  # those that do not take everyone
    sum_caps: tuple[tuple["TreeQueue", str, int], ...] = ()
    fading_path: tuple[tuple["TreeQueue", int], ...] = ()


class TreeQueue(_Inheritance):
    def __init__(self, manifest: Queue, parent: "TreeQueue | None", is_leaf: bool) -> None:
        self.name = manifest.name
        self.manifest = manifest
        self.parent = parent
        self.is_leaf = is_leaf
        self.children: list[TreeQueue] = []
        self.weight = _exact(manifest.weight)

        above = parent or _Inheritance()
        self.path = (self, *above.path)
        self.order = manifest.order or above.order
        self.flavors, self._flavor_set = above.flavors, above._flavor_set
        if manifest.flavors is not None:
            self.flavors = tuple([flavor.name for flavor in manifest.flavors])
            self._flavor_set = frozenset(self.flavors)
        self.default_flavors = _own_or(manifest.default_flavors, above.default_flavors)
        self.per_user = manifest.per_user or above.per_user
        self.min_runtime_ms = _own_or(manifest.min_runtime_ms, above.min_runtime_ms)
        self.preemptible = manifest.preemptible and above.preemptible
        self.held_by = self.name if manifest.state in ("held", "evicting") else above.held_by
        self.time_limits = _time_limits(manifest.time_limit, above.time_limits)
        after = _own_or(manifest.reserve_after_ms, above.reserve_after_ms)
        self.reserve_after_ms = after if isinstance(after, int) else None
        self.patience_ms = _own_or(manifest.patience_ms, above.patience_ms)
        self.max_priority = _own_or(manifest.max_priority, above.max_priority)
        self.backfill = manifest.backfill or above.backfill

        self._queue_budgets = above._queue_budgets
        if manifest.budget:
            self._queue_budgets = ((self.name, False, manifest.budget), *above._queue_budgets)
        self.budgets = self._queue_budgets  # with the queue of each, and whether it is per user
        if is_leaf and self.per_user and self.per_user.budget:
            self.budgets = ((self.name, True, self.per_user.budget), *self.budgets)
        self.borrows_when_spent = any(each.when_spent == "borrow" for *_, each in self.budgets)

        self.checks, self.longest_check_ms = above.checks, above.longest_check_ms
        if manifest.checks:
            self.checks = _with_own(above.checks, manifest.checks)
            self.longest_check_ms = max(check.timeout_ms for check in self.checks)

        self.rights = above.rights
        if manifest.preemption:
            stated = {k: v for k, v in vars(manifest.preemption).items() if v is not None}
            self.rights = replace(above.rights, **stated)
        self.shares_fairly = self.order == "fair" or above.shares_fairly
        self.evicts_while_borrowing: bool = (
            above.shares_fairly and self.rights.reclaim != "never"
        ) or self.rights.while_borrowing != "never"
        self.evicts_beyond_guarantee: bool = (
            self.evicts_while_borrowing
            or self.rights.within_queue != "never"
            or self.backfill == "evictable"
            or self.borrows_when_spent
        )
        self.tracks_users = bool(self.per_user) or manifest.strategy == "FairUsers"

        self.counted_path = above.counted_path
        if manifest.max_running is not None:
            self.counted_path = (self, *above.counted_path)
        self.restricted_path = above.restricted_path
        if "*" not in manifest.submitters:
            self.restricted_path = (self, *above.restricted_path)
        self.sum_caps = above.sum_caps
        if isinstance(manifest.max, dict):  # a quantity there caps the sum over all flavors
            parts = manifest.max.items()
            caps = [(self, key, int(part.value)) for key, part in parts if part.kind == "quantity"]
            self.sum_caps = (*caps, *above.sum_caps)
        self.fading_path = above.fading_path
        if parent and parent.manifest.half_life_ms:
            self.fading_path = ((self, parent.manifest.half_life_ms), *above.fading_path)

    def __repr__(self) -> str:
        return f"<queue {self.name}>"

    def figures(self, flavor: str) -> Figures:
        """Its five figures in one flavor: the flavor's own, else the queue's."""
        return self._own_figures.get(flavor, self.manifest)

    @cached_property
    def _own_figures(self) -> dict[str, Figures]:
        general = {k: v for k in _FIGURES if (v := getattr(self.manifest, k)) is not None}
        return {
            own.name: _filled(own, general) if general else own
            for own in self.manifest.flavors or ()
            if len(own.model_fields_set) > 1  # it has more than its name
        }

    def lists(self, flavor: str, external: bool) -> bool:
        return not external if self.flavors is None else flavor in self._flavor_set

    def accepts(self, user: str) -> bool:
        """Whether `namespace/principal` is among its submitters."""
        return is_listed(user, self.manifest.submitters)

    def is_above_cap(self, priority: int) -> bool:
        return self.max_priority is not None and priority > self.max_priority

    def too_high(self, priority: int) -> str:
        cap = f"the maxPriority {self.max_priority} of the queue {self.name}"
        return f"a priority of {priority} is above {cap}"

    def subtree(self) -> list["TreeQueue"]:
        """Itself and all below it, parents before their children."""
        queues = [self]
        for queue in queues:
            queues.extend(queue.children)
        return queues

    def time_limit_ms(self, asked_ms: int | None) -> int | None:
        default_ms, max_ms = self.time_limits
        limit_ms = asked_ms or default_ms or max_ms
        return min(limit_ms, max_ms) if limit_ms and max_ms else limit_ms


def is_listed(user: str, patterns: list[str]) -> bool:
    return "*" in patterns or any(fnmatchcase(user, pattern) for pattern in patterns)


@lru_cache(maxsize=1024)
def _exact(weight: float) -> Fraction:
    return Fraction(str(weight))


def _own_or(own: Value | None, inherited: Value) -> Value:
    return inherited if own is None else own


def _with_own(inherited: tuple[Check, ...], own: list[Check]) -> tuple[Check, ...]:
    """A queue may restate a check of those above it, but not be rid of one."""
    return tuple({check.name: check for check in (*inherited, *own)}.values())


def _filled(own: Figures, general: Mapping[str, object]) -> Figures:
    missing = {key: figure for key, figure in general.items() if getattr(own, key) is None}
    return own.model_copy(update=missing) if missing else own


def _time_limits(
    own: TimeLimits | None, inherited: tuple[int | None, int | None]
) -> tuple[int | None, int | None]:
    if own is None:
        return inherited
    default_ms, max_ms = inherited
    return own.default_ms or default_ms, min(filter(None, (own.max_ms, max_ms)), default=None)


def grow_tree(manifests: Mapping[str, Queue]) -> dict[str, TreeQueue]:
    """Every queue that root can reach, parents first and siblings by name."""
    below = defaultdict(list)
    for name in sorted(manifests.keys() - {ROOT}):
        below[manifests[name].parent or ROOT].append(manifests[name])
    root = manifests.get(ROOT) or Queue(kind="Queue", name=ROOT)
    queues = [TreeQueue(root, None, is_leaf=False)]
    for parent in queues:
        parent.children = [
            TreeQueue(manifest, parent, is_leaf=manifest.name not in below)
            for manifest in below.get(parent.name, ())
        ]
        queues.extend(parent.children)
    return {queue.name: queue for queue in queues}
