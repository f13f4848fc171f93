"""Workloads of any age, as they stood at a position: who bore a name, and how each one ended."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from pydantic_core import to_json

from ..cluster.workloads import EndedWorkload
from .database import Database, Parameters

_NUMBERED = re.compile(r"(?P<id>\d{1,18})(?:_(?P<index>\d{1,9}))?", re.ASCII)
_FIELDS = len(EndedWorkload._fields)
_AMONG = "IN (SELECT value FROM json_each(?))"


class Bearer(NamedTuple):
    """A workload, or an array with its members."""

    id: int
    subject: str
    last_id: int
    array: int | None  # that it is a member of


async def find_bearers(database: Database, subjects: Iterable[str], position: int) -> list[Bearer]:
    """All that had one of these names, oldest first. A name that none had may be an id."""
    subjects = set(subjects)
    bearers = await _bearers(database, "subject", subjects, position)
    for subject in subjects - {bearer.subject for bearer in bearers}:
        bearers += await _by_number(database, subject, position)
    return sorted(bearers)


async def _by_number(database: Database, subject: str, position: int) -> list[Bearer]:
    """`ns/123` and `ns/123_4`, as Slurm's scripts name a job and a task of an array."""
    namespace, _, name = subject.partition("/")
    if not (match := _NUMBERED.fullmatch(name)):
        return []
    found = await find_by_ids(database, [int(match["id"])], position)
    if found and match["index"]:
        members = await _bearers(
            database, "subject", [f"{found[0].subject}.{match['index']}"], position
        )
        found = [member for member in members if member.array == found[0].id]
    return [bearer for bearer in found if bearer.subject.startswith(f"{namespace}/")]


async def find_by_ids(database: Database, ids: Iterable[int], position: int) -> list[Bearer]:
    return await _bearers(database, "id", ids, position)


async def _bearers(
    database: Database, column: str, values: Iterable[str | int], position: int
) -> list[Bearer]:
    rows = await database.select_json(
        "json_array(id, subject, last_id, array)",
        f"workloads WHERE {column} {_AMONG} AND position <= ?",
        [to_json(list(values)).decode(), position],
    )
    return list(map(Bearer._make, rows))


async def ended_among(database: Database, ids: Iterable[int], position: int) -> list[EndedWorkload]:
    wanted = to_json(list(ids)).decode()
    where = f"id {_AMONG} AND +position <= ? ORDER BY id"
    return await _endings(database, where, [wanted, position])


async def ended_last(database: Database, position: int, count: int) -> list[EndedWorkload]:
    """The latest to have ended, in the order that they did."""
    where = "position <= ? ORDER BY position DESC, id DESC LIMIT ?"
    return (await _endings(database, where, [position, count]))[::-1]


async def last_id_before_endings(database: Database, position: int) -> int:
    """No workload with this id, or a lower one, has ended after that position."""
    [(id,)] = await database.select(
        "SELECT ifnull(min(+id) - 1, (SELECT max(id) FROM endings))"
        " FROM endings WHERE position > ?",
        [position],
    )
    return int(id or 0)


async def ended_after(
    database: Database,
    id: int,
    positions: range,
    count: int,
    namespace: str | None,
    fields: Mapping[str, Collection[str]],
) -> list[EndedWorkload]:
    """The next by id, without arrays. Each of `fields` must have one of the values given."""
    narrowed, values = _narrowed(namespace, fields)
    where = f"id > ? AND +position >= ? AND +position < ? AND {narrowed} ORDER BY id LIMIT ?"
    return await _endings(database, where, [id, positions.start, positions.stop, *values, count])


async def search_ended(
    database: Database,
    among: range,
    position: int,
    count: int,
    words: Mapping[str, range],
    namespace: str | None,
    fields: Mapping[str, Collection[str]],
) -> list[EndedWorkload]:
    """Newest first, without arrays. Each word is part of a name, an owner or a label, or else
    the id is among those that the word stands for."""
    labels = f"SELECT group_concat(key || '=' || value, ' ') FROM json_each({_field('labels')})"
    text = f"{_field('subject')} || ' ' || {_field('owner')} || ' ' || ifnull(({labels}), '')"
    clauses = ["id >= ? AND id < ? AND +position <= ?"]
    values: list[int | str] = [among.start, among.stop, position]
    for word, ids in words.items():
        # The LIKE only saves time: it rules out most rows before their JSON is parsed.
        plain = max(re.findall("[a-z0-9-]*", word), key=len)
        clauses.append(f"(ended LIKE ? AND {text} GLOB ? OR +id >= ? AND +id < ?)")
        values += [f"%{plain}%", f"*{''.join(map(_in_either_case, word))}*", ids.start, ids.stop]
    narrowed, more = _narrowed(namespace, fields)
    where = f"{' AND '.join([*clauses, narrowed])} ORDER BY id DESC LIMIT ?"
    return await _endings(database, where, [*values, *more, count])


def _narrowed(
    namespace: str | None, fields: Mapping[str, Collection[str]]
) -> tuple[str, list[str]]:
    """A condition that leaves out arrays too, and its values."""
    clauses, values = [f"{_field('array_size')} IS NULL"], []
    if namespace:
        clauses.append(f"instr({_field('subject')}, ?) = 1")
        values.append(f"{namespace}/")
    for field, choices in fields.items():
        clauses.append(f"{_field(field)} {_AMONG}")
        values.append(to_json(list(choices)).decode())
    return " AND ".join(clauses), values


def _in_either_case(letter: str) -> str:
    """For GLOB, because LIKE knows the cases of ASCII alone."""
    upper = letter.upper()
    if len(upper) == 1 and upper != letter:
        return f"[{letter}{upper}]"
    return f"[{letter}]" if letter in "*?[" else letter


def _field(name: str) -> str:
    return f"json_extract(ended, '$[{EndedWorkload._fields.index(name)}]')"


async def _endings(database: Database, where: str, values: Parameters) -> list[EndedWorkload]:
    rows = await database.select_json("ended", f"endings WHERE {where}", values)
    # An earlier release stored fewer fields, and a later one may store more.
    return [EndedWorkload(*row[:_FIELDS]) for row in rows]
