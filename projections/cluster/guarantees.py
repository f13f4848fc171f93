"""Guarantees and ceilings: each queue's figures in each flavor and resource."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from math import floor

from ...events.quantities import GPU, Amounts
from ...events.shares import Part, part_of
from .cache import Answers
from .config import Config
from .nodes import Node
from .tree import TreeQueue

NOTHING = Fraction(0)


@dataclass(slots=True, eq=False)
class Account:
    """One queue's figures in one flavor and resource."""

    queue: TreeQueue
    flavor: str
    resource: str
    parent: "Account | None"
    measured: bool
    guarantee: int
    max: int
    ceiling: int | None  # only where the queue has one of its own
    kept: int  # what it does not lend
    idle_load: int = 0  # its load while nothing runs: what its descendants keep
    reach: int = 0  # the most that it could ever hold
    path: "tuple[Account, ...]" = ()  # from itself up to root
    is_shielded: bool = False  # it, or a queue above it, keeps something


class Guarantees:
    """Accounts are worked out on first use, a flavor and resource at a time."""

    def __init__(self, config: Config, nodes: Iterable[Node]) -> None:
        self.config = config
        self.nodes = list(nodes)
        self.answers: Answers = {}
        """Cached for good: a change of the config or of a node makes new guarantees."""
        self._columns: dict[tuple[str, str], dict[TreeQueue, Account]] = {}
        self._measured: dict[tuple[TreeQueue, str], tuple[Account, ...]] = {}
        self._across: dict[tuple[TreeQueue, str], list[Account]] = {}
        self._users: dict[str, set[TreeQueue]] = {}

        self.totals: dict[str, Amounts] = {}
        for node in self.nodes:
            if node.flavor not in config.external:
                total = self.totals.setdefault(node.flavor, {})
                for resource, amount in node.capacity.items():
                    total[resource] = total.get(resource, 0) + amount
        # Flavors without GPUs come first, so that CPU work keeps off GPU nodes while it can.
        self.node_flavors = tuple(
            sorted(self.totals, key=lambda f: (self.totals[f].get(GPU, 0) > 0, f != "default", f))
        )
        for flavor in sorted(config.external):
            self.totals[flavor] = {
                resource: floor(self._quantities(flavor, resource)[config.root] or 0)
                for resource in self._named_in(flavor)
            }
        self.grand_totals: Amounts = {}
        """Over all flavors, of the resources that there is any of."""
        for total in self.totals.values():
            for resource, amount in total.items():
                if amount:
                    self.grand_totals[resource] = self.grand_totals.get(resource, 0) + amount

    def account(self, queue: TreeQueue, flavor: str, resource: str) -> Account:
        column = self._columns.get((flavor, resource))
        if column is None:
            column = self._columns[flavor, resource] = self._column(flavor, resource)
        return column[queue]

    def accounts(self, queue: TreeQueue, flavor: str) -> list[Account]:
        return [self.account(queue, flavor, name) for name in sorted(self.totals.get(flavor, ()))]

    def across(self, queue: TreeQueue, resource: str) -> list[Account]:
        """Its accounts of one resource, in every flavor that offers it."""
        found = self._across.get((queue, resource))
        if found is None:
            flavors = sorted(flavor for flavor, total in self.totals.items() if resource in total)
            found = [self.account(queue, flavor, resource) for flavor in flavors]
            self._across[queue, resource] = found
        return found

    def known(self, queue: TreeQueue) -> list[Account]:
        """Its accounts so far, which include every one that has been charged."""
        return [self._columns[key][queue] for key in sorted(self._columns)]

    def all_known(self) -> list[Account]:
        return [account for column in self._columns.values() for account in column.values()]

    def measured(self, queue: TreeQueue, flavor: str) -> tuple[Account, ...]:
        found = self._measured.get((queue, flavor))
        if found is None:
            found = tuple(account for account in self.accounts(queue, flavor) if account.measured)
            self._measured[queue, flavor] = found
        return found

    def flavors(self, queue: TreeQueue) -> list[str]:
        """Those that exist and that its subtree may use."""
        return [flavor for flavor in sorted(self.totals) if queue in self._users_of(flavor)]

    def _users_of(self, flavor: str) -> set[TreeQueue]:
        if flavor not in self._users:
            self._users[flavor] = users_of(self.config, flavor)
        return self._users[flavor]

    def _named_in(self, flavor: str) -> list[str]:
        """An external flavor's resources: those that its quota names.

        A queue's general guarantee is meant for its nodes if it has any, so it names none of them
        unless nothing else does.
        """
        specific: set[str] = set()
        general: set[str] = set()
        for queue in self.config.queues.values():
            if queue.lists(flavor, external=True):
                entries = [entry for entry in queue.manifest.flavors or () if entry.name == flavor]
                has_own = any(entry.guarantee or entry.extra for entry in entries)
                only_external = all(name in self.config.external for name in queue.flavors or ())
                figures = queue.figures(flavor)
                names = specific if has_own or only_external else general
                names.update(figures.guarantee if isinstance(figures.guarantee, dict) else ())
                names.update(figures.extra or ())
        return sorted(specific or general)

    def _quantities(self, flavor: str, resource: str) -> dict[TreeQueue, Fraction | None]:
        return asked_quantities(self.config, self._users_of(flavor), flavor, resource)

    def _column(self, flavor: str, resource: str) -> dict[TreeQueue, Account]:
        config, users = self.config, self._users_of(flavor)
        quantities = self._quantities(flavor, resource)
        total = Fraction(self.totals.get(flavor, {}).get(resource, 0))
        exact = {config.root: total}
        maxes: dict[TreeQueue | None, Fraction] = {None: total}
        column: dict[TreeQueue, Account] = {}
        for queue in config.queues.values():
            figures = queue.figures(flavor)
            parent = column[queue.parent] if queue.parent else None
            own_max = _own_max(part_of(figures.max, resource), maxes[queue.parent])
            maxes[queue] = min(maxes[queue.parent], total if own_max is None else own_max)
            guarantee = min(exact.get(queue, NOTHING), maxes[queue])

            parts = {
                child: part
                for child in queue.children
                if child in users
                and (part := _part(config, child, flavor, resource, quantities[child]))
            }
            if parts:
                exact |= _divide(guarantee, (figures.extra or {}).get(resource, 0), parts)

            ceilings = [] if own_max is None else [floor(own_max)]
            if parent is None:
                ceilings.append(floor(total))
            elif resource in (figures.borrowing_limit or ()):
                ceilings.append(floor(guarantee) + (figures.borrowing_limit or {})[resource])
            lent = (figures.lending_limit or {}).get(resource)
            column[queue] = Account(
                queue,
                flavor,
                resource,
                parent,
                measured=queue in users and _is_measured(queue, parent, quantities[queue]),
                guarantee=floor(guarantee),
                max=floor(maxes[queue]),
                ceiling=min(ceilings, default=None),
                kept=0 if lent is None or parent is None else max(0, floor(guarantee) - lent),
            )
        _add_reach(list(column.values()))
        return column


def users_of(config: Config, flavor: str) -> set[TreeQueue]:
    """The queues that may use a flavor, and their ancestors."""
    external = flavor in config.external
    listing = [queue for queue in config.queues.values() if queue.lists(flavor, external)]
    return {ancestor for queue in listing for ancestor in queue.path} | {config.root}


def stated_guarantee(
    config: Config, queue: TreeQueue, flavor: str
) -> Part | dict[str, Part] | None:
    listed = queue.lists(flavor, flavor in config.external)
    return queue.figures(flavor).guarantee if listed else None


def asked_quantities(
    config: Config, users: set[TreeQueue], flavor: str, resource: str
) -> dict[TreeQueue, Fraction | None]:
    """The quantity that each queue asks for: the one it states, else the sum of its children's."""
    quantities: dict[TreeQueue, Fraction | None] = {}
    for queue in reversed(config.queues.values()):
        part = part_of(stated_guarantee(config, queue, flavor), resource)
        if queue not in users:
            quantities[queue] = None
        elif part:
            quantities[queue] = part.value if part.kind == "quantity" else None
        else:
            below = [quantities[child] for child in queue.children]
            extra = (queue.figures(flavor).extra or {}).get(resource)
            asked = [amount for amount in (*below, extra) if amount is not None]
            quantities[queue] = Fraction(sum(asked)) if asked else None
    return quantities


def _part(
    config: Config, queue: TreeQueue, flavor: str, resource: str, quantity: Fraction | None
) -> Part | None:
    if quantity is not None:
        return Part("quantity", quantity)
    return part_of(stated_guarantee(config, queue, flavor), resource)


def _own_max(part: Part | None, parents_max: Fraction) -> Fraction | None:
    if part is None:
        return None
    return part.value if part.kind == "quantity" else parents_max * part.value / 100


def _divide(whole: Fraction, extra: int, parts: dict[TreeQueue, Part]) -> dict[TreeQueue, Fraction]:
    """Quantities come first, percentages are of what they leave, and weights divide the rest."""

    def asked(kind: str) -> Fraction:
        return sum((part.value for part in parts.values() if part.kind == kind), NOTHING)

    quantities = asked("quantity") + extra
    left = max(NOTHING, whole - quantities)
    rest = max(NOTHING, left * (1 - asked("percent") / 100))
    unit = {
        "quantity": whole / quantities if quantities > whole else Fraction(1),
        "percent": left / 100,
        "weight": rest / asked("weight") if asked("weight") else NOTHING,
    }
    return {child: part.value * unit[part.kind] for child, part in parts.items()}


def _is_measured(queue: TreeQueue, parent: Account | None, quantity: Fraction | None) -> bool:
    if parent is None:
        return True
    listed = queue.flavors is None or parent.flavor in queue.flavors
    stated = queue.figures(parent.flavor).guarantee if listed else None
    if stated is None:
        return quantity is not None
    # A bare percentage or weight can only be of something that the parent is measured on.
    return parent.resource in stated if isinstance(stated, dict) else parent.measured


def _add_reach(accounts: list[Account]) -> None:
    """Fill in what follows from lending limits. `accounts` has parents first."""
    for account in reversed(accounts):
        if account.parent:
            account.parent.idle_load += max(account.idle_load, account.kept)
    for account in accounts:
        account.reach, account.path = account.max, (account,)
        if parent := account.parent:
            account.path += parent.path
            account.is_shielded = account.kept > 0 or parent.is_shielded
            kept_by_others = parent.idle_load - max(account.idle_load, account.kept)
            account.reach = max(0, parent.reach - kept_by_others)
        if account.ceiling is not None:
            account.reach = min(account.reach, account.ceiling)
