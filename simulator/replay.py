"""Replaying a recorded trace on a stage."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..events import facts
from ..events.budgets import time_held_ms
from ..events.commits import Commit
from ..events.errors import Refused
from ..events.heartbeats import Heartbeat
from ..events.manifests import DEFAULT, ROOT, AnyManifest, Queue, Settings, identity
from ..events.times import format_duration, parse_duration
from ..events.windows import Window
from ..formats.traces import Row, Trace
from ..projections.cluster.state import Cluster
from ..projections.cluster.tree import PATIENCE_MS, RESERVE_AFTER_MS
from .results import Results
from .stage import Stage
from .stand_ins import Behaviour, Errand
from .virtual import START_MS
from .window_times import moved

ROWS_PER_MESSAGE = 500
_TIMES = {"halfLife", "reserveAfter", "minRuntime", "after", "gracePeriod", "per", "patience"}
_WITH_TIMES = {"timeLimit", "preemption", "preemptionRate", "perUser"}
_PERIODS = {"day": "1d", "week": "7d", "month": "30d"}  # no calendar runs faster


class Replay:
    """Every time of the trace and of the config is divided by `speed`, but for `nodeTimeout`.

    To a window, the first row is submitted at `START_MS`, whatever the stage's clock shows.
    """

    def __init__(self, stage: Stage, trace: Trace, speed: float = 1) -> None:
        self._stage, self._trace, self._speed = stage, trace, speed
        self.results = Results()
        self.rejections: list[facts.Rejected] = []
        stage.observers += [self.results.observe, self._note_rejections]

    def _note_rejections(self, state: Cluster, commit: Commit) -> None:
        if commit.writer == "queues":
            self.rejections += [fact for fact in commit.facts if isinstance(fact, facts.Rejected)]

    async def run(
        self, config: Sequence[AnyManifest] = (), at_once: bool = False
    ) -> dict[str, Any]:
        stage, trace = self._stage, self._trace
        rows = [replace(row, submit_ms=0) for row in trace.rows] if at_once else trace.rows
        await self._set_up([each for each in config if not isinstance(each, Window)])
        await self._apply(self._windows(config, rows))
        start_ms = stage.now_ms - (int(rows[0].submit_ms / self._speed) if rows else 0)
        due_ms = [start_ms + int(row.submit_ms / self._speed) for row in rows]
        sent = 0
        while sent < len(rows):
            await stage.wait_until(due_ms[sent])
            first, last = sent, min(len(rows), sent + ROWS_PER_MESSAGE)
            now_ms = max(stage.now_ms, due_ms[first])
            while sent < last and due_ms[sent] <= now_ms:
                sent += 1
            await stage.send(stage.events(map(self._submit, rows[first:sent])))
        await stage.run_out()
        summary = self.results.summary(stage.state, stage.now_ms, self._speed)
        return summary | {"skipped": trace.skipped + len(self.rejections)}

    async def _set_up(self, config: Sequence[AnyManifest]) -> None:
        stage = self._stage
        stated = [each.wire() for each in config] if self._speed == 1 else _with_defaults(config)
        await self._apply(stated if self._speed == 1 else list(map(self._sped_up, stated)))
        await stage.join(
            {
                node.name: Heartbeat.parse(
                    {"resources": node.resources, "flavor": node.flavor or DEFAULT}
                )
                for node in self._trace.nodes
            }
        )
        await stage.settle()

    async def _apply(self, manifests: list[dict[str, Any]]) -> None:
        stage = self._stage
        if manifests:
            await stage.send(stage.events([Errand("config.apply", {"manifests": manifests})]))
            await stage.settle()
        for rejection in self.rejections:
            raise Refused(rejection.reason, rejection.message)

    def _windows(self, config: Sequence[AnyManifest], rows: Sequence[Row]) -> list[dict[str, Any]]:
        windows, now_ms = [each for each in config if isinstance(each, Window)], self._stage.now_ms
        can_move = windows and rows and all(window.start for window in windows)  # else refused
        if not can_move or (now_ms, self._speed) == (START_MS, 1):
            return [window.wire() for window in windows]
        until_ms = START_MS + max(row.submit_ms + row.run_ms for row in rows) - rows[0].submit_ms
        return [
            span
            for window in windows
            for span in moved(window, START_MS, until_ms, now_ms, self._speed)
        ]

    def _scaled_ms(self, duration_ms: int) -> int:
        return max(1, round(duration_ms / self._speed)) if duration_ms else 0

    def _sped_up(self, keys: dict[str, Any], all_are_times: bool = False) -> dict[str, Any]:
        scaled = dict(keys)
        for key, value in keys.items():
            if key == "budget" and value:
                scaled[key] = self._budget_sped_up(value)
            elif key in _WITH_TIMES and value:
                scaled[key] = self._sped_up(value, all_are_times=key == "timeLimit")
            elif (all_are_times or key in _TIMES) and value not in (None, "never"):
                scaled[key] = format_duration(self._scaled_ms(parse_duration(value)))
        return scaled

    def _budget_sped_up(self, budget: dict[str, Any]) -> dict[str, Any]:
        amounts = {
            resource: f"{self._scaled_ms(time_held_ms(amount)) / 1000:.3f}s"
            for resource, amount in budget["resources"].items()
        }
        per = _PERIODS.get(budget["per"], budget["per"])
        return self._sped_up(budget | {"resources": amounts, "per": per})

    def _submit(self, row: Row) -> Errand:
        config = self._stage.state.config
        queue = next((name for name in row.groups if config.resolve(DEFAULT, name)), DEFAULT)
        pod_set: dict[str, object] = {"count": row.count, "resources": row.resources}
        if row.flavors:
            pod_set["flavors"] = list(row.flavors)
        workload = {"name": row.name, "queue": queue, "owner": row.user, "podSets": [pod_set]}
        if row.time_limit_ms:
            workload["timeLimit"] = format_duration(self._scaled_ms(row.time_limit_ms))
        return Errand("workload.submit", workload, Behaviour(self._scaled_ms(row.run_ms)))


def _with_defaults(config: Sequence[AnyManifest]) -> list[dict[str, Any]]:
    """With the times that hold where none is stated, so that they are sped up too."""
    root, settings = Queue(kind="Queue", name=ROOT), Settings(kind="Settings")
    defaults = {
        identity(root): {"reserveAfter": RESERVE_AFTER_MS, "patience": PATIENCE_MS},
        identity(settings): {"gracePeriod": settings.grace_period_ms},
    }
    given = set(map(identity, config))
    manifests = []
    for manifest in (*config, *(each for each in (root, settings) if identity(each) not in given)):
        keys = manifest.wire()
        for key, default_ms in defaults.get(identity(manifest), {}).items():
            keys[key] = keys.get(key) or format_duration(default_ms)
        manifests.append(keys)
    return manifests
