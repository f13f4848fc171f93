"""The three deciders on a virtual clock, with a list for a log and no delays."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..events.commits import EMPTY_LOG_HASH, Commit, Record, decode_commit, extend_hash
from ..events.heartbeats import Heartbeat
from ..events.requests import RequestMessage, encode_requests, read_request, read_requests
from ..events.subjects import ADMIN, WRITERS, Writer
from ..projections.cluster.fold import fold
from ..projections.cluster.state import Cluster
from ..services.queues.inbox import Inbox, Silence
from ..services.queues.nodes import is_news
from ..services.runtime.deciders import commit_of, decide, next_commit
from .stage import COMMITS_TO_SETTLE, PRINCIPAL, Stage, restless
from .stand_ins import Errand, StandIns

START_MS = 1_893_456_000_000  # the first instant of 2030


class VirtualCluster(Stage):
    """With `keep_log` off nothing is encoded, which is quicker, and it cannot restart."""

    def __init__(
        self,
        stand_ins: StandIns | None = None,
        *,
        keep_log: bool = True,
        state: Cluster | None = None,
        now_ms: int = START_MS,
    ) -> None:
        super().__init__(stand_ins)
        self.state = state or Cluster()
        self.log: list[Record] | None = [] if keep_log else None
        self._log_hash = EMPTY_LOG_HASH
        self._now_ms = now_ms
        self._inbox = Inbox()
        self._last_message = self.state.last_request
        self._silence = Silence(now_ms)
        self._done_at: dict[Writer, tuple[int, int]] = {}
        self._wake_at_ms: dict[Writer, int | None] = dict.fromkeys(WRITERS)

    @property
    def now_ms(self) -> int:
        return self._now_ms

    def post(self, events: Sequence[dict[str, Any]]) -> None:
        """Hand in one message. It takes effect at the next `come_to_rest`."""
        if self.log is None:
            requests = [read_request(event) for event in events]
        else:
            requests = read_requests(encode_requests(events))
        self._last_message += 1
        self._inbox.messages.append(RequestMessage(self._last_message, ADMIN, PRINCIPAL, requests))

    def ask(self, *errands: Errand) -> None:
        self.post(self.events(errands))
        self.come_to_rest()

    def hear(self, nodes: Mapping[str, Heartbeat]) -> None:
        self.stand_ins.hear_again(set(nodes))
        self._inbox.heartbeats |= nodes

    def silence(self, nodes: Iterable[str]) -> None:
        nodes = list(nodes)
        self.stand_ins.silent_nodes.update(nodes)
        self._silence.heard(nodes, self._now_ms)

    def come_to_rest(self) -> None:
        """A decider runs only while those before it have nothing to do."""
        for _ in range(
            COMMITS_TO_SETTLE + 10 * len(self.state.workloads) + len(self._inbox.messages)
        ):
            if errands := self.stand_ins.take_due(self.state, self._now_ms):
                for start in range(0, len(errands), 200):
                    self.post(self.events(errands[start : start + 200]))
            if not (self._run("queues") or self._run("scheduler") or self._run("preemptor")):
                return
        raise restless()

    def next_event_ms(self) -> int | None:
        times = [*self._wake_at_ms.values(), self.stand_ins.next_due_ms(self.state)]
        if self.stand_ins.silent_nodes:
            times.append(self._silence.overdue(self.state, self._now_ms)[1])
        return min([time for time in times if time is not None], default=None)

    def step(self, until_ms: int | None = None) -> bool:
        """Go to the next moment at which something happens, if there is one before `until_ms`."""
        next_ms = self.next_event_ms()
        if next_ms is None or (until_ms is not None and next_ms >= until_ms):
            return False
        self._now_ms = max(next_ms, self._now_ms + 1)
        self.come_to_rest()
        return True

    def advance_to(self, time_ms: int) -> None:
        """What is due at `time_ms` itself is left to happen together with what is posted then."""
        while self.step(time_ms):
            pass
        self._now_ms = max(time_ms, self._now_ms)

    def _run(self, writer: Writer) -> bool:
        state, inbox, now_ms = self.state, self._inbox, self._now_ms
        has_news = writer == "queues" and self._sort_the_inbox()
        # Having decided on this very state, a live one would sleep.
        if not has_news and self._done_at.get(writer) == (state.position, now_ms):
            return False
        if self.log is None:
            state.journal.keeps_trials = True
            decision = decide(writer, state, now_ms, inbox)
            state.journal.keeps_trials = False
            commit = commit_of(writer, state, now_ms, decision)
        else:
            proposal = next_commit(writer, state, now_ms, self._log_hash, inbox)
            decision, commit = proposal.decision, proposal.commit
            if record := proposal.record:
                record.position = state.position + 1
                self.log.append(record)
                self._log_hash = extend_hash(self._log_hash, record)
                commit = decode_commit(record)
        self._wake_at_ms[writer] = decision.wake_at_ms
        self._done_at[writer] = (state.position + bool(commit), now_ms)
        if commit and not decision.is_complete:
            del self._done_at[writer]
        if commit:
            commit.position = state.position + 1
            self._fold(commit)
        return commit is not None

    def _sort_the_inbox(self) -> bool:
        """Whether anything is left in it."""
        state, inbox = self.state, self._inbox
        if inbox.messages:
            inbox.messages = [m for m in inbox.messages if m.sequence > state.last_request]
        if inbox.heartbeats:
            inbox.heartbeats = {n: b for n, b in inbox.heartbeats.items() if is_news(state, n, b)}
        if (silent := self.stand_ins.silent_nodes) or inbox.silent:
            overdue = self._silence.overdue(state, self._now_ms)[0] if silent else ()
            inbox.silent = [node for node in overdue if node in silent]
        return bool(inbox.messages or inbox.heartbeats or inbox.silent)

    def _fold(self, commit: Commit) -> None:
        fold(self.state, commit, already_tried=self.log is None)
        for observe in self.observers:
            observe(self.state, commit)

    async def send(self, events: Sequence[dict[str, Any]]) -> None:
        self.post(events)

    async def join(self, nodes: Mapping[str, Heartbeat]) -> None:
        self.hear(nodes)

    async def lose(self, nodes: Iterable[str]) -> None:
        self.silence(nodes)

    async def settle(self) -> None:
        self.come_to_rest()

    async def wait_until(self, time_ms: int) -> None:
        if time_ms > self._now_ms:
            self.come_to_rest()
            self.advance_to(time_ms)

    async def run_out(self) -> None:
        self.come_to_rest()
        while (self.state.pods or self.more_will_start()) and self.step():
            pass

    async def restart(self, down_ms: int) -> None:
        assert self.log is not None
        self.state = Cluster()
        for record in self.log:
            fold(self.state, decode_commit(record))
        self._now_ms += down_ms
        self._silence.listen_anew(self._now_ms)
