"""The config of a hub and its workers, and jobs that leave a record of when and where they ran."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

CHECK = "campus"
WORKERS = ("east", "north", "west")
HUB = [
    {"kind": "Flavor", "name": "elsewhere", "placement": "remote"},
    {
        "kind": "Queue",
        "name": "anywhere",
        "flavors": [{"name": "elsewhere", "extra": {"cpu": 150}}],
        "checks": [{"name": CHECK, "timeout": "1h"}],
    },
]
WORKER = [{"kind": "Queue", "name": "guests", "checks": [CHECK]}]

_STAMP = "echo $ROTA_ATTEMPT $ROTA_NODE $$ $1 $(date +%s%N) >>$FOLDER/$ROTA_ARRAY_INDEX$NAME.stamps"


def stamping(folder, while_="false", name="", **keys):
    """It writes the time at its start, at its end, and ten times a second in between."""
    script = f"""
        stamp() {{ {_STAMP}; }}
        stamp start
        sleep 0.1
        while {while_}; do stamp tick; sleep 0.1; done
        stamp end
    """
    env = {"FOLDER": str(folder), "NAME": name}
    named = {"name": name} if name else {}
    return {"queue": "anywhere", "script": script, "env": env, **named, **keys}


class Run(NamedTuple):
    first_ns: int
    last_ns: int
    attempt: int
    node: str
    is_whole: bool


def runs_in(folder):
    """By job, in order of their starts. It fails if any two of one job overlap."""
    runs = {}
    for path in folder.glob("*.stamps"):
        stamps = defaultdict(list)
        for line in path.read_text().splitlines():
            attempt, node, pid, what, time_ns = line.split()
            stamps[int(attempt), node, pid].append((int(time_ns), what))
        runs[path.stem] = own = sorted(
            Run(min(each)[0], max(each)[0], attempt, node, max(each)[1] == "end")
            for (attempt, node, _), each in stamps.items()
        )
        for earlier, later in pairwise(own):
            assert earlier.last_ns < later.first_ns, f"{path.stem} ran in two places: {own}"
    return runs
