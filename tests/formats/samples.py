"""Makes a folder of stored samples: a log's export, and the status documents along it.

    python -m tests.formats.samples 2-TOPIC SCENARIO.yaml
    python -m tests.formats.samples 2-TOPIC EXPORT.jsonl

Where neither can tell the story, call `store` with a `VirtualCluster`'s log, or with `log_of`.
"""

import asyncio
import json
import sys
from pathlib import Path

from rota.events.commits import Commit, decode_commit, encode_commit
from rota.events.exports import read_export
from rota.projections.cluster.fold import fold
from rota.projections.cluster.state import Cluster
from rota.services.runtime.chain import Chain
from rota.simulator.play import Play
from rota.simulator.scenario import read_scenario
from rota.simulator.virtual import START_MS, VirtualCluster
from tests.busy_log import write_export
from tests.statuses import status_documents

POSITIONS = 4  # at which documents are stored


def store(name, records, within=Path(__file__).parent):
    folder = within / name
    folder.mkdir()
    write_export(folder / "log.jsonl", records)
    chosen = {-(-len(records) * n // POSITIONS) for n in range(1, POSITIONS + 1)}
    state, lines = Cluster(), []
    for commit in map(decode_commit, records):
        fold(state, commit)
        for kind, documents in status_documents(state).items() if state.position in chosen else ():
            if documents:
                kept = list(map(_without_policy, documents))
                lines.append({"position": state.position, "kind": kind, "documents": kept})
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    (folder / "status.jsonl").write_text(text)
    return folder


def _without_policy(document):
    """Why a workload waits, and what it is warned of, may be worded anew, so neither is stored."""
    dropped = ("notice", "reason", "message") if document.get("phase") == "Pending" else ("notice",)
    return {key: value for key, value in document.items() if key not in dropped}


def log_of(*commits):
    """Records a second apart, from pairs of a writer and its facts."""
    chain, records = Chain(), []
    for basis, (writer, facts) in enumerate(commits):
        commit = Commit(basis + 1, writer, START_MS + 1000 * basis, basis, facts, chain.hash)
        records.append(encode_commit(commit))
        chain.extend(records[-1])
    return records


def _records(source):
    if source.suffix == ".jsonl":
        return list(read_export(source))
    cluster = VirtualCluster()
    asyncio.run(Play(read_scenario(source), cluster).to_the_end())
    return cluster.log


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(store(sys.argv[1], _records(Path(sys.argv[2]))))
