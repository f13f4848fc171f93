"""What a real keeper does by the terms that it was last given."""

import os
import signal

import psutil

from rota.services.agent.keeper.fence import lease_clock_s
from tests.services.agent.keeper.test_keeper import WAITS, stand  # noqa: F401
from tests.services.agent.watching import is_alive, keeper_of, kill, number_in, until

# ruff: noqa: F811


def terms(lease_s, pods=(1,), pausing=(1,), limits_s=(), grace_ms=60_000):
    now_s = lease_clock_s()
    return {
        "until_s": None if lease_s is None else now_s + lease_s,
        "pods": pods,
        "pausing": pausing,
        "limits_s": [(pod, now_s + left_s) for pod, left_s in limits_s],
        "grace_ms": grace_ms,
    }


def is_stopped(pid):
    return psutil.Process(pid).status() == psutil.STATUS_STOPPED


async def sleeper(stand, pod, before=""):
    stand.start(pod, f"{before} echo $$ >pid{pod}; exec sleep 600")
    return await number_in(stand.folder / f"pid{pod}")


async def test_with_no_agent_it_pauses_every_process_of_the_pods_that_must_and_no_other(stand):
    daemon = "(env -i /usr/bin/setsid /bin/sh -c 'echo $$ >daemon; exec /bin/sleep 600' &);"
    pids = [await sleeper(stand, 1, daemon), await number_in(stand.folder / "daemon")]
    stand.order(terms=terms(1, pods=[1, 2]))
    other = await sleeper(stand, 2)  # so the terms were read: a hang-up can lose the last order
    await stand.stack.aclose()
    await until(lambda: all(map(is_stopped, pids)))
    assert not is_stopped(other)

    os.kill(pids[0], signal.SIGCONT)
    await until(lambda: is_stopped(pids[0]))
    await stand.connect()
    stand.order(terms=terms(600, pods=[1, 2]))
    await until(lambda: not any(map(is_stopped, pids)))
    await kill(*pids)  # the daemon has no mark, by which the stand would find it


async def test_it_thaws_neither_what_was_given_up_nor_what_its_user_had_suspended(stand):
    given_up, suspended, kept = [await sleeper(stand, pod) for pod in (1, 2, 3)]
    os.kill(suspended, signal.SIGSTOP)
    await until(lambda: is_stopped(suspended))
    stand.order(terms=terms(0, pods=[1, 2, 3], pausing=[1, 2, 3]))
    await until(lambda: is_stopped(given_up) and is_stopped(kept))
    stand.order(terms=terms(600, pods=[2, 3], pausing=[2, 3]))
    await until(lambda: not is_stopped(kept))
    assert is_stopped(given_up) and is_stopped(suspended)


async def test_the_next_keeper_thaws_what_the_last_one_paused(stand):
    pid = await sleeper(stand, 1)
    stand.order(terms=terms(0))
    await until(lambda: '"paused": true' in (stand.spool / "journal").read_text())
    await kill(keeper_of(pid)[0])
    await stand.connect()
    stand.order(terms=terms(600))
    await until(lambda: not is_stopped(pid))


async def test_a_new_agent_leaves_the_lease_as_it_was(stand):
    stand.order(terms=terms(600))
    stand.order(terms=terms(None))
    assert not is_stopped(await sleeper(stand, 1))


async def test_it_starts_no_pod_on_a_lease_that_has_run_out(stand):
    stand.order(terms=terms(0))
    stand.start(1, "true")
    status = await stand.end(1)
    assert (status.ran, status.cause) == (False, "node")


async def test_a_pod_pauses_when_its_own_lease_runs_out_and_none_is_shortened_or_lifted(stand):
    short, long = await sleeper(stand, 1), await sleeper(stand, 2)

    def lease(first_s, second_s):
        leased_s = [(1, lease_clock_s() + first_s), (2, lease_clock_s() + second_s)]
        stand.order(terms=terms(600, pods=[1, 2], pausing=[]) | {"leased_s": leased_s})

    lease(0.2, 600)
    lease(0, 0)
    stand.order(terms=terms(600, pods=[1, 2], pausing=[]))
    await until(lambda: is_stopped(short))
    assert not is_stopped(long)
    lease(600, 0)
    await until(lambda: not is_stopped(short))


async def test_a_paused_pod_is_killed_after_its_limit_and_runs_no_handler(stand):
    pid = await stand.waiting_pod(f"trap 'touch termed' TERM; {WAITS}")
    stand.order(terms=terms(0, limits_s=[(1, 0.1)], grace_ms=200))
    status = await stand.end(1)
    assert (status.exit_code, status.cause, is_alive(pid)) == (137, "limit", False)
    assert not (stand.folder / "termed").exists()


async def test_a_cgroup_is_frozen_with_its_pod(stand):
    cgroup = stand.folder / "mock-cgroup"
    await stand.waiting_pod(cgroup=str(cgroup))
    for lease_s, frozen in ((0, "1"), (600, "0")):
        stand.order(terms=terms(lease_s))
        await until(lambda: (cgroup / "cgroup.freeze").exists())
        await until(lambda frozen=frozen: (cgroup / "cgroup.freeze").read_text() == frozen)


async def test_a_cgroup_that_cannot_be_joined_is_the_nodes_fault_and_a_lost_command_is_not(stand):
    (stand.folder / "mock-cgroup/cgroup.procs").mkdir(parents=True)
    stand.start(1, "true", cgroup=str(stand.folder / "mock-cgroup"))
    stand.start(2, ["no-such-command"])
    assert [(await stand.end(pod)).cause for pod in (1, 2)] == ["node", None]
