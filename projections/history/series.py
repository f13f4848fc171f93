"""Usage over time: the mean amount that each queue held in each of a row of equal steps."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from pydantic_core import from_json

from .database import Database, Row


class Steps(NamedTuple):
    start_ms: int
    size_ms: int
    end_ms: int  # it may cut the last one short


async def usage_series(
    database: Database, position: int, live: Iterable[Row], resource: str, steps: Steps
) -> dict[str, list[float]]:
    """In base units. `live` are the pods at `position`."""
    start_ms, size_ms, end_ms = steps
    # A holding is two edges, up and down. Those of one step add up, with the times they came at.
    edges = await database.select(
        "WITH held AS NOT MATERIALIZED (SELECT queue, resources, pods,"
        "  max(from_ms - :start, 0) AS up, to_ms - :start AS down FROM holdings"
        "  WHERE to_ms > max(:start, from_ms) AND position <= :position)"
        " SELECT queue, resources, up / :size, sum(pods), sum(pods * (up % :size))"
        " FROM held GROUP BY 3, 1, 2 UNION ALL"
        " SELECT queue, resources, down / :size, -sum(pods), -sum(pods * (down % :size))"
        " FROM held GROUP BY 3, 1, 2",
        {"position": position, "start": start_ms, "size": size_ms},
    )
    for _, _, queue, resources, from_ms, _ in live:
        step, offset_ms = divmod(max(0, from_ms - start_ms), size_ms)
        edges.append((queue, resources, step, 1, offset_ms))

    amounts = {text: from_json(text).get(resource, 0) for text in {edge[1] for edge in edges}}
    lengths_ms = [min(size_ms, end_ms - each) for each in range(start_ms, end_ms, size_ms)]
    changes: dict[str, list[list[int]]] = defaultdict(lambda: [[0, 0] for _ in lengths_ms])
    for queue, resources, step, pods, offsets_ms in edges:
        if (amount := amounts[resources]) and step < len(lengths_ms):
            change = changes[queue][step]
            change[0] += amount * pods
            change[1] += amount * offsets_ms

    series: dict[str, list[float]] = defaultdict(list)
    for queue, its_changes in changes.items():
        level = 0
        for (rise, missed), length_ms in zip(its_changes, lengths_ms, strict=True):
            level += rise
            series[queue].append(level - missed / length_ms)
    return series
