"""Usage as the orders see it: as it is, or under `halfLife` as it has been."""

from dataclasses import dataclass

from ....projections.cluster.guarantees import Account
from ....projections.cluster.ledger import Ledger
from ....projections.cluster.past_usage import PastUsage
from ....projections.cluster.tree import TreeQueue


@dataclass(slots=True)
class Usage:
    ledger: Ledger
    past: PastUsage | None = None  # None: as it is, whatever the `halfLife`
    now_ms: int = 0

    def of(self, account: Account) -> float:
        used, parent = self.ledger.used[account], account.queue.parent
        if self.past and parent and (half_life_ms := parent.manifest.half_life_ms):
            key = (account.queue.name, account.flavor, account.resource)
            return max(0.0, used + self.past.lag(key, half_life_ms, self.now_ms))
        return used

    def of_user(self, leaf: TreeQueue, user: str, resource: str) -> float:
        held = self.ledger.held_by_user(leaf, user, resource)
        if self.past and (half_life_ms := leaf.manifest.half_life_ms):
            return max(
                0.0, held + self.past.lag((leaf.name, user, resource), half_life_ms, self.now_ms)
            )
        return held

    def present(self) -> "Usage":
        return Usage(self.ledger)
