import json
from contextlib import nullcontext

from rota.cli.main import run
from rota.events.manifests import parse_manifest
from rota.formats.config import read_config
from rota.simulator.stand_ins import Errand
from rota.simulator.whatif.figures import summarize
from rota.simulator.whatif.recording import Recording
from rota.simulator.whatif.tuning import tune
from tests.busy_log import write_export
from tests.foreseeing import MINUTE_MS, cluster_of, queue, submit, wait


def recording_of(cluster):
    recording = Recording()
    for record in cluster.log:
        recording.take(record)
    return recording


def tuned(cluster):
    return tune(recording_of(cluster), lambda name: nullcontext(lambda done: None))


def job(cluster, name, minutes, **keys):
    submit(cluster, name, runs_for_ms=minutes * MINUTE_MS, timeLimit=f"{minutes + 1}m", **keys)


def apply(cluster, *manifests):
    cluster.ask(Errand("config.apply", {"manifests": list(manifests)}))


def small_jobs_behind_a_long_one():
    cluster = cluster_of(queue("default", maxPending=100), cpu=1)
    job(cluster, "first", 10)
    job(cluster, "long", 100, owner="bob")
    for number in range(3):
        job(cluster, f"small{number}", 1)
    wait(cluster, 200 * MINUTE_MS)
    return cluster


def test_it_advises_what_cuts_waits_and_names_who_pays():
    cluster = small_jobs_behind_a_long_one()
    report = tuned(cluster)
    advice = report["advice"]
    assert advice["diff"] == [
        {"queue": "default", "key": "strategy", "from": "BestEffortFIFO", "to": "SmallestFirst"}
    ]
    assert advice["manifests"] == [queue("default", maxPending=100, strategy="SmallestFirst")]
    assert report["trials"][0]["meanWaitSeconds"] == 60 * (10 + 110 + 111 + 112) / 5
    assert advice["meanWaitSeconds"] == 60 * (10 + 11 + 12 + 13) / 5
    assert (advice["waitLess"], advice["waitLonger"]) == (3, 1)
    figures = {"workloads": 1, "fromSeconds": 600, "toSeconds": 780}
    assert advice["losers"] == [{"kind": "user", "name": "default/bob", **figures}]
    assert advice["hardestHit"] == {"kind": "workload", "name": "default/long", **figures}

    whatif = recording_of(cluster).replay(list(map(parse_manifest, advice["manifests"])))
    assert summarize(whatif)["whatif"]["meanWaitSeconds"] == advice["meanWaitSeconds"]


def test_advice_that_has_been_taken_is_not_given_again():
    cluster = small_jobs_behind_a_long_one()
    advice = tuned(cluster)["advice"]
    apply(cluster, *advice["manifests"])
    again = tuned(cluster)
    assert again["advice"] is None
    assert again["trials"][0]["meanWaitSeconds"] == advice["meanWaitSeconds"]


def test_a_limit_that_was_lifted_since_is_not_credited_to_a_tweak():
    cluster = cluster_of(queue("default", maxRunning=1), cpu=4)
    for number in range(4):
        job(cluster, f"same{number}", 10)
    wait(cluster, 60 * MINUTE_MS)
    apply(cluster, queue("default"))
    report = tuned(cluster)
    assert report["advice"] is None
    assert {trial["meanWaitSeconds"] for trial in report["trials"]} == {15 * 60}


def test_an_inherited_key_is_also_set_where_it_is_overridden_and_lost_work_counts_as_waiting():
    cluster = cluster_of(queue("default", backfill="byTimeLimit", reserveAfter="0s"), cpu=4)
    submit(cluster, "first", runs_for_ms=100 * MINUTE_MS)
    submit(cluster, "wide", cpu=4, runs_for_ms=MINUTE_MS)
    for name, minutes in {"a": 10, "b": 10, "evicted": 150}.items():
        submit(cluster, name, runs_for_ms=minutes * MINUTE_MS)
    wait(cluster, 400 * MINUTE_MS)
    [guests] = [t for t in tuned(cluster)["trials"] if t["changes"] == ["backfill: evictable"]]
    assert guests["preemptions"] == 1
    assert guests["meanWaitSeconds"] == 60 * (100 + 101) / 5


def test_a_change_that_kills_jobs_is_not_advised():
    halves = [queue("a", guarantee="0%"), queue("b", guarantee="0%")]
    cluster = cluster_of(*halves, cpu=4)
    for number in range(4):
        job(cluster, f"a{number}", 100, queue="a", requeue=False)
    job(cluster, "b", 1, queue="b")
    wait(cluster, 200 * MINUTE_MS)
    report = tuned(cluster)
    [fair] = [trial for trial in report["trials"] if trial["changes"] == ["order: fair"]]
    assert (fair["killed"], fair["meanWaitSeconds"], report["advice"]) == (1, 0, None)


def test_the_command_prints_a_file_that_apply_reads(tmp_path, capsys):
    def printed(cluster, *flags):
        write_export(export := tmp_path / "log.jsonl", cluster.log)
        assert run(["tune", "--from", str(export), *flags]) == 0
        return capsys.readouterr()

    cluster = small_jobs_behind_a_long_one()
    out, err = printed(cluster, "-o", "yaml")
    assert "#   Queue default: strategy: BestEffortFIFO -> SmallestFirst" in out
    assert "Replaying with strategy: SmallestFirst" in err
    (tmp_path / "tuned.yaml").write_text(out)
    manifests = [each.wire() for each in read_config([str(tmp_path / "tuned.yaml")]).manifests]
    assert manifests == json.loads(printed(cluster, "-o", "json").out)["advice"]["manifests"]
    apply(cluster, *manifests)
    assert "Nothing helps" in printed(cluster).out
    job(idle := cluster_of(cpu=1), "alone", 1)
    assert "There is nothing to gain" in printed(idle).out
