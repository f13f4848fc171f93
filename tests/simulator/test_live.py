import subprocess
import sys
from pathlib import Path

import pytest

from rota.simulator.scenario import read_scenario

CHECKOUT = Path(__file__).parents[2]
FOLDERS = sorted(CHECKOUT.glob("tests/scenarios/*/")) + list(CHECKOUT.glob("docs/policy/"))


def simulate_live(*paths):
    command = [sys.executable, "-m", "rota.cli", "simulate", "--live", *paths]
    return subprocess.run(command, capture_output=True, text=True)


def is_short(file):
    """One that lets hours or days pass is for the virtual clock alone."""
    steps = read_scenario(file).steps
    return sum(step.wait_ms or step.restart_ms or 0 for step in steps) < 60_000


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_every_short_scenario_holds_on_the_real_services(folder):
    files = list(filter(is_short, folder.glob("*.yaml")))
    run = simulate_live(*files)
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count("ok  ") == len(files) > 0


def test_a_wrong_expectation_fails_live_too(tmp_path):
    story = (CHECKOUT / "tests/scenarios/preemption/surgical.yaml").read_text()
    (tmp_path / "wrong.yaml").write_text(story.replace("preempted: 4", "preempted: 3"))
    run = simulate_live(tmp_path / "wrong.yaml")
    assert run.returncode == 1
    assert "step 6: workloads.app1.preempted: expected 3, found 4" in run.stdout
