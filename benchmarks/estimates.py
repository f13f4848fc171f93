"""How far `explain`'s start estimates are off, by time limits and by learnt run times.

A public trace is replayed under the default config. Some of the jobs that cannot start at once get
both estimates as they arrive, and are compared with their real starts.
"""

from collections.abc import AsyncIterator
from dataclasses import replace
from math import inf
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from rota.events.commits import Commit
from rota.events.facts import Admitted
from rota.formats.traces import read_trace
from rota.projections.cluster.state import Cluster
from rota.services.foresight.estimate import estimate
from rota.services.foresight.run_times import likely_start_ms
from rota.simulator.replay import Replay
from rota.simulator.virtual import VirtualCluster

from .figures import Figure, require

TRACES = Path(__file__).parents[2] / "shared/data/traces"
# With one in how many of the jobs that wait is asked about. At LLNL, few wait.
_LOGS = {"KTH": ("KTH-SP2-1996-2.1-cln.swf.gz", 10), "LLNL": ("LLNL-Atlas-2006-2.1-cln.swf.gz", 1)}
_MINUTE_MS = 60_000


class _Sample(NamedTuple):
    asked_ms: int
    by_limits_ms: int | None
    learnt_ms: int | None


class _Asking(VirtualCluster):
    def __init__(self, one_in: int) -> None:
        super().__init__(keep_log=False)
        self._one_in = one_in
        self.samples: dict[int, _Sample] = {}
        self.admitted_ms: dict[int, int] = {}
        self._last_id = self._waiting = 0
        self.observers.append(self._note_admissions)

    def _note_admissions(self, state: Cluster, commit: Commit) -> None:
        for fact in commit.facts:
            if isinstance(fact, Admitted):
                self.admitted_ms.setdefault(fact.id, commit.time_ms)

    def come_to_rest(self) -> None:
        super().come_to_rest()
        state, now_ms = self.state, self.now_ms
        for id in range(self._last_id + 1, state.last_ids.workload + 1):
            if id not in self.admitted_ms and (workload := state.workloads.get(id)):
                self._waiting += 1
                if self._waiting % self._one_in == 0:
                    by_limits_ms = estimate(state, now_ms, workload, None, inf).start_ms
                    learnt_ms = likely_start_ms(state, now_ms, workload, inf)
                    self.samples[id] = _Sample(now_ms, by_limits_ms, learnt_ms)
        self._last_id = state.last_ids.workload


async def measure(quick: bool) -> AsyncIterator[Figure]:
    for name, (file, one_in) in _LOGS.items():
        if not (TRACES / file).exists():
            yield Figure(
                f"{name}: error of a start", None, "minutes", note=f"needs {TRACES / file}"
            )
            continue
        trace, cluster = read_trace(TRACES / file), _Asking(one_in)
        await Replay(cluster, replace(trace, rows=trace.rows[-500:]) if quick else trace).run()
        require("jobs that never started", cluster.samples.keys() - cluster.admitted_ms, set())
        for figure in _errors(name, cluster):
            yield figure


def _errors(name: str, cluster: _Asking) -> list[Figure]:
    """Over the jobs that got both estimates, so that the two can be compared."""
    samples, real_ms = cluster.samples, cluster.admitted_ms
    both = {id: each for id, each in samples.items() if each.by_limits_ms and each.learnt_ms}
    if not both:
        return [Figure(f"{name}: error of a start", None, "minutes", note="no job had to wait")]
    waits = [(real_ms[id] - each.asked_ms) / _MINUTE_MS for id, each in both.items()]
    note = f"{len(both)} of {len(samples)} samples have both estimates; mean {fmean(waits):,.0f}"
    figures = [Figure(f"{name}: median real wait", median(waits), "minutes", note=note)]
    for how, key in (("by time limits", "by_limits_ms"), ("by learnt run times", "learnt_ms")):
        late = [(real_ms[id] - getattr(each, key)) / _MINUTE_MS for id, each in both.items()]
        given = sum(getattr(each, key) is not None for each in samples.values())
        note = (
            f"mean {fmean(map(abs, late)):,.0f}; {fmean(each > 0 for each in late):.0%} started "
            f"later than estimated; {given / len(samples):.0%} got an estimate"
        )
        error = median(map(abs, late))
        figures.append(Figure(f"{name}: median error {how}", error, "minutes", note=note))
    return figures
