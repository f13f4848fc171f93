import json

import pytest

from rota.cli.commands import submit
from rota.client import connect
from tests.frontends import command_line, join_node, run_command, running_agent


@pytest.fixture
def sent(monkeypatch):
    """The workloads that a command line would submit."""
    workloads = []

    async def keep(connection, given, **_):
        workloads.extend(given)

    monkeypatch.setattr(submit, "_submit_all", keep)
    monkeypatch.setenv("ROTA_URL", "nats://unused")
    return workloads


@pytest.mark.parametrize(
    ("flags", "key", "value"),
    [
        ("--mem 16G", "resources", {"memory": "16Gi"}),
        ("--mem 512", "resources", {"memory": "512Mi"}),
        ("--mem 2Gi --cpu .5 -r ip=1", "resources", {"cpu": ".5", "memory": "2Gi", "ip": "1"}),
        ("--time 1-12:00:00", "timeLimit", "1d12h"),
        ("--time 30", "timeLimit", "30m"),
        ("--time 90s", "timeLimit", "1m30s"),
        ("--priority -5", "priority", -5),
        ("--priority urgent", "priority", "urgent"),
        ("--array 0-99%10", "array", {"indexes": "0-99", "maxRunning": 10}),
        ("--array 1,3 --max-running 1", "array", {"indexes": "1,3", "maxRunning": 1}),
        ("--after a --after b:ended", "after", [{"name": "a"}, {"name": "b", "state": "ended"}]),
        ("-l a=b=c -l d=", "labels", {"a": "b=c", "d": ""}),
        ("--retries 2", "retries", 2),
        ("--after-each a:ended", "after", [{"name": "a", "state": "ended", "each": True}]),
        ("--begin 90m", "notBefore", "1h30m"),
        ("--tolerate a --tolerate b=c", "tolerations", ["a", "b=c"]),
        ("--no-requeue", "requeue", False),
        ("--clean-env -e A=1", "env", {"A": "1"}),
        ("python x.py --name", "command", ["python", "x.py", "--name", "true"]),
    ],
)  # fmt: skip
def test_flags_become_keys(sent, flags, key, value):
    assert run_command("submit", *flags.split(), "true").code == 0
    [workload] = sent
    assert workload[key] == value


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give a command"),
        ("--mem -1G true", "--mem"),
        ("--time soon true", "--time"),
        ("--time 0s true", "longer than 0s"),
        ("--array 0-9%x true", "not a number"),
        ("--max-running 2 true", "--array"),
        ("-l team true", "not NAME=VALUE"),
        ("-f jobs.yaml --gpu 1", "belongs in the file"),
    ],
)
def test_a_flag_that_cannot_be_read_is_wrong_usage(sent, words, cause):
    ran = run_command("submit", *words.split())
    assert (ran.code, ran.out, sent) == (2, "", [])
    assert cause in ran.err


async def test_so_is_a_value_that_the_cluster_cannot_read(cluster):
    causes = {
        "--cpu lots": "'lots' is not a quantity of cpu",
        "--array 0-99999": "at most 10000",
        "--after a:done": "'succeeded'",
        "--name a/b": "not a name",
    }
    for flag, cause in causes.items():
        assert cause in (await command_line(cluster)("submit", *flag.split(), "true", code=2)).err


def test_credentials_stay_with_the_submitter(sent, monkeypatch):
    monkeypatch.setenv("ROTA_NATS_PASSWORD", "secret")
    run_command("submit", "true")
    env = sent[0]["env"]
    assert "PATH" in env
    assert "secret" not in env.values()


def test_a_variable_that_is_not_text_is_named_and_left_behind(sent, monkeypatch):
    monkeypatch.setenv("LATIN", "caf\udce9")
    ran = run_command("submit", "true")
    assert (ran.code, "'LATIN' is not UTF-8" in ran.err) == (0, True)
    assert run_command("submit", "--clean-env", "true").code == 0


def test_a_fault_in_a_file_names_its_line_and_submits_nothing(sent, tmp_path):
    file = tmp_path / "jobs.yaml"
    file.write_text("name: fine\n---\nname: wrong\ncuont: 2\n")
    ran = run_command("submit", "-f", file)
    assert (ran.code, sent) == (1, [])
    assert f"{file}:4: cuont: unknown key; did you mean 'count'?" in ran.err


async def test_a_pipeline_runs_here_and_exits_as_its_jobs_do(cluster, tmp_path, monkeypatch):
    rota = command_line(cluster)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WORD", "hello")
    async with running_agent(cluster):
        part = "echo $WORD $ROTA_ARRAY_INDEX > part$ROTA_ARRAY_INDEX"
        name = (await rota("submit", "--array", "0-2%2", "--", "sh", "-c", part)).out.strip()
        await rota("submit", "--after", name, "--wait", "--", "sh", "-c", "cat part* > all")
        failed = await rota("submit", "--name", "bad", "--wait", "sh", "-c", "exit 7", code=7)
    assert (tmp_path / "all").read_text() == "hello 0\nhello 1\nhello 2\n"
    assert (failed.out, "default/bad: Failed" in failed.err) == ("bad\n", True)
    await rota("wait", name)
    await rota("wait", name, "bad", code=7)


async def test_a_refused_workload_of_a_file_leaves_the_others_queued(cluster, tmp_path):
    rota, file = command_line(cluster), tmp_path / "jobs.json"
    file.write_text(json.dumps([{"name": "a"}, {"name": "b", "after": ["x"]}, {"name": "c"}]))
    ran = await rota("submit", "-f", file, "-q", "nowhere", code=1)
    assert ran.out == "a\nc\n"
    assert "b: after: there is no workload default/x" in ran.err
    assert "default/a waits: " in ran.err


async def test_a_job_with_no_limit_is_told_of_the_window_that_would_stop_it(cluster):
    rota = command_line(cluster)
    async with connect(cluster) as client:
        await join_node(client, "n1", cpu=4)
    await rota("drain", "n1", "--at", "2099-01-31T08:00Z", "--for", "4h")
    for words in (("submit", "--", "true"), ("sbatch", "--wrap", "true")):
        assert "2099-01-31T08:00:00.000Z" in (await rota(*words)).err
    assert not (await rota("submit", "--time", "1h", "--", "true")).err
