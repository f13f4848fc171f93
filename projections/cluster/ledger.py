"""Who holds what: usage by queue and by user, and the free room on each node.

The fold keeps one ledger. A decider forks it to ask what would be, with the same arithmetic.
"""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from ...events.facts import Placement
from .cache import Answers
from .config import Config
from .guarantees import Account, Guarantees
from .nodes import Node, Rank, Room
from .tree import TreeQueue
from .workloads import Pod, Reservation, Tenant

if TYPE_CHECKING:
    from .subtrees import Subtree


class Tally(dict[Hashable, int]):
    """Counts that start from those of another tally, or from 0."""

    __slots__ = ("base",)

    def __init__(self, base: "Tally | None" = None) -> None:
        self.base = base

    def __missing__(self, key: Hashable) -> int:
        return 0 if self.base is None else self.base.get(key, 0)

    def fork(self) -> "Tally":
        if self.base is None:
            return Tally(self)
        twin = Tally(self.base)
        twin.update(self)
        return twin

    def add(self, key: Hashable, amount: int) -> int:
        total = self[key] = self[key] + amount
        if not total and self.base is None:
            del self[key]
        return total


class Ledger:
    def __init__(
        self,
        config: Config,
        nodes: Iterable[Node],
        pods: Iterable[Pod],
        guarantees: Guarantees | None = None,
    ) -> None:
        nodes = list(nodes)
        self.config = config
        self.guarantees = guarantees or Guarantees(config, nodes)
        self.used = Tally()  # by account, for its subtree
        self._used_of_kept = Tally()  # usage within what queues below keep, which is in `idle_load`
        self._counts = Tally()  # by the names of queues, which outlast a config
        self._rooms = {node.name: Room.empty(node) for node in nodes}
        self.changed: dict[str, Room] = {}
        """The rooms in which a fork differs from the fold's ledger."""
        self.touched: set[TreeQueue] = set()
        """Where the usage is no longer that which `subtrees` have answers for."""
        self.subtrees: dict[TreeQueue, Subtree] = {}
        self.present = self
        """The fold's ledger, of which this may be a fork."""
        self.answers: Answers = {}
        """Only in that one, and only about rooms: cached until one of them changes."""
        self._is_fork = True  # while the pods go in, so that the nodes are sorted only once
        for pod in pods:
            self.add_pod(pod)
        self._rooms |= self.changed
        self.changed, self._is_fork = {}, False
        self._ranked: dict[str, list[Rank]] = {}
        for rank in sorted(room.rank for room in self._rooms.values()):
            node = self._rooms[rank[-1]].node
            if node.state == "open":
                self._ranked.setdefault(node.flavor, []).append(rank)

    def fork(self) -> "Ledger":
        """A ledger to try things in. It is good until the fold's own changes."""
        fork = Ledger.__new__(Ledger)
        fork.config, fork.guarantees, fork.present = self.config, self.guarantees, self.present
        fork._rooms, fork._ranked, fork._is_fork = self._rooms, self._ranked, True
        fork.used, fork._used_of_kept = self.used.fork(), self._used_of_kept.fork()
        fork._counts, fork.changed = self._counts.fork(), self.changed.copy()
        fork.subtrees, fork.touched = self.subtrees, self.touched.copy() if self._is_fork else set()
        return fork

    def set_node(self, name: str, node: Node | None, pods: Iterable[Pod]) -> None:
        """With the pods that are on it. Call `set_guarantees` after the last such change."""
        self.answers.clear()
        before = self._rooms.pop(name, None)
        if before and before.node.state == "open":
            ranked = self._ranked[before.node.flavor]
            del ranked[bisect_left(ranked, before.rank)]
        if node:
            room = self._rooms[name] = Room.empty(node)
            if node.state == "open":
                insort(self._ranked.setdefault(node.flavor, []), room.rank)
            for pod in pods:
                self.occupy(pod.place)

    def set_guarantees(
        self, guarantees: Guarantees, pods_in: Mapping[str, Mapping[int, Pod]]
    ) -> None:
        """Usage is carried over in sums. Only pods that now count otherwise are gone through."""
        config = guarantees.config
        moved = [
            pod
            for name, pods in pods_in.items()
            if _counted_as(self.config.home(name)) != _counted_as(config.home(name))
            for pod in pods.values()
        ]
        for pod in moved:
            self.remove_pod(pod)
        own = Counter[Account]()  # without what the queues below use
        for account in self.guarantees.all_known():
            own[account] += self.used[account]
            if account.parent:
                own[account.parent] -= self.used[account]
        self.config, self.guarantees = config, guarantees
        self.used, self._used_of_kept, self.subtrees = Tally(), Tally(), {}
        for account, amount in own.items():
            if amount:
                queue = config.queues[account.queue.name]
                self.charge(guarantees.account(queue, account.flavor, account.resource), amount)
        self.touched.clear()
        for pod in moved:
            self.add_pod(pod)

    def room(self, node: str) -> Room | None:
        return self.changed.get(node) or self._rooms.get(node)

    def present_room(self, node: str) -> Room:
        """As it is now, whatever a fork supposes."""
        return self._rooms[node]

    def ranked(self, flavor: str) -> list[Rank]:
        """The flavor's open nodes as they are now, fullest first."""
        return self._ranked.get(flavor, [])

    def load(self, account: Account) -> int:
        """What its subtree uses, and what lending limits there keep idle."""
        if account.idle_load:
            return account.idle_load + self.used[account] - self._used_of_kept[account]
        return self.used[account]

    def free(self, resource: str) -> int:
        """Over all flavors. Nothing that needs more can fit, even in what its queue keeps."""
        free = 0
        for root in self.guarantees.across(self.config.root, resource):
            free += max(root.max, self.load(root)) - self.used[root]
        return free

    def rises(self, account: Account, amount: int) -> Iterator[tuple[Account, int]]:
        """By how much each load on the way to root moves if a leaf takes `amount` more."""
        above: Account | None = account
        while above and amount:
            yield above, amount
            if above.kept:
                amount = _passed_up(self.load(above), amount, above.kept)
            above = above.parent

    def running(self, queue: TreeQueue) -> int:
        """Workloads in its subtree. Counting costs time, so it is done only where a limit asks."""
        assert queue in queue.counted_path, "see where TreeQueue sets counted_path"
        return self._counts[queue.name]

    def running_of_user(self, leaf: TreeQueue, user: str) -> int:
        return self._counts[leaf.name, user]

    def users_running(self, leaf: TreeQueue) -> int:
        return self._counts["users of", leaf.name]

    def running_in_array(self, array_id: int) -> int:
        return self._counts["in array", array_id]

    def held_by_user(self, leaf: TreeQueue, user: str, resource: str) -> int:
        return self._counts[leaf.name, user, resource]

    def add_pod(self, pod: Pod) -> None:
        self.add(self.config.home(pod.queue), pod.tenant, pod.place)

    def remove_pod(self, pod: Pod) -> None:
        self.add(self.config.home(pod.queue), pod.tenant, pod.place, -1)

    def add_reservation(self, reservation: Reservation, times: int = 1) -> None:
        queue = self.config.home(reservation.fact.queue)
        for place in reservation.fact.pods:
            self.add(queue, reservation.tenant, place, times)

    def add(self, queue: TreeQueue, tenant: Tenant, place: Placement, times: int = 1) -> None:
        for resource, amount in place.resources.items():
            flavor = place.flavors.get(resource, "")
            self.charge(self.guarantees.account(queue, flavor, resource), amount * times)
        if queue.tracks_users or queue.counted_path or tenant.capped_array_id:
            self._count(queue, tenant, place, times)
        self.occupy(place, times)
        self.touched.update(queue.path)

    def charge(self, account: Account, amount: int) -> None:
        used, rise = self.used, amount
        for above in account.path:
            within_kept = amount - rise
            if above.kept:
                rise = _passed_up(self.load(above), rise, above.kept)
            if within_kept:
                self._used_of_kept[above] += within_kept
            used[above] += amount

    def occupy(self, place: Placement, times: int = 1) -> None:
        before = self.room(place.node) if place.node else None
        if before is None:
            return
        node, after = before.node, before.less(place, times)
        if self._is_fork:
            self.changed[node.name] = after
            return
        self.answers.clear()
        self._rooms[node.name] = after
        if node.state == "open":
            ranked = self._ranked[node.flavor]
            del ranked[bisect_left(ranked, before.rank)]
            insort(ranked, after.rank)

    def _count(self, queue: TreeQueue, tenant: Tenant, place: Placement, times: int) -> None:
        counts = self._counts
        if queue.tracks_users:
            for resource, amount in place.resources.items():
                counts.add((queue.name, tenant.user, resource), amount * times)
        pods = counts.add((queue.name, tenant.workload_id), times)
        if change := (pods > 0) - (pods - times > 0):
            for capped in queue.counted_path:
                counts.add(capped.name, change)
            running = counts.add((queue.name, tenant.user), change)
            counts.add(("users of", queue.name), (running > 0) - (running - change > 0))
            if tenant.capped_array_id:
                counts.add(("in array", tenant.capped_array_id), change)


def _passed_up(load: int, rise: int, kept: int) -> int:
    """A queue weighs on its parent with its load, and at least with what it keeps."""
    return max(load + rise, kept) - max(load, kept)


def _counted_as(queue: TreeQueue) -> object:
    return queue.name, queue.tracks_users, [capped.name for capped in queue.counted_path]
