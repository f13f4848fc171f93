"""The cluster as of one position in the log. Only the fold changes it."""

from bisect import bisect_left, insort
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from ...events import limits
from ...events.facts import NodeReport
from ...events.subjects import WRITERS, Writer
from .agenda import Agenda
from .cache import Answers
from .carry_over import carried_over
from .config import Config
from .guarantees import Guarantees
from .journal import Journal
from .ledger import Ledger
from .lines import Lines
from .namesakes import Namesakes
from .node_summary import Floor, NodeSummary, Summaries
from .nodes import Node
from .past_usage import PastUsage
from .spending import BudgetKey, Meters, charge
from .workloads import Array, EndedWorkload, Pod, Reservation, Stop, Workload, size_of_array


@dataclass(slots=True)
class LastIds:
    workload: int = 0
    pod: int = 0
    reservation: int = 0


class Cluster:
    def __init__(self) -> None:
        self.position = 0
        self.time_ms = 0
        self.last_commit: dict[Writer, int] = dict.fromkeys(WRITERS, 0)
        self.last_request = 0
        self.request_cursor = ""
        self.scheduler_basis = 0
        self.last_ids = LastIds()

        self.config = Config.initial()
        self.nodes: dict[str, Node] = {}
        self.lost_nodes: dict[str, Node] = {}
        self.pauses_by_default: bool | None = None
        """None until the first node has joined."""
        self.workloads: dict[int, Workload] = {}
        self.arrays: dict[int, Array] = {}
        self.spent_arrays: dict[int, Array] = {}
        """Those whose workloads have all ended."""
        self.pods: dict[int, Pod] = {}
        self.reservations: dict[int, Reservation] = {}
        self.ended: OrderedDict[int, EndedWorkload] = OrderedDict()
        self.names: dict[str, int] = {}
        """The latest id that each namespace/name has had."""
        self.answered: OrderedDict[str, str] = OrderedDict()
        """The subject of each recent answer and its request's digest, by source, asker and id."""
        self.dependents: dict[int, dict[int, int]] = {}
        """By the id of what they wait for. The inner maps serve as sets."""
        self.secrets: dict[int, str] = {}
        """The key in the secrets bucket of each live workload or array that has one."""
        self.evictions: tuple[tuple[int, str, str, int], ...] = ()
        """When, and how much of which flavor and resource; only for `preemptionRate`."""
        self.past_usage = PastUsage()
        self.meters: Meters = {}
        self.budget_marks: dict[BudgetKey, int] = {}

        self.journal = Journal()
        self.agenda = Agenda()
        self.secret_holders: Counter[str] = Counter()
        """How many of `secrets` have each key."""
        self.deserted: set[str] = set()
        """Nodes that are not live and still have pods."""
        # Only deciding needs these, so they are built on first use and kept up from then on.
        self._ledger: Ledger | None = None
        self._lines: Lines | None = None
        self._changed_nodes: set[str] = set()  # the ledger catches up with many at once
        self._pod_ids: list[int] | None = None
        self._summaries = Summaries()
        self._namesakes: Namesakes | None = None  # likewise, for the first singleton
        self.answers: Answers = {}
        """Cached until a fact changes who holds or has claimed what. A submit does neither."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "_ledger": None,
            "_lines": None,
            "_pod_ids": None,
            "_summaries": Summaries(),
            "_changed_nodes": set(),
            "answers": {},
            "_namesakes": None,
        }

    @property
    def ledger(self) -> Ledger:
        ledger, config, nodes = self._ledger, self.config, self.nodes
        if ledger is None:
            ledger = self._ledger = Ledger(config, nodes.values(), self.pods.values())
        elif self._changed_nodes or ledger.config is not config:
            while self._changed_nodes:
                name = self._changed_nodes.pop()
                ledger.set_node(name, nodes.get(name), self.pods_on.get(name, {}).values())
            ledger.set_guarantees(Guarantees(config, nodes.values()), self.agenda.pods_in)
        return ledger

    @property
    def lines(self) -> Lines:
        if self._lines is None:
            self._lines = Lines(self.config, self.workloads, self.budget_marks, self.workloads)
        elif self._lines.config is not self.config:
            self._lines = carried_over(
                self._lines, self.config, self.workloads, self.budget_marks, self.agenda
            )
        return self._lines

    @property
    def pod_ids(self) -> list[int]:
        """Oldest first."""
        if self._pod_ids is None:
            self._pod_ids = sorted(self.pods)
        return self._pod_ids

    @property
    def namesakes(self) -> Namesakes:
        if self._namesakes is None:
            self._namesakes = Namesakes(self.workloads.values())
        return self._namesakes

    @property
    def position_of_fact(self) -> int:
        """Of the one being folded. One in a trial has none yet, and will follow all known."""
        return self.position + self.journal.in_trial

    @property
    def pods_on(self) -> dict[str, dict[int, Pod]]:
        return self.agenda.pods_on

    def has_unseen_limit(self, workload: Workload) -> bool:
        """Whether its `timeLimit` changed after the scheduler made the commit being folded."""
        return workload.limit_updated_at > self.scheduler_basis and not self.journal.in_trial

    def summary_of(self, node: str) -> NodeSummary:
        known = self._summaries.known
        if node not in known:
            known[node] = NodeSummary.of(self.pods_on[node].values(), self.workloads)
        return known[node]

    def nodes_by_floor(
        self, key: Hashable, floor_of: Callable[[str], Floor | None]
    ) -> list[tuple[Floor, str]]:
        return self._summaries.ranked(key, self.pods_on, floor_of)

    def find(self, subject: str) -> Workload | Array | EndedWorkload | None:
        """What last bore the name `namespace/name`.

        Where nothing did, `12` is an id and `12_3` is index 3 of that array, as in Slurm.
        """
        if subject in self.names:
            return self.by_id(self.names[subject])
        namespace, _, name = subject.partition("/")
        id, _, index = name.partition("_")
        found = self.by_id(int(id)) if id.isdecimal() else None
        if found and index:
            ids = range(found.id + 1, found.id + 1 + size_of_array(found))
            wanted = f"{found.subject}.{index}"
            latest = self.names.get(wanted, 0)
            # Only a later namesake makes a search necessary.
            members = map(self.by_id, ids if latest >= ids.stop else [latest] * (latest in ids))
            found = next(
                (member for member in members if member and member.subject == wanted), None
            )
        return found if found and found.subject.startswith(f"{namespace}/") else None

    def by_id(self, id: int) -> Workload | Array | EndedWorkload | None:
        return self.workloads.get(id) or self.arrays.get(id) or self.ended.get(id)

    def members(self, id: int) -> list[Workload]:
        """The live workloads that an id stands for: an array's, or the one."""
        array = self.arrays.get(id)
        ids = range(id + 1, id + array.size + 1) if array else (id,)
        return [self.workloads[member] for member in ids if member in self.workloads]

    def trial(self) -> Journal:
        """A context: whatever is folded inside is undone on leaving."""
        return self.journal

    # The fold's own steps. Each keeps the indexes true, and can be undone.

    def edit(self, workload: Workload) -> Workload:
        """Call before changing a workload or its pods, and `refile` afterwards."""
        if self.journal.recording:
            self.journal.on_undo(self.refile, workload)
            self.journal.save(workload)
        return workload

    def refile(self, workload: Workload) -> None:
        live = workload.id in self.workloads
        self.agenda.file(workload, live)
        if self._namesakes is not None:
            self._namesakes.file(workload, live)
        if self._lines is not None:
            if live:
                self._lines.file(workload)
            else:
                self._lines.remove(workload.id)

    def add_pod(self, pod: Pod) -> None:
        self.journal.on_undo(self.remove_pod, pod)
        self.pods[pod.id] = pod
        if not pod.stray:
            self.workloads[pod.workload_id].pods[pod.id] = pod
        self.agenda.add_pod(pod)
        if pod.place.node not in self.nodes:
            self._note_desertion(pod.place.node)
        if self._ledger is not None:
            self._ledger.add_pod(pod)
        if self._pod_ids is not None:
            insort(self._pod_ids, pod.id)
        self._summaries.forget(pod.place.node)

    def remove_pod(self, pod: Pod) -> None:
        self.journal.on_undo(self.add_pod, pod)
        del self.pods[pod.id]
        if not pod.stray:
            del self.workloads[pod.workload_id].pods[pod.id]
        self.agenda.remove_pod(pod)
        if self.deserted:
            self._note_desertion(pod.place.node)
        if self._ledger is not None:
            self._ledger.remove_pod(pod)
        if self._pod_ids is not None:
            del self._pod_ids[bisect_left(self._pod_ids, pod.id)]
        self._summaries.forget(pod.place.node)

    def close_allotment(self, workload: Workload) -> None:
        """Its pods go, having used nothing."""
        for pod in list(workload.pods.values()):
            self.remove_pod(pod)
        workload.in_checks, workload.leaf = False, None

    def note_usage(self, pod: Pod, times: int, time_ms: int) -> None:
        """From this time on, its queue and user hold the pod (1) or no longer do (-1)."""
        if self.config.has_half_lives:
            self.past_usage.record(pod, times, self.config, time_ms, self.journal)
        if self.config.has_budgets:
            charge(self.meters, pod, times, self.config, time_ms, self.journal)

    def set_secrets(self, id: int, key: str | None) -> None:
        before = self.secrets.pop(id, None)
        self.journal.on_undo(self.set_secrets, id, before)
        if before:
            self.secret_holders[before] -= 1
            if not self.secret_holders[before]:
                del self.secret_holders[before]
        if key:
            self.secrets[id] = key
            self.secret_holders[key] += 1

    def forget_lines(self) -> None:
        self.journal.on_undo(self.forget_lines)
        self._lines = None

    def set_priority(self, workload: Workload, priority: int) -> None:
        self.journal.on_undo(self.set_priority, workload, workload.priority)
        workload.priority = priority
        for pod in workload.pods.values():
            self._summaries.forget(pod.place.node)

    def stop_pod(self, pod: Pod, stop: Stop) -> None:
        self.journal.save(pod).stop = stop
        self.journal.put(self.agenda.stopping, pod.id, pod)

    def set_node(self, name: str, report: NodeReport | None) -> None:
        before = self.nodes.pop(name, None)
        self.journal.on_undo(self.set_node, name, before and before.report)
        if report:
            self.nodes[name] = Node.of(report, self.config.nodes.get(name))
        self._note_desertion(name)
        self._note_change(name)
        self.answers.clear()

    def set_config(self, config: Config) -> None:
        self.journal.on_undo(self.set_config, self.config)
        before, self.config = self.config, config
        for name in (before.nodes.keys() | config.nodes.keys()) & self.nodes.keys():
            if (word := config.nodes.get(name)) is not before.nodes.get(name):
                self.nodes[name] = Node.of(self.nodes[name].report, word)
                self._note_change(name)
        self.answers.clear()

    def forget_the_oldest(self) -> None:
        """Keeps memory bounded by live work."""
        while len(self.ended) > limits.REMEMBERED:
            id, ended = self.ended.popitem(last=False)
            if self.names.get(ended.subject) == id:
                del self.names[ended.subject]
        while len(self.answered) > limits.REMEMBERED:
            self.answered.popitem(last=False)
        while len(self.lost_nodes) > limits.REMEMBERED_NODES:
            del self.lost_nodes[min(self.lost_nodes)]

    def _note_change(self, node: str) -> None:
        self._summaries.forget(node)
        if self._ledger is not None:
            self._changed_nodes.add(node)

    def _note_desertion(self, node: str | None) -> None:
        if node and node not in self.nodes and node in self.agenda.pods_on:
            self.deserted.add(node)
        elif node:
            self.deserted.discard(node)
