import asyncio
import os

import pytest

from rota.services.runtime import precedence
from rota.services.runtime.precedence import give_way, go_first


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(precedence, "_PATIENCE_S", 3600)
    monkeypatch.setattr(precedence, "_HEAD_START_S", 0)


async def has_to_wait(folder):
    waiting = asyncio.create_task(give_way(folder))
    for _ in range(5):
        await asyncio.sleep(0)
    return not waiting.done() and waiting


async def test_the_others_wait_for_the_last_of_those_that_go_first(tmp_path):
    with go_first(tmp_path):
        with go_first(tmp_path):
            assert await has_to_wait(tmp_path)
        waiting = await has_to_wait(tmp_path)
        assert waiting
    await waiting
    assert not await has_to_wait(tmp_path)


async def test_nobody_waits_with_cores_to_spare_or_before_the_first_snapshot(tmp_path, monkeypatch):
    with go_first(tmp_path / "none"):
        assert not await has_to_wait(tmp_path / "none")
    monkeypatch.setattr(os, "cpu_count", lambda: precedence.ENOUGH_CORES)
    with go_first(tmp_path):
        assert not await has_to_wait(tmp_path)


async def test_one_that_never_catches_up_holds_nobody_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(precedence, "_PATIENCE_S", 0.01)
    with go_first(tmp_path):
        assert await asyncio.wait_for(give_way(tmp_path), 60) is None
