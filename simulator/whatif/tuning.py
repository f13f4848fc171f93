"""The search for the tweaks that would have cut waits most, and the report of it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from statistics import fmean
from typing import NamedTuple

from ...events.commits import Commit
from ...events.facts import Ended, Requeued
from ...events.models import wire_name
from ...events.queries import Document
from ...events.times import format_instant
from ...projections.cluster.state import Cluster
from ..results import wait_figures
from .recording import Recording
from .tweaks import Tweak, in_force, tweaked, tweaks_for, with_policy_of, written

Advancing = AbstractContextManager[Callable[[int], object]]
Progress = Callable[[str], Advancing]
"""From a trial's name to what is told, as it goes, how many arrivals have been played."""

# One job that starts a little sooner reorders many others, so a smaller change is chance.
LEAST_CHANGE = 0.05
LEAST_CHANGE_S = 1
LOSERS_LISTED = 20


class _Wait(NamedTuple):
    seconds: float
    subject: str
    user: str
    queue: str


class _Trial(NamedTuple):
    tweaks: tuple[Tweak, ...]
    waits: dict[int, _Wait]
    figures: Document

    @property
    def mean_s(self) -> float:
        return float(self.figures["meanWaitSeconds"])

    def beats(self, other: "_Trial") -> bool:
        """Killing jobs shortens the queue too, but is no advice."""
        spares = self.figures["killed"] <= other.figures["killed"]
        return spares and _is_shorter(self.mean_s, other.mean_s)


def _is_shorter(one_s: float, other_s: float) -> bool:
    return other_s - one_s >= max(LEAST_CHANGE_S, LEAST_CHANGE * other_s)


class _Victims:
    """An observer of what preemption costs, and of whose each workload was."""

    def __init__(self) -> None:
        self.lost_ms: Counter[int] = Counter()
        self.killed = 0
        self._owners: dict[int, tuple[str, str]] = {}
        self._state = Cluster()

    def observe(self, state: Cluster, commit: Commit) -> None:
        self._state = state
        for fact in commit.facts:
            if isinstance(fact, Ended) and (ended := state.ended.get(fact.id)):
                self._owners[fact.id] = ended.subject, ended.owner
                self.killed += fact.reason == "Preempted"
            elif isinstance(fact, Requeued) and fact.cause == "Preempted":
                workload = state.workloads.get(fact.id)
                if workload and workload.admitted_ms:
                    self.lost_ms[fact.id] += commit.time_ms - workload.admitted_ms

    def wait_of(self, id: int, queue: str, pending_ms: int) -> _Wait:
        """An attempt that was preempted counts as waiting, or eviction would seem to be free."""
        live = self._state.workloads.get(id)
        subject, owner = (live.subject, live.spec.owner) if live else self._owners.get(id, ("", ""))
        user = f"{subject.partition('/')[0]}/{owner}"
        return _Wait((pending_ms + self.lost_ms[id]) / 1000, subject, user, queue)


def tune(recording: Recording, progress: Progress) -> Document:
    """Each tweak is tried alone. Then the winner is tried with the best of each other key."""
    (since_ms, until_ms), config, tried = recording.period_ms, recording.config, []

    def attempt(*tweaks: Tweak) -> _Trial:
        trial = _replay(recording, tweaks, progress)
        tried.append(trial.figures)
        return trial

    today = best = attempt()
    waited_in = {wait.queue for wait in today.waits.values() if wait.seconds >= LEAST_CHANGE_S}
    left = list(tweaks_for(config, waited_in)) if today.mean_s >= LEAST_CHANGE_S else []
    while left:
        base, means_s = best, {}
        for tweak in left:
            trial = attempt(*base.tweaks, tweak)
            means_s[tweak] = trial.mean_s
            if trial.beats(base) and trial.mean_s < best.mean_s:
                best = trial
        if best is base:
            break
        best_of = {tweak.field: tweak for tweak in sorted(left, key=means_s.__getitem__)[::-1]}
        left = [tweak for field, tweak in best_of.items() if field != best.tweaks[-1].field]
    return {
        "since": format_instant(since_ms),
        "until": format_instant(until_ms),
        "workloads": len(today.waits),
        "unknownRunTimes": today.figures["unknownRunTimes"],
        "trials": tried,
        "advice": None if best is today else _advice(recording, today, best),
    }


def _replay(recording: Recording, tweaks: Sequence[Tweak], progress: Progress) -> _Trial:
    policy, victims = recording.config.applied(tweaked(recording.config, tweaks)), _Victims()
    with progress(", ".join(map(str, tweaks)) or "today's policy") as advance:
        replay = recording.replay_under(partial(with_policy_of, policy), advance, [victims.observe])
    tallies = replay.replayed.queues
    waits = {
        id: victims.wait_of(id, queue, pending_ms)
        for queue, tally in tallies.items()
        for id, pending_ms in tally.waited_ms.items()
    }
    seconds = [wait.seconds for wait in waits.values()]
    figures = {
        "changes": list(map(str, tweaks)),
        **wait_figures(seconds),
        "maxWaitSeconds": max(seconds, default=0),
        "preemptions": sum(tally.preemptions for tally in tallies.values()),
        "killed": victims.killed,
        "unknownRunTimes": replay.guessed,
    }
    return _Trial(tuple(tweaks), waits, figures)


def _advice(recording: Recording, today: _Trial, best: _Trial) -> Document:
    config = recording.config
    pairs = [(wait, best.waits[id]) for id, wait in today.waits.items() if id in best.waits]
    longer = [pair for pair in pairs if _is_shorter(pair[0].seconds, pair[1].seconds)]
    worst = sorted(longer, key=lambda pair: pair[0].seconds - pair[1].seconds)[:1]
    losers = sorted(_losers(pairs), key=lambda each: each["fromSeconds"] - each["toSeconds"])
    return {
        **best.figures,
        "diff": [
            {
                "queue": name,
                "key": wire_name(tweak.field),
                "from": written(in_force(config.queues[name], tweak.field)),
                "to": written(tweak.value),
            }
            for tweak in best.tweaks
            for name in tweak.queues
        ],
        "manifests": [manifest.wire() for manifest in tweaked(config, best.tweaks)],
        "waitLess": sum(_is_shorter(after.seconds, before.seconds) for before, after in pairs),
        "waitLonger": len(longer),
        "hardestHit": _loser("workload", worst[0][0].subject, worst) if worst else None,
        "losers": losers[:LOSERS_LISTED],
        "moreLosers": len(losers[LOSERS_LISTED:]),
    }


def _losers(pairs: list[tuple[_Wait, _Wait]]) -> Iterator[Document]:
    groups: dict[tuple[str, str], list[tuple[_Wait, _Wait]]] = defaultdict(list)
    for pair in pairs:
        groups["queue", pair[0].queue].append(pair)
        groups["user", pair[0].user].append(pair)
    for (kind, name), group in groups.items():
        loser = _loser(kind, name, group)
        if _is_shorter(loser["fromSeconds"], loser["toSeconds"]):
            yield loser


def _loser(kind: str, name: str, pairs: list[tuple[_Wait, _Wait]]) -> Document:
    return {
        "kind": kind,
        "name": name,
        "workloads": len(pairs),
        "fromSeconds": fmean(before.seconds for before, _ in pairs),
        "toSeconds": fmean(after.seconds for _, after in pairs),
    }
