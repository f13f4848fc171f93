"""That the benchmarks run and check their results. How fast they are is not judged here."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmarks import kueue
from benchmarks.figures import Figure, WrongResult, percentile, ratio
from benchmarks.frontend import open_frontend
from benchmarks.peers.apart import SLURM, measure_peer
from benchmarks.peers.release import RELEASE, RELEASED_PYTHON
from benchmarks.report import as_svg, table_line
from rota.client import connect
from rota.events.errors import first_cause


def test_a_quick_run_reports_each_row_that_was_named(tmp_path):
    rows = ["lifecycles", "decisions", "replay"]
    command = [sys.executable, "-m", "benchmarks", *rows, "--quick", "--out", tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = json.loads((tmp_path / "results.json").read_text())
    assert list(results["rows"]) == rows
    for row, figures in results["rows"].items():
        assert figures
        for figure in figures:
            if RELEASED_PYTHON.exists() or RELEASE not in figure["what"]:
                assert figure["value"] > 0
            assert f"| {row} | {figure['what']} |" in done.stdout


async def test_kueues_runner_sees_every_workload_to_its_end(cluster):
    async with connect(cluster) as rota:
        await rota.apply(kueue.manifests(kueue.TINY))
        async with open_frontend(cluster) as frontend:
            runner = kueue.Runner(kueue.TINY, frontend)
            await runner.run()
        ended = await rota.history(types=["ended"])
    assert len(ended) == len(runner.workloads) == 24


async def test_a_workload_that_fails_spoils_the_result(cluster):
    async with connect(cluster) as rota:
        await rota.apply(kueue.manifests(kueue.TINY))
    with pytest.raises(ExceptionGroup) as raised:
        async with open_frontend(cluster) as frontend:
            frontend.submit(queue="q0")
            async for kind, event in frontend.facts_until_ended(1):
                if kind == "admitted":
                    frontend.finish(event, exit_code=1)
    assert isinstance(first_cause(raised.value), WrongResult)


async def test_a_peer_that_is_not_installed_is_skipped_and_not_beaten(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    slurm = await measure_peer(SLURM, "array_per_s", 1, "jobs", "jobs/s")
    assert "| skipped |  |  | not installed" in table_line("jobs", slurm)
    assert ratio("ahead", Figure("rota", 9, "jobs/s"), slurm, at_least=1).margin is None


@pytest.mark.parametrize(
    ("target", "cells"),
    [
        ({"at_least": 5}, "≥ 5 | yes"),
        ({"at_least": 6}, "≥ 6 | **no**"),
        ({"at_most": 5}, "≤ 5 | yes"),
        ({"at_most": 4}, "≤ 4 | **no**"),
    ],
)
def test_a_figure_is_judged_against_its_target(target, cells):
    figure = Figure("a < b", 5, "ms", **target)
    assert table_line("row", figure) == f"| row | a < b | 5 ms | {cells} |  |"
    assert "a < b (5 ms)" in ElementTree.fromstring(as_svg({"row": [figure]})).itertext()


def test_a_percentile_is_one_of_the_samples():
    assert [percentile(range(200, 0, -1), percent) for percent in (50, 99, 100)] == [100, 198, 200]
