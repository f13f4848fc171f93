"""Kill, freeze and cut off services, agents and NATS servers, and fill their disks, under load.

python -m tests.chaos --faults 100
"""

import argparse
import asyncio
import logging
import math
import random
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from rota.events.bus.notes import describe_log
from rota.events.bus.retry import persist
from rota.events.facts import Preempted, Updated
from rota.events.subjects import WRITERS
from tests.chaos.faults import CUT, FILL, KILL, STOP
from tests.chaos.machines import SMALL_DISKS, Machines, isolate
from tests.chaos.trial import open_trial
from tests.compose import AGENTS, SERVICES

NODE_TIMEOUT = "20s"  # an agent takes up to 11 s to leave a server that has gone silent
STREAMS = ("FACTS", "FACTS", "REQUESTS", "HEARTBEATS", "SECRETS")


def deal(dice, faults, only):
    """Fifty faults, each a name and what makes it. They are shuffled, so every kind comes up."""

    def cards(times, how, whom, make, *choices):
        def fault():
            return make(*map(dice.choice, choices), *([] if how is None else [how]))

        return [(f"{how} {whom}" if how else whom, fault)] * times

    deck = [
        *(card for each in WRITERS for card in cards(3, KILL, each, faults.hit_decider, [each])),
        *(card for each in WRITERS for card in cards(1, STOP, each, faults.hit_decider, [each])),
        *cards(2, KILL, "api", faults.hit_for_a_second, ["api", "api-b"]),
        *cards(1, STOP, "api", faults.hit_for_a_second, ["api", "api-b"]),
        *cards(4, KILL, "an agent", faults.hit_for_a_second, AGENTS),
        *cards(1, STOP, "an agent", faults.hit_for_a_second, AGENTS),
        *cards(2, CUT, "an agent", faults.hit_for_a_second, AGENTS),
        *cards(1, KILL, "an agent, until lost", faults.lose_a_node),
        *cards(4, STOP, "an agent, until lost", faults.lose_a_node),
        *cards(5, CUT, "an agent, until lost", faults.lose_a_node),
        *cards(4, None, f"{FILL} an agent", faults.fill_a_spool, AGENTS),
        *cards(1, None, f"{CUT} both queues", faults.deafen, ["queues"]),
        *cards(6, KILL, "a NATS leader", faults.hit_leader, STREAMS),
        *cards(1, STOP, "a NATS leader", faults.hit_leader, STREAMS),
        *cards(3, CUT, "a NATS leader", faults.hit_leader, STREAMS),
        *cards(1, FILL, "a NATS server", faults.hit_server, SMALL_DISKS[:1]),
        *cards(1, KILL, "all of NATS", faults.black_out),
        *cards(1, CUT, "all of NATS", faults.black_out),
    ]
    deck = [card for card in deck if only in card[0]]
    assert deck, f"no fault has {only!r} in its name"
    while True:
        dice.shuffle(deck)
        yield from deck


async def main(flags):
    dice, stalls_s = random.Random(flags.seed), defaultdict(list)
    folder = Path(tempfile.mkdtemp(prefix="rota-chaos-"))
    print(f"seed {flags.seed}; if a check fails, the logs stay in {folder}")
    settings = {"nodeTimeout": NODE_TIMEOUT} | ({"whenCutOff": "runOn"} if flags.run_on else {})
    if flags.keep_commits:
        settings["retention"] = {"keep": "1s", "keepCommits": flags.keep_commits}
    async with open_trial(folder, SERVICES, flags.per_second, settings, Machines) as trial:
        end_s = time.monotonic() + 60 * flags.minutes
        chosen = deal(dice, trial.faults, flags.only)
        for number, (name, fault) in zip(range(1, flags.faults + 1), chosen, strict=False):
            if time.monotonic() > end_s:
                break
            await asyncio.sleep(dice.random())
            print(f"{number:4} {name:34}", end="", flush=True)
            stalls_s[name].append(await trial.stall_during_s(fault()))
            print(f"no admission for {stalls_s[name][-1]:.2f} s", flush=True)
        stream = await persist("looking at the log", lambda: describe_log(trial.rig.bus))
    shutil.rmtree(folder)

    rig, stamps = trial.rig, trial.stamps
    late = sum(len(fact.succeeded_late) for fact in rig.facts(Updated))
    print(
        f"\nall checks passed: {sum(map(len, stalls_s.values()))} faults, "
        f"{len(trial.load.exit_codes)} jobs, "
        f"{len(rig.facts(Preempted))} preemptions, {rig.state.position} commits, "
        f"{stream.first - 1} of them trimmed\n"
        f"{len(trial.faults.lost)} nodes lost, {stamps.pauses()} pauses thawed, "
        f"{late} late successes, {len(stamps.gaps_s())} reruns and no overlap"
    )
    if moves_s := [gap_s for (job, _), gap_s in stamps.gaps_s().items() if job == "rover"]:
        print(f"the rover had stood still for at least {min(moves_s):.1f} s when it ran elsewhere")
    for title, seconds in (("stall", stalls_s), ("take-over", trial.faults.takeovers_s)):
        print(f"\n{title + ', in seconds':34}times  median  longest")
        for name, each in sorted(seconds.items()):
            print(f"{name:34}{len(each):5}{statistics.median(each):8.2f}{max(each):9.2f}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=100)
parser.add_argument("--minutes", type=float, default=math.inf, help="after which no fault begins")
parser.add_argument("--only", default="", metavar="WORDS", help="faults with these in their names")
parser.add_argument("--run-on", action="store_true", help="do not pause, to see the check fail")
parser.add_argument("--keep-commits", type=int, default=3000, help="for retention; 0 for none")
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
parser.add_argument("--per-second", type=float, default=20, help="jobs submitted")
flags = parser.parse_args()
isolate()
logging.disable(logging.WARNING)  # this process, too, keeps losing NATS
asyncio.run(main(flags))
