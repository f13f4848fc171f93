"""Whether a plan holds: every victim is allowed, the claimant then fits, and none can be spared.

The same judgement ends the search for a plan and is repeated just before anyone is evicted.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ....events.facts import Placement, Rule
from ....events.quantities import GPU
from ....projections.cluster.ledger import Ledger
from ....projections.cluster.workloads import Pod
from ..fit import fit, fit_at
from ..forecast import Forecast
from ..packing import Pattern
from ..quota import shortages
from .case import Lacks, Victim
from .rules import RESTS_ON_BEING_WITHIN, RULES, rule_allowing, rules_for
from .victims import Claim, as_it_stands, goes_anyway


class Eviction(NamedTuple):
    victim: Victim
    rule: Rule
    grounds: str


class Plan(NamedTuple):
    places: list[Placement]
    evictions: list[Eviction]

    @property
    def pods(self) -> list[Pod]:
        return [pod for eviction in self.evictions for pod in eviction.victim.pods]


def quota_lacks(claim: Claim, ledger: Ledger) -> Lacks:
    accounts = (shortage.account for shortage in shortages(ledger, claim.demand))
    return frozenset((account.flavor, account.resource) for account in accounts)


def _lacks(claim: Claim, ledger: Ledger, places: Sequence[Placement]) -> Lacks:
    lacks, trial = set(quota_lacks(claim, ledger)), ledger.fork()
    for pod in places:
        if pod.node and (room := trial.room(pod.node)):
            on_node = tuple(item for item in pod.resources.items() if item[0] not in pod.off_node)
            lacking = Pattern.of(ledger, on_node, pod.exclusive).lacking(room)
            trial.occupy(pod)
            if any(left < 0 for left in room.less(pod).devices):
                lacking.append(GPU)
            lacks |= {(room.node.flavor, name) for name in lacking if name in pod.resources}
    return frozenset(lacks)


def justify(
    claim: Claim, before: Forecast, victims: Sequence[Victim], places: Sequence[Placement]
) -> list[Eviction] | None:
    """The rule for each victim, checked before each eviction. Its own leaf's go first."""
    lacks, forecast = _lacks(claim, before.ledger, places), before.fork()
    evictions = []
    for listed in sorted(victims, key=lambda victim: victim.leaf is not claim.ask.line.leaf):
        victim = as_it_stands(listed, forecast)
        case = claim.case(forecast.ledger, lacks, listed.leaf)
        rule = victim and rule_allowing(case, rules_for(case), victim, second_pass=True)
        if not (victim and rule):
            return None
        evictions.append(Eviction(victim, rule, RULES[rule].grounds(case, victim)))
        forecast.remove(victim.pods)
    return evictions


def conclude(
    claim: Claim, before: Forecast, victims: list[Victim], places: Sequence[Placement]
) -> Plan | None:
    """Give back, last taken first, each victim that the claimant fits without."""
    forecast = before.fork()
    for victim in victims:
        forecast.remove(victim.pods)
    room = fit_at([forecast.ledger], claim.ask.terms, places)
    if room is None:
        return None
    count = None
    while count != len(victims):  # once more after any change, since placing is greedy
        count = len(victims)
        for victim in victims[::-1]:
            if goes_anyway(victim, victims):
                continue
            rest = [other for other in victims if other is not victim]
            forecast.restore(victim.pods)
            ledgers, terms = [forecast.ledger], claim.ask.terms
            without = fit_at(ledgers, terms, room.places) or fit(ledgers, terms)
            if without and not (
                victim.leaf is claim.ask.line.leaf
                and _keeps_it_within(claim, before, victims, rest, room.places)
            ):
                victims, room = rest, without
            else:
                forecast.remove(victim.pods)
    evictions = justify(claim, before, victims, room.places)
    return None if evictions is None else Plan(room.places, evictions)


def _keeps_it_within(
    claim: Claim,
    before: Forecast,
    victims: list[Victim],
    rest: list[Victim],
    places: Sequence[Placement],
) -> bool:
    """Whether the claim on other queues rests on the one own victim that `rest` lacks."""
    if all(victim.leaf is claim.ask.line.leaf for victim in rest):
        return False
    evictions = justify(claim, before, victims, places) or []
    claims_within = any(eviction.rule in RESTS_ON_BEING_WITHIN for eviction in evictions)
    return claims_within and justify(claim, before, rest, places) is None
