"""The released rota, as `.ci/install-release` leaves it."""

from pathlib import Path

from ..figures import Figure

RELEASE = "release 8f65f0f"
RELEASED_PYTHON = Path(__file__).parents[2] / ".venv-release/bin/python"


def without_release(what: str, unit: str) -> Figure:
    return Figure(f"{what}: {RELEASE}", None, unit, note="not installed: .ci/install-release")
