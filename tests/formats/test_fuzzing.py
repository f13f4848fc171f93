"""Damaged copies of good files. Each is read or refused, and none may crash its reader."""

import json
import random
import re
from pathlib import Path

import pytest

from rota.events.errors import Invalid
from rota.events.workloads import Workload
from rota.formats.config import read_config
from rota.formats.slurm.batch import read_batch
from rota.formats.traces import read_trace
from rota.formats.workloads import read_workloads
from tests.formats import test_kueue as kueue
from tests.formats import test_sbatch as sbatch
from tests.formats import test_traces as traces
from tests.formats.test_yarn import xml

ROUNDS = 150
WORDS = [
    *("", " ", "\n", "\t", "\0", "\\", "'", '"', "#", "*", "&a", "*a", "<<", "!", "%", "?", "|"),
    *("[", "]", "{", "}", "[]", "{}", ",", ":", "-", "--", "=", ".", "<", "${a}", "é", "²", "\x85"),
    *("0", "-1", "0.0001", "1e99", "1e-99", "9" * 30, "9" * 5000, "0w", "101%", "null", "true"),
    *("root", "default", "nan", "x" * 300, "\\U99999999", "%YAML 9.9\n---\n", "0001-01-01"),
]
OWN = """\
kind: Queue
name: a
guarantee: &g {gpu: 8, memory: 50%}
weight: 1.5
flavors: [t4, {name: a100, max: *g}]
timeLimit: {default: 1h30m, max: "2d"}
---
{kind: Settings, preemptionRate: {limit: 5%, per: 15s}}
"""
KUEUE = [
    kueue.POOL,
    kueue.kueue("Cohort", "org", parentName="top", resourceGroups=kueue.cpus(1, lendingLimit=1)),
    kueue.queue("a", cohortName="org", fairSharing={"weight": 2}),
    kueue.kueue("LocalQueue", "main", clusterQueue="a"),
]
JOB = kueue.job(
    kueue.needs(1, command=["true"], env=[{"name": "A", "value": "1"}]),
    metadata={"annotations": {"kueue.x-k8s.io/job-min-parallelism": "1"}},
    parallelism=2,
    activeDeadlineSeconds=5,
)
YARN = xml("""
    root.queues=a,b
    root.a.queues=b
    root.a.capacity=1w
    root.a.accessible-node-labels=x
    root.a.accessible-node-labels.x.capacity=100
    root.a.b.capacity=50
    root.a.b.user-limit-factor=2
    root.a.b.maximum-application-lifetime=60
    root.a.b.default-node-label-expression=x
    root.b.capacity=[memory=1024,vcores=2w]
    root.acl_submit_applications=ada staff
    maximum-applications=100
""").replace("yarn.scheduler.capacity.", "PREFIX_")
FLAGS = "#SBATCH -N2-3 -n4 --gres=gpu:t4:1 -a 0-9%2 -d afterok:1 --export=ALL,A=1 --nice=5 -L a:1\n"


def replay(path):
    for row in read_trace(path, "nodes" if b"milli" in Path(path).read_bytes() else None).rows:
        Workload.parse({"name": row.name, "resources": row.resources, "count": row.count})


READERS = {
    "own": (OWN, lambda path: read_config([path])),
    "kueue": ("\n".join(map(json.dumps, KUEUE)), lambda path: read_config([path])),
    "job": (json.dumps(JOB), read_workloads),
    "yarn": (YARN, lambda path: read_config([path])),
    "swf": (traces.SWF, replay),
    "alibaba": (traces.PODS, replay),
    "nodes": (traces.NODES, lambda path: read_trace("pods", path)),
    "sacct": (traces.SACCT, replay),
    "sbatch": (FLAGS + sbatch.SCRIPT, lambda path: read_batch([path], {}, Path("/")).workload),
}


def damage(text, chance):
    words = re.findall(r'"\w+"(?=[,}\]])|[\w.]+|\W', text)
    for _ in range(chance.choice((1, 1, 2, 4))):
        values = [index for index, word in enumerate(words) if word[-1:].isalnum() or '"' in word]
        index = chance.choice(values if chance.random() < 0.8 else range(len(words)))
        words[index] = chance.choice(chance.choice((WORDS, WORDS, words)))
    return "".join(words).replace("PREFIX_", "yarn.scheduler.capacity.")


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused_by_name(write, name):
    sample, read = READERS[name]
    write(traces.NODES, "nodes")
    write(traces.PODS, "pods")
    chance, refused = random.Random(name), 0
    for _ in range(ROUNDS):
        text = damage(sample, chance)
        try:
            read(write(text.encode()))
        except Invalid as error:
            assert str(error).startswith("f:"), text
            refused += 1
    assert 0 < refused < ROUNDS
