"""How fast each principal may fill the log. Past its rate its requests wait; none is refused."""

from collections import Counter, OrderedDict
from collections.abc import Iterable

from ....events import limits
from ....events.facts import Fact, Ignored, Rejected


class Rates:
    """Each answer costs time, and a principal may spend `RATE_BURST_S` ahead of the clock."""

    def __init__(self) -> None:
        self._paid_at_s: OrderedDict[str, float] = OrderedDict()  # the longest silent first
        self._rests_until_s: dict[str, float] = {}

    def charge(self, facts: Iterable[Fact], now_s: float) -> None:
        answers = Counter(
            (fact.asker.who, isinstance(fact, (Rejected, Ignored))) for fact in facts if fact.asker
        )
        paid_at_s = self._paid_at_s
        for (who, in_vain), count in answers.items():
            per_s = limits.VAIN_REQUESTS_PER_S if in_vain else limits.REQUESTS_PER_S
            paid_at_s[who] = max(paid_at_s.pop(who, now_s), now_s) + count / per_s
            if (until_s := paid_at_s[who] - limits.RATE_BURST_S) > now_s:
                self.rest(who, until_s)
        while paid_at_s and next(iter(paid_at_s.values())) <= now_s:
            paid_at_s.popitem(last=False)

    def rest(self, who: str, until_s: float) -> None:
        self._rests_until_s[who] = max(until_s, self._rests_until_s.get(who, until_s))

    def resting(self, now_s: float) -> dict[str, float]:
        """Who must wait, and until when."""
        rests = self._rests_until_s.items()
        self._rests_until_s = {who: until_s for who, until_s in rests if until_s > now_s}
        return self._rests_until_s
