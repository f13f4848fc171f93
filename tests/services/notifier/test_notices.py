from pathlib import Path

import pytest

from rota.events.commits import decode_commit
from rota.events.errors import Invalid
from rota.events.workloads import Workload
from rota.formats.slurm.batch import read_batch
from rota.projections.cluster.fold import fold
from rota.projections.cluster.state import Cluster
from rota.services.notifier.notices import fold_with_notices, nearing_their_limits
from rota.services.notifier.wording import headline
from rota.services.runtime.chain import Chain
from rota.services.runtime.dumps.format import dump_state, load_state
from rota.simulator.stand_ins import Behaviour, Errand
from tests.foreseeing import MINUTE_MS, busy_cluster, cluster_of, submit, wait


def told(cluster):
    wait(cluster, 60 * MINUTE_MS)
    state = Cluster()
    notices = [n for record in cluster.log for n in fold_with_notices(state, decode_commit(record))]
    assert len({notice.key for notice in notices}) == len(notices)
    return [headline(notice).removeprefix("default/") for notice in notices]


def failing(cluster, name, **keys):
    workload = {"name": name, "resources": {"cpu": 1}} | keys
    cluster.ask(Errand("workload.submit", workload, Behaviour(MINUTE_MS, exit_code=3)))


def test_only_what_was_asked_for_is_told_and_each_event_once():
    cluster = cluster_of(cpu=1)
    submit(cluster, "quiet", runs_for_ms=MINUTE_MS)
    submit(cluster, "good", runs_for_ms=MINUTE_MS, notify=["started", "failed"])
    failing(cluster, "bad", notify=["failed", "ended"])
    submit(cluster, "next", after=["bad"], notify="unmet")
    submit(cluster, "slow", timeLimit="1m", notify="timedOut")
    submit(cluster, "unwanted", notify="failed")
    submit(cluster, "dropped", notify={})
    cluster.ask(*(Errand("workload.cancel", {"name": name}) for name in ("unwanted", "dropped")))
    assert told(cluster) == [
        "dropped (id 7) was cancelled",
        "good (id 2) started",
        "bad (id 3) failed with exit code 3",
        "next (id 4) was cancelled (Dependency)",
        "slow (id 5) failed (TimeLimit)",
    ]


def test_a_retry_is_a_requeue_and_a_start_and_only_the_last_attempt_fails():
    cluster = cluster_of(cpu=2)
    failing(cluster, "twice", count=2, retries=1, notify=["started", "requeued", "failed"])
    assert [line.removeprefix("twice (id 1) ") for line in told(cluster)] == [
        "started",
        "was requeued (Error)",
        "started",
        "failed with exit code 3",
    ]


def test_an_array_is_told_of_once_unless_each_is_asked_for():
    cluster = cluster_of(cpu=2)
    when = ["started", "ended"]
    failing(cluster, "whole", array={"indexes": "0-2"}, notify=when)
    wait(cluster, 10 * MINUTE_MS)
    each = {"when": when, "each": True}
    submit(cluster, "each", cpu=2, runs_for_ms=MINUTE_MS, array={"indexes": "0-1"}, notify=each)
    assert told(cluster) == [
        "whole (an array of 3, id 1) started",
        "whole (an array of 3, id 1) failed with exit code 3",
        "each.0 (id 6) started",
        "each.0 (id 6) succeeded",
        "each.1 (id 7) started",
        "each.1 (id 7) succeeded",
    ]


def test_a_workload_that_is_queued_and_cancelled_in_one_commit_is_told_of():
    cluster = cluster_of(cpu=1)
    cluster.ask(
        Errand("workload.submit", {"name": "brief", "notify": "ended"}),
        Errand("workload.cancel", {"name": "brief"}),
    )
    assert told(cluster) == ["brief (id 1) was cancelled"]


def test_each_part_of_a_time_limit_is_told_of_as_it_passes_also_from_a_snapshot():
    cluster = cluster_of(cpu=1)
    submit(cluster, "long", timeLimit="100m", notify=["limit50", "limit90"])
    state, _ = load_state(dump_state(cluster.state, Chain()))

    def between(*minutes):
        times_ms = (cluster.now_ms + each * MINUTE_MS for each in minutes)
        return [notice.occasion for notice in nearing_their_limits(state, *times_ms)]

    assert (between(0, 49), between(49, 50), between(50, 99)) == ([], ["limit50"], ["limit90"])


def test_it_folds_the_same_state_as_every_other_service():
    ours, theirs = Cluster(), Cluster()
    for record in busy_cluster(1, steps=30).log:
        fold_with_notices(ours, decode_commit(record))
        fold(theirs, decode_commit(record))
    assert dump_state(ours, Chain()) == dump_state(theirs, Chain())


@pytest.mark.parametrize(
    "to",
    [
        "ann@lab.test\r\nBcc: bob@far.test",
        "ann@lab.test\n",
        "bob@far.test,ann@lab.test",
        "bob%far.test@lab.test",
        '"bob@far.test"@lab.test',
        "=?utf-8?q?bob?=@lab.test",
        "http://127.0.0.1/hook",
        "a" * 300,
    ],
)
def test_a_recipient_is_one_plain_address(to):
    with pytest.raises(Invalid, match=r"notify\.to.*is neither a user's name nor an address"):
        Workload.parse({"notify": {"to": to}})


def sbatch(*flags):
    batch = read_batch([*flags, "--wrap", "true"], {}, Path("/"))
    return batch.workload.wire().get("notify"), batch.notes


def test_slurms_mail_flags_keep_their_meaning():
    assert sbatch("--mail-user=ann") == (None, [])
    assert sbatch("--mail-type=ALL", "--mail-type=NONE") == (None, [])
    assert sbatch("--mail-type=begin", "--mail-type=FAIL,TIME_LIMIT_90,ARRAY_TASKS") == (
        {"when": ["started", "failed", "limit90"], "each": True},
        [],
    )
    assert sbatch("--mail-type=END", "--mail-user=ann,bob@lab.test") == (
        {"when": ["ended"], "to": ["ann", "bob@lab.test"]},
        [],
    )


def test_a_mistake_in_them_is_named_and_stops_the_job_only_if_no_type_is_known():
    assert sbatch("--mail-type=END,DONE", "--mail-user=<you>") == (
        {"when": ["ended"]},
        [
            "--mail-type: not honoured for 'DONE', which is no type",
            "--mail-user: not honoured for '<you>'; the job's owner is told",
        ],
    )
    with pytest.raises(Invalid, match="--mail-type: 'DONE' is not one of BEGIN"):
        sbatch("--mail-type=DONE")
