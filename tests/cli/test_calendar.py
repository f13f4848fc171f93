"""A budget and a window on a real `rota up`, whose services are killed in the middle of both."""

import json
import os
import signal
import time

import psutil

from rota.events.clock import wall_clock_ms
from rota.events.times import format_instant, parse_instant
from tests.up import eventually

SERVICES = ("queues", "scheduler", "preemptor", "api")
SOON_MS = 2_000


def test_a_budget_renews_and_a_window_gives_its_node_back_across_kills(up, tmp_path):
    def get(kind):
        return {
            each["name"]: each for each in json.loads(up.rota("get", kind, "-o", "json").stdout)
        }

    def reasons():
        return {name: workload["reason"] for name, workload in get("workloads").items()}

    def apply(*manifests):
        (tmp_path / "config.yaml").write_text("\n---\n".join(map(json.dumps, manifests)))
        up.rota("apply", "-f", tmp_path / "config.yaml")

    def team(per):
        return {"kind": "Queue", "name": "team", "budget": {"cpu": "0.01s", "per": per}}

    def submit(name, queue):
        (tmp_path / name).touch()
        script = f"echo $$ >> {tmp_path / name}; exec sleep 600"
        up.rota("submit", "--name", name, "-q", queue, "--cpu", "0.1", "--", "sh", "-c", script)

    def pids(name):
        return list(map(int, (tmp_path / name).read_text().split()))

    def budget():
        [only] = get("queues")["team"]["budgets"]
        return only

    # Both last for years at first, so that no step can be too slow for them.
    up.start()
    apply(team(per="36000d"))
    submit("spender", "team")
    submit("resident", "default")
    [spender], [resident] = (eventually(lambda n=n: pids(n)) for n in ("spender", "resident"))
    eventually(lambda: budget()["leftHours"] == 0, "the budget to run out")
    submit("late", "team")
    assert reasons() == {"spender": None, "resident": None, "late": "Budget"}

    window = {"kind": "Window", "name": "power", "start": format_instant(wall_clock_ms() + 500)}
    apply(window | {"duration": "1000d"})
    waiting = {"spender": "Budget", "resident": "Window", "late": "Budget"}
    eventually(lambda: reasons() == waiting, "the window to empty the node")
    assert not any(map(psutil.pid_exists, (spender, resident)))

    before, killed = budget(), up.pids
    for service in SERVICES:
        os.kill(killed[service], signal.SIGKILL)
    eventually(lambda: up.rota("get", "nodes", check=False).returncode == 0, "a new api")
    assert (reasons(), budget()) == (waiting, before)

    # Nothing of rota runs when the budget renews and the window ends.
    end_ms = wall_clock_ms() + SOON_MS
    apply(team(per=f"{SOON_MS}ms"), window | {"end": format_instant(end_ms)})
    for pid in up.pids.values():
        os.kill(pid, signal.SIGKILL)
    up.process.wait()
    time.sleep(SOON_MS / 1000)
    up.start()

    starts = {"spender": 2, "resident": 2, "late": 1}
    eventually(lambda: {name: len(pids(name)) for name in starts} == starts, "all to start")
    assert all(parse_instant(each["admittedAt"]) >= end_ms for each in get("workloads").values())
    assert [node["state"] for node in get("nodes").values()] == ["open"]
    assert "come out the same" in up.rota("audit", "verify", "--decisions").stderr
