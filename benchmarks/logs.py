"""Logs that are written directly, since the services would take long to make them."""

from collections.abc import Iterator
from dataclasses import replace

from rota.events import facts
from rota.events.bus.connection import Bus
from rota.events.bus.log import Log
from rota.events.bus.streams import ensure_streams
from rota.events.commits import EMPTY_LOG_HASH, Commit, Record, encode_commit, extend_hash
from rota.events.manifests import parse_manifest
from rota.events.subjects import WRITERS, Writer

Batches = Iterator[tuple[Writer, list[facts.Fact] | list[str]]]

BATCH = 200
QUEUES = 30
NODES = 100
START_MS = 1_700_000_000_000  # and a commit each second
_POD_SETS = '"podSets":[{"name":"main","count":1,"minCount":1,"resources":{"cpu":"1"}}]'
_HOLDS = '"flavors":{"cpu":"default"},"resources":{"cpu":"1"}'


def subject(id: int) -> str:
    return f"team{id % QUEUES}/job{id}"


def about(kind: type[facts.WorkloadFact], id: int, **fields: object) -> facts.Fact:
    return kind(id=id, subject=subject(id), **fields)


def turnover(workloads: int, live: int) -> Batches:
    """Each step queues, admits and starts a batch, and ends the oldest, so that `live` run."""
    queues = [parse_manifest({"kind": "Queue", "name": f"q{n}"}) for n in range(QUEUES)]
    room = {"cpu": 1000 * (live + BATCH)}
    nodes = [facts.NodeJoined(name=f"n{n}", flavor="default", resources=room) for n in range(NODES)]
    yield "queues", [facts.ConfigApplied(manifests=queues), *nodes]
    for first in range(1, workloads + 1, BATCH):
        queued, admitted, reports = [], [], []
        for id in range(first, first + BATCH):
            owner, queue = f"user{id % 7}", f'"queue":"q{id % QUEUES}"'
            asker = f',"asker":"team{id % QUEUES}/{owner}","requestid":"request-{id}"'
            pod = f'"podSet":"main","node":"n{id % NODES}",{_HOLDS},"id":{id}'
            queued.append(_text("queued", id, f'"owner":"{owner}",{queue},{_POD_SETS}') + asker)
            admitted.append(_text("admitted", id, f'{queue},"attempt":1,"pods":[{{{pod}}}]'))
            reports.append(_text("started", id, f'"pods":[{id}]'))
            if (old := id - live) > 0:
                reports.append(_text("released", old, f'"pods":[{old}],"exitCode":0'))
                reports.append(_text("ended", old, '"phase":"Succeeded","exitCode":0'))
        yield from (("queues", queued), ("scheduler", admitted), ("queues", reports))


def _text(kind: str, id: int, data: str) -> str:
    """A fact's own part of its CloudEvent. Millions are made far quicker so than by the encoder."""
    return f'"type":"rota.workload.{kind}","data":{{"id":{id},{data}}},"subject":"{subject(id)}"'


def _record(commit: Commit, batch: list[facts.Fact] | list[str]) -> Record:
    if not (batch and isinstance(batch[0], str)):
        return encode_commit(replace(commit, facts=batch))
    record = encode_commit(commit)
    shared = f'"source":"rota/{commit.writer}","time":"{record.headers["Rota-Time"]}"'
    events = [
        f'{{"specversion":"1.0","id":"{commit.basis}.{number}",{shared},{text}}}'
        for number, text in enumerate(batch)
    ]
    return replace(record, body=f"[{','.join(events)}]".encode())


async def write_log(bus: Bus, batches: Batches) -> tuple[int, int]:
    """Gives the head, and the number of facts."""
    await ensure_streams(bus)
    log, fences = Log(bus), dict.fromkeys(WRITERS, 0)
    head, log_hash, count = 0, EMPTY_LOG_HASH, 0
    for writer, batch in batches:
        commit = Commit(head + 1, writer, START_MS + 1000 * head, head, [], log_hash)
        record = _record(commit, batch)
        head = fences[writer] = await log.append(record, after=fences[writer])
        log_hash, count = extend_hash(log_hash, record), count + len(batch)
    return head, count
