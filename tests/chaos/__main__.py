"""Kill -9 and SIGSTOP services, agents and NATS leaders at random, under load.

python -m tests.chaos --kills 100
"""

import argparse
import asyncio
import logging
import random
import shutil
import statistics
import tempfile
from collections import defaultdict
from itertools import count
from pathlib import Path

from rota.events.facts import Preempted
from rota.events.subjects import WRITERS
from tests.chaos.faults import KILL, STOP
from tests.chaos.trial import open_trial
from tests.compose import AGENTS, SERVICES

BLACKOUT_EVERY = 50


def choose(dice, faults, number):
    if number % BLACKOUT_EVERY == BLACKOUT_EVERY // 2:
        return "SIGKILL all of NATS", faults.black_out()
    how = dice.choice([KILL, KILL, KILL, KILL, STOP])
    kind = dice.choice([*WRITERS, *WRITERS, "api", "agent", "agent", "NATS", "NATS", "NATS"])
    if kind in WRITERS:
        return f"{how.name} {kind}", faults.hit_decider(kind, how)
    if kind == "NATS":
        stream = dice.choice(["FACTS", "FACTS", "REQUESTS", "HEARTBEATS", "SECRETS"])
        return f"{how.name} a NATS leader", faults.hit_leader(stream, how)
    name = dice.choice(AGENTS if kind == "agent" else ["api", "api-b"])
    return f"{how.name} {kind}", faults.hit_for_a_second(name, how)


async def main(kills, seed, per_second):
    dice, stalls_s = random.Random(seed), defaultdict(list)
    folder = Path(tempfile.mkdtemp(prefix="rota-chaos-"))
    print(f"seed {seed}; if a check fails, the logs stay in {folder}")
    async with open_trial(folder, SERVICES, per_second) as trial:
        for number in count(1):
            if sum(len(stalls_s[name]) for name in stalls_s if KILL.name in name) == kills:
                break
            await asyncio.sleep(dice.random())
            name, fault = choose(dice, trial.faults, number)
            print(f"{number:4} {name:24}", end="", flush=True)
            stalls_s[name].append(await trial.stall_during_s(fault))
            print(f"no admission for {stalls_s[name][-1]:.2f} s", flush=True)
    shutil.rmtree(folder)

    print(
        f"\nall checks passed: {len(trial.load.exit_codes)} jobs, "
        f"{len(trial.rig.facts(Preempted))} preemptions, {trial.rig.state.position} commits"
    )
    for title, seconds in (("stall", stalls_s), ("take-over", trial.faults.takeovers_s)):
        print(f"\n{title + ', in seconds':26}times  median  longest")
        for name, each in sorted(seconds.items()):
            print(f"{name:26}{len(each):5}{statistics.median(each):8.2f}{max(each):9.2f}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--kills", type=int, default=100, help="pauses come on top")
parser.add_argument("--seed", type=int, default=random.randrange(10**6))
parser.add_argument("--per-second", type=float, default=20, help="jobs submitted")
flags = parser.parse_args()
logging.disable(logging.WARNING)  # this process, too, keeps losing NATS
asyncio.run(main(flags.kills, flags.seed, flags.per_second))
