"""What was held, and what was used: each pod counts from its admission to its release."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

from pydantic_core import from_json

from ...events.used import Used, combined
from .database import Database, Row

Grouping = Literal["queue", "namespace", "user", "account"]
NO_ACCOUNT = "(none)"


async def sum_usage(
    database: Database,
    position: int,
    live: Iterable[Row],
    *,
    by: Grouping,
    namespace: str | None,
    since_ms: int,
    until_ms: int,
) -> tuple[dict[str, Counter[str]], dict[str, Used]]:
    """By group: base units times milliseconds of each resource, and what ended pods used.

    `live` are the pods at `position`. A pod's use is spread evenly over its life.
    """
    within_ms = "(min(to_ms, :until) - max(from_ms, :since))"
    part = f"{within_ms} / (to_ms - from_ms)"
    # SQLite adds up time and Python multiplies: a byte-millisecond total outgrows 64 bits.
    spans = await database.select(
        f"SELECT namespace, owner, queue, resources, account, sum(pods * {within_ms}),"
        f" sum(cpu_seconds * {part}), sum(gpu_seconds * {part}), max(peak_memory) FROM holdings"
        " WHERE position <= :position AND min(to_ms, :until) > max(from_ms, :since)"
        " AND (:namespace IS NULL OR namespace = :namespace) GROUP BY 1, 2, 3, 4, 5",
        {"position": position, "namespace": namespace, "since": since_ms, "until": until_ms},
    )
    for *holder, from_ms, account in live:
        if namespace in (None, holder[0]) and until_ms > max(from_ms, since_ms):
            spans.append((*holder, account, until_ms - max(from_ms, since_ms), None, None, None))
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    uses: dict[str, Used] = {}
    for its_namespace, owner, queue, resources, account, duration_ms, cpu_s, gpu_s, peak in spans:
        names = {"queue": queue, "namespace": its_namespace, "user": f"{its_namespace}/{owner}"}
        names["account"] = account or NO_ACCOUNT
        for resource, amount in from_json(resources).items():
            totals[names[by]][resource] += amount * duration_ms
        if cpu_s is not None:
            used = Used(cpuSeconds=round(cpu_s, 3), peakMemory=peak)
            if gpu_s is not None:
                used["gpuSeconds"] = round(gpu_s, 3)
            uses[names[by]] = combined(uses.get(names[by]), used)
    return totals, uses
