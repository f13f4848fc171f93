import json
import os
from dataclasses import replace

import pytest

from rota.cli.main import run
from rota.events.manifests import Queue, Settings, parse_manifest
from rota.formats.traces import read_trace
from rota.simulator.replay import Replay
from rota.simulator.stand_ins import StandIns
from rota.simulator.virtual import VirtualCluster

EASY = "{kind: Queue, name: default, reserveAfter: 0s}"
FIFO = "{kind: Queue, name: default, reserveAfter: never, strategy: StrictFIFO}"

whole_trace = pytest.mark.skipif(
    not os.environ.get("ROTA_LONG_TESTS"), reason="takes minutes: run `make long-test`"
)


@pytest.fixture
def replay(capsys, tmp_path):
    def replay(trace, *flags, config=None):
        if config:
            (tmp_path / "config.yaml").write_text(config)
            flags = (*flags, "--config", tmp_path / "config.yaml")
        assert run(list(map(str, ["simulate", "--trace", trace, "-o", "json", *flags]))) == 0
        return json.loads(capsys.readouterr().out)

    return replay


@pytest.fixture
def small_log(tmp_path):
    # submit, run, processors, requested time, group
    jobs = [(0, 100, 3, 100, 1), (10, 50, 4, 50, 1), (20, 80, 1, 80, 2), (20, 200, 1, 200, 2)]
    return log_of(tmp_path, [*jobs, (30, 0, 1, 10, 1), (40, 10, 9, 10, 1)])


def log_of(tmp_path, jobs):
    rows = [
        f"{id} {at} -1 {run} {cpus} -1 -1 {cpus} {limit} -1 1 7 {group} -1 -1 -1 -1 -1"
        for id, (at, run, cpus, limit, group) in enumerate(jobs, 1)
    ]
    (tmp_path / "small.swf").write_text("\n".join(["; MaxProcs: 4", *rows, ""]))
    return tmp_path / "small.swf"


def test_easy_lets_in_only_the_job_that_ends_before_the_head_starts(replay, small_log):
    found = replay(small_log, config=EASY)
    assert (found["submitted"], found["skipped"], found["ended"], found["neverFits"]) == (
        5,
        1,
        4,
        1,
    )
    assert found["resourceSeconds"] == {"cpu": 780, "gpu": 0}
    assert found["makespanSeconds"] == 350
    assert found["utilization"]["cpu"] == pytest.approx(780 / (4 * 350))
    assert found["meanWaitSeconds"] == (0 + 90 + 0 + 130) / 4
    assert found["p95WaitSeconds"] == 130
    assert found["meanBoundedSlowdown"] == pytest.approx((1 + 140 / 50 + 1 + 330 / 200) / 4)


def test_strict_fifo_lets_nothing_pass(replay, small_log):
    assert replay(small_log, config=FIFO)["meanWaitSeconds"] == (0 + 90 + 130 + 130) / 4


def test_a_live_replay_through_separate_processes_comes_close(replay, small_log):
    found = replay(small_log, "--live", "--speed", "100", config=FIFO)
    assert (found["ended"], found["neverFits"]) == (4, 1)
    assert found["resourceSeconds"]["cpu"] >= 780


def test_a_live_replay_ends_even_if_no_time_is_left_of_any_default(replay, small_log):
    found = replay(small_log, "--live", "--speed", "1e9")
    assert (found["ended"], found["skipped"], found["neverFits"]) == (4, 1, 1)


@pytest.mark.parametrize(
    ("config", "wait_s", "grace_ms"),
    [
        ([], 900 + 1000, 3_000),
        ([Queue.parse({"kind": "Queue", "name": "root", "order": "fifo"})], 900 + 1000, 3_000),
        ([Queue.parse({"kind": "Queue", "name": "root", "reserveAfter": "never"})], 2400, 3_000),
        ([Settings.parse({"kind": "Settings", "gracePeriod": "0s"})], 900 + 1000, 0),
    ],
)
async def test_speed_divides_the_default_times_too(tmp_path, config, wait_s, grace_ms):
    # The wide job has waited for five minutes when the last comes, which must then not pass it.
    jobs = [(0, 1000, 3, 1000, 1), (100, 500, 4, 500, 1), (500, 2000, 1, 2000, 1)]
    cluster = VirtualCluster()
    found = await Replay(cluster, read_trace(log_of(tmp_path, jobs)), speed=10).run(config)
    assert found["meanWaitSeconds"] == pytest.approx(wait_s / 3)
    assert cluster.state.config.settings.grace_period_ms == grace_ms


WEEK_S = 7 * 86_400
BUDGET = {"cpu": "1h", "per": "day"}
WINDOW = {"kind": "Window", "name": "w", "start": "2030-01-01T01:30", "duration": "2h"}


@pytest.mark.parametrize("speed", [1, 10])
@pytest.mark.parametrize(
    ("manifest", "wait_s"),
    [
        ({"kind": "Queue", "name": "default", "budget": BUDGET}, 86_400 - 5_000),
        ({"kind": "Queue", "name": "default", "perUser": {"budget": BUDGET}}, 86_400 - 5_000),
        (WINDOW, 12_600 - 5_000),
        (WINDOW | {"start": "2029-12-25T01:30", "repeat": "weekly"}, 12_600 - 5_000),
    ],
    ids=["budget", "of a user", "window", "weekly"],
)
async def test_speed_divides_budgets_and_windows(tmp_path, manifest, wait_s, speed):
    trace = read_trace(log_of(tmp_path, [(0, 1000, 4, 1000, 1), (5000, 1000, 1, 1000, 1)]))
    found = await Replay(VirtualCluster(), trace, speed).run([parse_manifest(manifest)])
    assert (found["ended"], found["longestWaitSeconds"]) == (2, wait_s)


def test_a_live_replay_outlasts_a_window_in_which_nothing_runs(replay, tmp_path):
    config = "{kind: Window, name: w, start: '2030-01-01T00:00', duration: 2h}"
    trace = log_of(tmp_path, [(0, 10, 1, 7200, 1)])
    assert replay(trace, "--live", "--speed", "3600", config=config)["ended"] == 1


async def test_a_replay_ends_though_a_weekly_window_keeps_a_job_out_for_ever(tmp_path):
    trace = read_trace(log_of(tmp_path, [(0, 10, 1, 2 * WEEK_S, 1), (0, 10, 1, 10, 1)]))
    found = await Replay(VirtualCluster(), trace).run(
        [parse_manifest(WINDOW | {"repeat": "weekly"})]
    )
    assert (found["submitted"], found["ended"]) == (2, 1)


@pytest.mark.parametrize("flags", [(), ("--at-once",)], ids=["timed", "at once"])
@pytest.mark.long
@whole_trace
def test_the_alibaba_trace_is_accounted_for_exactly_and_no_pod_waits(replay, shared_data, flags):
    nodes = shared_data / "traces/openb_node_list_all_node.csv"
    found = replay(shared_data / "traces/openb_pod_list_default.csv", "--nodes", nodes, *flags)
    assert found["resourceSeconds"] == {"cpu": 2_506_537_593.492, "gpu": 185_294_426.970}
    assert (found["ended"], found["skipped"], found["meanWaitSeconds"]) == (7_255, 897, 0)


@pytest.mark.long
@whole_trace
def test_the_kth_log_gives_the_results_of_textbook_easy_and_fifo(replay, shared_data):
    log = shared_data / "traces/KTH-SP2-1996-2.1-cln.swf.gz"
    easy = replay(log, config=EASY)
    assert easy["ended"] == 28_467
    assert (round(easy["meanWaitSeconds"]), round(easy["meanBoundedSlowdown"], 1)) == (6_891, 92.8)
    assert round(replay(log, config=FIFO)["meanWaitSeconds"]) == 354_176


@pytest.mark.long
@pytest.mark.timeout(900)
@whole_trace
def test_smallest_first_shortens_the_waits_of_the_kth_log(replay, shared_data):
    log = shared_data / "traces/KTH-SP2-1996-2.1-cln.swf.gz"
    found = replay(log, config=EASY.replace("}", ", strategy: SmallestFirst}"))
    assert found["meanWaitSeconds"] <= 5_600
    assert found["meanBoundedSlowdown"] <= 50
    assert found["longestWaitSeconds"] <= 6 * 86_400


@pytest.mark.long
@pytest.mark.timeout(900)
@whole_trace
async def test_guests_shorten_the_waits_of_the_kth_log_without_its_time_limits(shared_data):
    trace = read_trace(shared_data / "traces/KTH-SP2-1996-2.1-cln.swf.gz")
    trace.rows[:] = [replace(row, time_limit_ms=None) for row in trace.rows]
    found = {}
    for backfill in ("byTimeLimit", "evictable"):
        keys = {"kind": "Queue", "name": "default", "reserveAfter": "0s", "backfill": backfill}
        cluster = VirtualCluster(StandIns(report_starts=False), keep_log=False)
        found[backfill] = await Replay(cluster, trace).run([Queue.parse(keys)])
    assert found["evictable"]["ended"] == 28_467
    for figure in ("meanWaitSeconds", "longestWaitSeconds"):
        assert found["evictable"][figure] < found["byTimeLimit"][figure]


def test_the_work_that_an_evicted_guest_had_done_is_counted_as_lost(replay, tmp_path):
    log = log_of(tmp_path, [(0, 100, 3, 100, 1), (10, 50, 4, 50, 1), (20, 200, 1, 200, 1)])
    found = replay(log, config=EASY.replace("}", ", backfill: evictable}"))
    assert (found["preemptions"], found["lostResourceSeconds"]["cpu"]) == (1, 80)
    assert found["longestWaitSeconds"] == 130
