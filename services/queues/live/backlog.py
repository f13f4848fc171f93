"""The messages of requests that wait, and the order in which they are taken.

That is the order of their arrival, until a commit serves a principal and leaves it with more. Then
it is set aside in a lane of its own. Every other commit is for one such lane, in turn, so a flood
delays everyone else by one commit. A namespace that floods under many names is set aside whole.
"""

import re
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import merge
from itertools import takewhile
from operator import attrgetter

from ....events.bus.jetstream import Stored
from ....events.subjects import ASKING_NAMESPACE, PRINCIPAL, principal_name
from .cursor import Cursor, namespace_of

TURN_BYTES = 2**20
_MESSAGE_COST_BYTES = 1_000  # so that a turn has no more messages than a commit could answer
_LANES_ASIDE = 100  # each lengthens a commit's header
_PRINCIPALS_ASIDE = 8  # of one namespace
_SIZE = re.compile("[0-9]{1,9}")
_BY_SEQUENCE = attrgetter("sequence")


@dataclass(slots=True, eq=False)
class Waiting:
    sequence: int
    time_ms: int
    namespace: str
    principal: str
    sender: str  # `namespace/principal`, with `?` for what is no name, to keep it out of the cursor
    size_bytes: int
    body: bytes | None


class Backlog:
    def __init__(self) -> None:
        self.served: set[str] = set()
        """The senders whose messages were found taken. Whoever purges them empties it."""
        self.size_bytes = 0
        self._waiting: dict[str, deque[Waiting]] = {}  # by sender
        self._read = 0
        self._aside: list[str] = []  # the longest unserved first
        self._turn_was_aside = False
        self._read_at_turn = 0

    def add(self, stored: Stored, cursor: Cursor, *, has_body: bool = True) -> None:
        self._read = stored.sequence
        namespace, token = stored.subject.split(".")[-2:]
        principal = principal_name(namespace, token)
        group = namespace if ASKING_NAMESPACE.fullmatch(namespace) else "?"
        sender = f"{group}/{principal if PRINCIPAL.fullmatch(principal) else '?'}"
        if cursor.covers(sender, stored.sequence):
            self.served.add(sender)
            return
        body = stored.body if has_body else None
        size = str(len(stored.body)) if has_body else stored.headers.get("Nats-Msg-Size", "")
        size_bytes = (int(size) if _SIZE.fullmatch(size) else TURN_BYTES) + _MESSAGE_COST_BYTES
        self.size_bytes += size_bytes
        self._waiting.setdefault(sender, deque()).append(
            Waiting(stored.sequence, stored.time_ms, namespace, principal, sender, size_bytes, body)
        )

    def drop(self, cursor: Cursor) -> None:
        """Forget what has been taken, by this queue manager or by its rival."""
        for sender, messages in list(self._waiting.items()):
            while messages and cursor.covers(sender, messages[0].sequence):
                self.size_bytes -= messages.popleft().size_bytes
                self.served.add(sender)
            if not messages:
                del self._waiting[sender]

    def next_up(self, cursor: Cursor, resting: Iterable[str] = ()) -> list[Waiting]:
        """The next turn's messages, by sequence. Senders that are `resting` get none."""
        self._read_at_turn = self._read
        newly_aside = [lane for lane in cursor.aside if lane not in self._aside]
        self._aside = [lane for lane in self._aside if lane in cursor.aside] + newly_aside
        self._turn_was_aside |= bool(newly_aside)  # the commit that set it aside was its turn
        resting = self._waiting.keys() & resting
        for sender in sorted(resting):
            if _has_room(self._aside, sender):
                self._aside.append(sender)

        lanes: dict[str | None, list[deque[Waiting]]] = {}
        aside = set(self._aside)
        for sender, messages in self._waiting.items():
            lane = _lane_of(sender, aside)
            lanes.setdefault(lane if lane in aside else None, []).append(messages)
        in_order = _first_bytes(merge(*lanes.get(None, ()), key=_BY_SEQUENCE))
        if not (in_order and self._turn_was_aside):
            # Only a lane that is aside has a mark, so no other may be passed.
            limit = in_order[0].sequence if in_order else self._read
            for lane in self._aside:
                waiting = merge(*lanes.get(lane, ()), key=_BY_SEQUENCE)
                turn = _first_bytes(takewhile(lambda each: each.sequence <= limit, waiting))
                if turn and lane not in resting:
                    self._aside.remove(lane)
                    self._aside.append(lane)
                    self._turn_was_aside = True
                    return turn
        self._turn_was_aside = False
        return in_order

    def cursor_after(
        self, taken: list[Waiting], cursor: Cursor, begun: Waiting | None = None
    ) -> Cursor:
        """Where the cursor will stand once the first messages of `next_up` have been taken.

        `begun` is one more that was served, but is not done with.
        """
        if not (taken or begun):
            return cursor
        newest = (taken[-1].sequence, taken[-1].time_ms) if taken else (0, 0)
        reach = max(cursor.reach, newest[0])
        counts = Counter(message.sender for message in taken)
        first_left = {
            sender: messages[counts[sender]].sequence
            for sender, messages in self._waiting.items()
            if counts[sender] < len(messages)
        }
        left_over = {sender for sender, first in first_left.items() if first <= self._read_at_turn}
        served = [begun.sender] if begun else list(counts)
        aside = {*self._aside, *self._to_set_aside(served, left_over)}

        # A lane's mark may be anywhere from its last message taken to just before its first left.
        lowest = {_lane_of(each.sender, aside): each.sequence for each in taken}
        highest: dict[str, int] = {}
        for sender, first in first_left.items():
            lane = _lane_of(sender, aside)
            highest[lane] = min(highest.get(lane, reach), first - 1)
        crowded = {_lane_of(sender, aside) for sender in left_over}
        marks: dict[str, int] = {}
        for lane in sorted(aside):  # a namespace before its principals
            low = max(cursor.mark(lane), lowest.get(lane, 0))
            high = highest.get(lane, min(reach, max(low, self._read)))
            if lane in crowded or not low <= marks.get(namespace_of(lane), reach) <= high:
                marks[lane] = high

        last = min([reach, *marks.values()])
        latest = max(newest, (cursor.latest, cursor.latest_time_ms))
        ahead = {namespace: mark for namespace, mark in cursor.ahead.items() if mark > last}
        return Cursor(last, reach, marks, *latest, ahead)

    def _to_set_aside(self, served: Iterable[str], left_over: set[str]) -> list[str]:
        """One lane at most: the busiest sender that was served and has more, else a namespace."""
        shared = {sender for sender in served if sender not in self._aside}
        crowded = {namespace_of(sender) for sender in left_over if sender not in self._aside}
        busiest = sorted(shared & left_over, key=lambda each: (-len(self._waiting[each]), each))
        lanes = busiest + sorted(crowded.intersection(map(namespace_of, shared)))
        return [lane for lane in lanes if _has_room(self._aside, lane)][:1]


def _lane_of(sender: str, aside: set[str]) -> str:
    return sender if sender in aside else namespace_of(sender)


def _has_room(aside: list[str], lane: str) -> bool:
    if lane in aside or len(aside) >= _LANES_ASIDE:
        return False
    fellows = sum(other.startswith(f"{namespace_of(lane)}/") for other in aside)
    return "/" not in lane or fellows < _PRINCIPALS_ASIDE


def _first_bytes(messages: Iterable[Waiting]) -> list[Waiting]:
    first, room_bytes = [], TURN_BYTES
    for message in messages:
        first.append(message)
        if (room_bytes := room_bytes - message.size_bytes) <= 0:
            break
    return first
