"""The three deciders, run on from a state on a virtual clock, with no log and no delays."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from ...events.commits import Commit
from ...events.errors import Refused
from ...events.facts import Fact, Verdict
from ...events.requests import Ask, CheckAnswer, Finish, Request, RequestMessage, Start
from ...events.subjects import ADMIN, WRITERS, Writer
from ...projections.cluster.fold import fold_fact
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Pod, Workload
from ..policy.draft import Draft
from ..queues.answers import answer
from ..queues.caller import Caller
from ..queues.secrets import Vault
from ..queues.upkeep import keep_up
from ..runtime.deciders import DECIDERS

Act = Callable[[Draft], object]
"""What comes from outside: it adds facts to the queue manager's next commit."""

AS_ADMIN = Caller(ADMIN, "rehearsal")


def ask(draft: Draft, caller: Caller, request: Ask | Refused) -> Fact:
    """Have the queue manager answer a request, with all of its checks."""
    first = len(draft.facts)
    answer(draft, Vault(draft.state, [], b""), RequestMessage(0, *caller, [Request(None, request)]))
    return draft.facts[first]


def report_start(draft: Draft, pods: list[Pod]) -> None:
    name, id, ids = pods[0].subject, pods[0].workload_id, [pod.id for pod in pods]
    ask(draft, AS_ADMIN, Start.parse({"name": name, "id": id, "pods": ids}))


def report_finish(draft: Draft, pods: list[Pod], exit_code: int = 0, lost: bool = False) -> None:
    name, id, ids = pods[0].subject, pods[0].workload_id, [pod.id for pod in pods]
    report = {"name": name, "id": id, "pods": ids, "exitCode": exit_code, "lost": lost}
    ask(draft, AS_ADMIN, Finish.parse(report))


def answer_check(
    draft: Draft, workload: Workload, check: str, verdict: Verdict, after: str | None = None
) -> None:
    target = {"name": workload.subject, "id": workload.id}
    said = {"check": check, "answer": verdict, "after": after}
    ask(draft, AS_ADMIN, CheckAnswer.parse(target | said))


class Rehearsal(ABC):
    """A subclass says what the pods do. Made inside `state.trial()`, all of it is undone."""

    def __init__(self, state: Cluster, now_ms: int) -> None:
        self.state = state
        self.now_ms = now_ms
        self._wake_at_ms: dict[Writer, int | None] = dict.fromkeys(WRITERS)
        for field in ("position", "scheduler_basis"):
            state.journal.on_undo(setattr, state, field, getattr(state, field))

    @abstractmethod
    def report(self, draft: Draft) -> None:
        """Start and finish the pods that are due."""

    @abstractmethod
    def next_report_ms(self) -> int | None: ...

    @abstractmethod
    def observe(self, commit: Commit) -> None:
        """Called just after the fold."""

    def come_to_rest(self) -> None:
        """A decider runs only while those before it have nothing to do."""
        while any(map(self.run, WRITERS)):
            pass

    def step(self, before_ms: int | None = None) -> bool:
        """Go to the next moment at which something happens, if there is one before `before_ms`."""
        times = (*self._wake_at_ms.values(), self.next_report_ms())
        next_ms = min((time for time in times if time is not None), default=None)
        if next_ms is None or (before_ms is not None and next_ms >= before_ms):
            return False
        self.now_ms = max(next_ms, self.now_ms + 1)
        self.come_to_rest()
        return True

    def run_queue_manager(self, act: Act | None = None) -> bool:
        # A draft folds each fact as it is added, and these stay folded.
        answers, upkeep = Draft(self.state, self.now_ms), Draft(self.state, self.now_ms)
        if act:
            act(answers)
        self.report(answers)
        keep_up(upkeep)
        self._wake_at_ms["queues"] = upkeep.wake_at_ms
        if facts := answers.facts + upkeep.facts:
            self._commit("queues", facts)
        return bool(facts)

    def run(self, writer: Writer) -> bool:
        """Whether it had anything to commit."""
        if writer == "queues":
            return self.run_queue_manager()
        decision = DECIDERS[writer](self.state, self.now_ms)
        self._wake_at_ms[writer] = decision.wake_at_ms
        if not (decision.facts or decision.must_commit):
            return False
        for fact in decision.facts:
            fold_fact(self.state, fact, self.now_ms)
        self._commit(writer, decision.facts)
        return True

    def _commit(self, writer: Writer, facts: list[Fact]) -> None:
        state = self.state
        basis, state.position = state.position, state.position + 1
        if writer == "scheduler":
            state.scheduler_basis = basis
        self.observe(Commit(state.position, writer, self.now_ms, basis, facts))
