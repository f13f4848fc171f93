"""Finding facts: by their topics in one pass over the commits, or by their workload at once."""

from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from dataclasses import dataclass

from pydantic_core import from_json, to_json

from ...events.commits import Record
from .audience import Body
from .database import Database

_COMMITS_PER_STEP = 64
_FOREVER = 2**62
_OWN_MENTIONS = "mentions fact WHERE fact.workload"
_ARRAYS_MENTIONS = """
workloads member JOIN mentions fact ON fact.workload = member.array LEFT JOIN endings USING (id)
WHERE (endings.id IS NULL OR (fact.position, fact.number) < (
    SELECT position, max(number) FROM mentions
    WHERE workload = member.id AND position = endings.position
)) AND member.id
"""


@dataclass(slots=True)
class Search:
    after: int
    through: int
    since_ms: int | None
    until_ms: int | None
    topics: list[list[str]]  # a fact needs one of each list
    workloads: list[int] | None = None
    members: Sequence[int] = ()  # of those; each shares its array's facts until its own ending


async def find_facts(database: Database, search: Search) -> AsyncGenerator[tuple[int, bytes], None]:
    """Each commit's position, with an array of those of its facts that are searched for."""
    mentions = await _mentions(database, search)
    clauses = ["position > ? AND position <= ? AND +time_ms BETWEEN ? AND ?", "topics != '{}'"]
    since_ms = -_FOREVER if search.since_ms is None else search.since_ms
    until_ms = _FOREVER if search.until_ms is None else search.until_ms
    values: list[int | str] = [search.through, since_ms, until_ms]
    for choices in search.topics:
        clauses.append(f"({' OR '.join(['instr(topics, ?)'] * len(choices))})")
        values += [to_json(topic).decode() for topic in choices]
    if mentions is not None:
        clauses.append("position IN (SELECT value FROM json_each(?))")
        values.append(to_json(list(mentions)).decode())
    sql = (
        "SELECT position, topics, body FROM commits CROSS JOIN records USING (position)"
        f" WHERE {' AND '.join(clauses)} ORDER BY position LIMIT {_COMMITS_PER_STEP}"
    )
    position = search.after
    while rows := await database.select(sql, [position, *values]):
        for position, topics, body in rows:
            sets = [] if mentions is None else [mentions[position]]
            if search.topics:
                numbers = from_json(topics)
                sets += [{n for t in some for n in numbers.get(t, ())} for some in search.topics]
            if not sets:
                yield position, database.inflate(body)
            elif chosen := sorted(set.intersection(*sets)):
                yield position, Body(database.inflate(body)).pick(chosen)
        if len(rows) < _COMMITS_PER_STEP:
            return


async def _mentions(database: Database, search: Search) -> dict[int, set[int]] | None:
    if search.workloads is None:
        return None
    numbers = defaultdict(set)
    for ids, rows in ((search.workloads, _OWN_MENTIONS), (search.members, _ARRAYS_MENTIONS)):
        if ids:
            for position, number in await database.select_json(
                "json_array(fact.position, fact.number)",
                f"{rows} IN (SELECT value FROM json_each(?)) AND fact.position > ?",
                [to_json(ids).decode(), search.after],
            ):
                numbers[position].add(number)
    return numbers


async def read_records(database: Database, after: int, through: int) -> AsyncIterator[Record]:
    for start in range(after, through, _COMMITS_PER_STEP):
        for position, writer, headers, body in await database.select(
            "SELECT * FROM records WHERE position > ? AND position <= ?",
            [start, min(through, start + _COMMITS_PER_STEP)],
        ):
            yield Record(position, writer, from_json(headers), database.inflate(body))


async def position_at(database: Database, time_ms: int) -> int:
    """The last commit that is not later than a time."""
    # Writers' clocks differ a little, so the latest time need not have the highest position.
    [(position,)] = await database.select(
        "SELECT max(position) FROM (SELECT position FROM commits WHERE time_ms <= ?"
        " ORDER BY time_ms DESC, position DESC LIMIT 1000)",
        [time_ms],
    )
    return int(position or 0)
