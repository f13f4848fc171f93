"""The released client, command line and agent, against today's services."""

import json
import subprocess

import pytest

from tests.frontends import CLOUD, cloud_queue
from tests.real.release.versions import formats_in, gated, versions
from tests.up import PATIENCE_S, eventually


@pytest.fixture
def released(up):
    up.start("--no-agent")
    released, today = versions(up.home)
    today("access", "add", "worker", "--role", "agent", "--file", up.home.parent / "worker.json")
    agent = released.start_agent("worker")
    eventually(lambda: released.json("get", "nodes"), "the node")
    yield released
    agent.kill()
    agent.wait()


def test_the_release_is_not_todays_code(tmp_path):
    program = "from rota.events import commits; print(commits.FORMAT, commits.__file__)"
    released, _ = versions(tmp_path)
    format, file = subprocess.check_output([released.python, "-P", "-c", program]).split()
    assert format == b"1" and b".venv-release" in file


def test_a_program_written_for_the_released_client_works(released, tmp_path):
    assert released.start_program("frontend.py").wait(PATIENCE_S) == 0
    released("audit", "export", "log.jsonl")
    # A new cluster bundles secrets. Nothing else that the program does may need format 2.
    lines = (tmp_path / "log.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "rest.jsonl").write_text("".join(x for x in lines if '"secretsEntry"' not in x))
    assert formats_in(tmp_path / "rest.jsonl") == {"1"}


def test_a_released_frontend_sees_an_admission_only_once_the_checks_are_ready(up, tmp_path):
    up.start("--no-agent")
    released, today = versions(up.home)
    queue = cloud_queue("large") | {"checks": ["approval"]}
    (tmp_path / "queues.json").write_text(json.dumps([CLOUD, queue]))
    today("apply", "-f", "queues.json")
    frontend = released.start_program("checked.py")
    for answer in (["retry", "--after", "0s"], ["ready"]):
        eventually(lambda: today.json("check", "approval"), "an allotment")
        (waiting,) = released.json("get", "workloads")
        assert (waiting["phase"], waiting["reason"]) == ("Pending", "Checks")
        today("check", "approval", "train", *answer)
    assert frontend.wait(PATIENCE_S) == 0


def test_the_released_commands_run_change_and_look_at_work(released, tmp_path):
    rota = released
    (tmp_path / "queues.yaml").write_text("{kind: Queue, name: lab, maxRunning: 1}")
    rota("apply", "-f", "queues.yaml", "--dry-run")
    rota("apply", "-f", "queues.yaml")
    rota("submit", "--name", "first", "-q", "lab", "--", *gated(tmp_path / "gate"))
    rota("submit", "--name", "second", "-q", "lab", "--", "sh", "-c", "echo $WORD", WORD="secret")
    rota.await_output("first", "before")
    assert "maxRunning" in rota("explain", "second")
    assert "lab" in rota("status")

    rota("hold", "second")
    rota("update", "second", "--priority", "5")
    rota("requeue", "first")
    eventually(lambda: rota.json("get", "workloads", "first")[0]["attempt"] == 2)
    rota("release", "second")
    rota("cancel", "first")
    rota("wait", "second")
    assert rota("logs", "second") == "secret\n"

    (tmp_path / "job.sh").write_text("#!/bin/sh\n#SBATCH -o out\necho $SLURM_NTASKS; exit 3\n")
    rota("sbatch", "--wait", "--ntasks=1", "job.sh", code=3)
    assert (tmp_path / "out").read_text() == "1\n"

    rota("drain", "worker", "--reason", "fan")
    assert rota.json("get", "nodes")[0]["state"] == "held"
    rota("resume", "worker")
    ended = rota.json("get", "workloads", "--all")
    assert [each["phase"] for each in ended] == ["Cancelled", "Succeeded", "Failed"]
    assert "second" in rota("get", "workloads", "--all", "-o", "wide")
    assert "lab" in rota("usage")
    assert "first" in rota("history", "--type", "requeued")
    assert json.loads(rota("whatif", "-f", "queues.yaml", "-o", "json"))
    rota("delete", "queue", "lab")
    assert "lab" not in rota("get", "config")
    rota("audit", "verify")
