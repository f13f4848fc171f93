"""How each workload's checks were answered, as far as the log shows."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ...events import facts
from ...events.commits import Commit
from .runs import Moment


class Reply(NamedTuple):
    verdict: facts.Verdict
    after_ms: int = 0  # from the allotment
    pause_ms: int = 0  # of a retry
    seen: Moment = Moment(0)


_SILENCE = Reply("pending")


class Replies:
    """Give it every commit, from the first."""

    def __init__(self) -> None:
        self._of: dict[tuple[int, str], list[Reply]] = defaultdict(list)  # by workload and check
        self._allotted_ms: dict[int, int] = {}

    def observe(self, commit: Commit) -> None:
        now_ms, replies = commit.time_ms, []
        for fact in commit.facts:
            if isinstance(fact, facts.Allotted):
                self._allotted_ms[fact.id] = now_ms
                for check in fact.checks:
                    self._of.setdefault((fact.id, check), [])
            elif isinstance(fact, facts.Checked) and fact.answer != "pending":
                replies = self._of[fact.id, fact.check]
                after_ms, seen = (
                    now_ms - self._allotted_ms[fact.id],
                    Moment(now_ms, commit.position),
                )
                replies.append(Reply("pending" if fact.silent else fact.answer, after_ms, 0, seen))
            elif isinstance(fact, facts.Unallotted) and fact.cause == "Checks":
                pause_ms = max(0, (fact.backoff_until_ms or now_ms) - now_ms)
                replies[-1] = replies[-1]._replace(pause_ms=pause_ms)

    def given_before(self, time_ms: int) -> Counter[tuple[int, str]]:
        return Counter(
            {key: sum(r.seen.time_ms < time_ms for r in each) for key, each in self._of.items()}
        )

    def next(self, id: int, check: str, earlier: int) -> Reply:
        """After so many. A check that was never asked is ready at once; `pending` is silence."""
        replies = self._of.get((id, check))
        if replies is None:
            return Reply("ready")
        if earlier < len(replies):
            return replies[earlier]
        return replies[-1] if replies and replies[-1].verdict == "ready" else _SILENCE
