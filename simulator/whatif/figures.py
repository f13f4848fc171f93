"""A comparison as one document: waits, utilization and preemptions, for each queue and for all."""

from collections.abc import Sequence
from typing import Any

from ...events.manifests import identity
from ...events.quantities import WHOLE
from ...events.times import format_instant
from ..results import RESOURCES, wait_figures
from ..timeline import Tally, Timeline
from .recording import Comparison

REFUSALS_LISTED = 100


def summarize(comparison: Comparison) -> dict[str, Any]:
    recorded, replayed = comparison.recorded, comparison.replayed
    queues = sorted(recorded.queues.keys() | replayed.queues.keys())

    def side(timeline: Timeline) -> dict[str, Any]:
        each = {queue: _figures(timeline, [queue]) for queue in queues}
        return _figures(timeline, queues) | {"queues": each}

    return {
        "since": format_instant(recorded.start_ms),
        "until": format_instant(recorded.end_ms),
        "changed": [" ".join(identity(manifest)).strip() for manifest in comparison.changed],
        "recorded": side(recorded),
        "whatif": side(replayed),
        "refused": len(comparison.refused),
        "refusals": [
            {"name": name, "message": message}
            for name, message in comparison.refused[:REFUSALS_LISTED]
        ],
        "unknownRunTimes": comparison.guessed,
    }


def _figures(timeline: Timeline, queues: Sequence[str]) -> dict[str, Any]:
    tallies = [timeline.queues.get(queue) or Tally() for queue in queues]
    waits = [wait_ms / 1000 for tally in tallies for wait_ms in tally.waited_ms.values()]
    held = {r: sum(timeline.area(r, queue) for queue in queues) for r in RESOURCES}
    return {
        "queued": len(waits),
        "ended": sum(tally.ended for tally in tallies),
        "preemptions": sum(tally.preemptions for tally in tallies),
        "resourceSeconds": {r: held[r] / (1000 * WHOLE) for r in RESOURCES},
        "utilization": {r: held[r] / max(1, timeline.area(r, None)) for r in RESOURCES},
        **wait_figures(waits),
    }
