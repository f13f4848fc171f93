"""The queue manager's next commit, from the log, the requests and the heartbeats."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from ....events import limits
from ....events.bus.connection import Bus
from ....events.bus.retry import persist
from ....events.commits import Commit, encode_commit, encode_headers
from ....events.repeats import Digester
from ....events.requests import RequestMessage, read_requests
from ...runtime.deciders import Proposal, next_commit
from ...runtime.follower import Follower
from ...runtime.proposer import Proposer
from ..decide import QueuesDecision
from ..inbox import Inbox
from .backlog import Waiting
from .cursor import Cursor
from .intake import Intake
from .node_watch import NodeWatch
from .secret_store import SecretStore

LONG_TURN_S = 0.1  # of CPU
COSTLY_STEPS = 5_000
_LONGEST_REST_S = 2  # a turn may have spanned an outage


class QueuesProposer(Proposer):
    def __init__(self, bus: Bus, follower: Follower, wake: Callable[[], None]) -> None:
        super().__init__("queues", follower)
        self._intake = Intake(bus, self._cursor(), wake)
        self._nodes = NodeWatch(bus, follower.state, wake)
        self._secrets = SecretStore(bus, follower, wake)
        # Those that do not fit one commit are not read a second time for the next.
        self._in_hand: dict[Waiting, RequestMessage] = {}
        self._turn_began_s = time.monotonic()
        self._turn_began_cpu_s = time.thread_time()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for part in (self._intake, self._nodes, self._secrets):
                tasks.create_task(part.run())

    async def catch_up(self) -> None:
        """Take requests first, so as to know every fact that their senders knew."""
        giving_way: set[str] = set()
        if self._is_turn_long:
            giving_way = {each.sender for each in self._in_hand}
            await persist("reading requests", self._intake.read_to_the_end)
        self._turn_began_s, self._turn_began_cpu_s = time.monotonic(), time.thread_time()
        backlog, cursor = self._intake.backlog, self._intake.cursor
        if waiting := await persist("reading requests", partial(self._intake.next_up, giving_way)):
            self._take(waiting, await self._secrets.digester())
        else:
            self._in_hand = {}
        await (self._follower.catch_up() if self._in_hand else super().catch_up())
        if backlog is not self._intake.backlog or cursor != self._intake.cursor:
            self._in_hand = {}  # reading broke off, or a rival took some; the rest will come again

    def propose(self, now_ms: int) -> Proposal:
        if self._intake.must_rewind:
            return self._with_cursor(self._empty(now_ms), Cursor())
        messages = list(self._in_hand.values())
        inbox = Inbox(messages, self._nodes.news, self._nodes.silent, self._secrets.salt)
        proposal = next_commit("queues", self._state, now_ms, self._follower.chain.hash, inbox)
        if not proposal.commit:
            if not self._secrets.needs_commit:
                return proposal
            proposal = self._empty(now_ms)
        reached, unfinished = _decision(proposal).last_request, _decision(proposal).unfinished
        begun = next((each for each in self._in_hand if each.sequence == unfinished), None)
        taken = [message for message in self._in_hand if message.sequence <= reached]
        cursor = self._intake.backlog.cursor_after(taken, self._intake.cursor, begun)
        return self._with_cursor(proposal, cursor)

    async def prepare(self, proposal: Proposal) -> None:
        await self._secrets.store(_decision(proposal).secrets)

    def note(self, commit: Commit, own: Proposal | None) -> None:
        self._intake.move_to(self._cursor())
        self._intake.rates.charge(commit.facts, time.monotonic())
        self._nodes.note(commit)
        self._secrets.note_commit()
        if own:
            self._secrets.discard(_decision(own).spent_secrets)
            for sender, steps in _decision(own).steps.items():
                if steps >= COSTLY_STEPS:
                    self._rest(sender)

    def _rest(self, sender: str) -> None:
        """For as long as its turn took, since every other service has the same work to do."""
        now_s = time.monotonic()
        self._intake.rates.rest(sender, now_s + min(now_s - self._turn_began_s, _LONGEST_REST_S))

    def _cursor(self) -> Cursor:
        return Cursor.parse(self._state.last_request, self._state.request_cursor)

    def _take(self, waiting: list[Waiting], digester: Digester) -> None:
        read, self._in_hand = self._in_hand, {}
        requests = 0
        for each in waiting:
            message = self._in_hand[each] = read.get(each) or RequestMessage(
                each.sequence,
                each.namespace,
                each.principal,
                read_requests(each.body or b"", digester),
            )
            requests += len(message.requests)
            if requests >= limits.REQUESTS_PER_MESSAGE or self._is_turn_long:
                return

    @property
    def _is_turn_long(self) -> bool:
        return time.thread_time() - self._turn_began_cpu_s > LONG_TURN_S

    def _empty(self, now_ms: int) -> Proposal:
        commit = Commit(0, "queues", now_ms, self._state.position, [], self._follower.chain.hash)
        return Proposal(QueuesDecision(), commit, encode_commit(commit))

    @staticmethod
    def _with_cursor(proposal: Proposal, cursor: Cursor) -> Proposal:
        assert proposal.commit and proposal.record
        proposal.commit.last_request, proposal.commit.request_cursor = cursor.last, cursor.text
        format = int(proposal.record.headers["Rota-Format"])
        proposal.record.headers = encode_headers(proposal.commit, format)
        return proposal


def _decision(proposal: Proposal) -> QueuesDecision:
    assert isinstance(proposal.decision, QueuesDecision)
    return proposal.decision
