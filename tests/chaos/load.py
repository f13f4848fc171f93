"""Real jobs, submitted without pause, and what must be true of them at the end."""

import asyncio
import itertools
import math
import os
from collections import Counter
from signal import SIGKILL

import psutil

from rota.events import facts
from rota.events.bus.requests import publish_requests
from rota.events.requests import request_event
from tests.compose import AGENTS

NODE_TIMEOUT_S = 30
OWNER = "nobody"  # an agent that is root runs a pod as its owner
_NOTE_RUN = 'echo "$ROTA_POD $$ $WORD" >> runs'
_CONFIG = [
    {"kind": "Settings", "nodeTimeout": f"{NODE_TIMEOUT_S}s"},
    {
        "kind": "Queue",
        "name": "duel",
        "max": {"cpu": "50m"},
        "preemption": {"withinQueue": "lower"},
    },
]


class Load:
    """Short jobs, a few that run throughout, and one that urgent jobs keep preempting."""

    def __init__(self, rig, folder, per_second):
        self.exit_codes = {}  # of each acknowledged short job, by its request's id
        self._rig = rig
        self._folder = folder
        self._every_s = 1 / per_second
        self._numbers = itertools.count()
        self._sending = set()

    async def start(self):
        rig = self._rig
        applied = await rig.ask("config.apply", {"manifests": _CONFIG}, namespace="admin")
        assert isinstance(applied, facts.ConfigApplied), applied
        await rig.until(lambda: len(rig.state.nodes) == 2)
        await self._submit("hog", "exec sleep 9999", name="hog", queue="duel")
        await self._submit("resident", "exec sleep 9999", name="resident", count=2, maxPerNode=1)
        await rig.until(lambda: len(self._runs()) == 3)
        self._steady = rig.spawn(self._keep_submitting())

    async def finish(self):
        rig = self._rig
        await rig.stop(self._steady)
        await asyncio.gather(*self._sending)
        await rig.ask("workload.cancel", {"name": "none"})  # answered after all of the submits
        live = rig.state.workloads.values()
        await rig.until(lambda: len(live) == 2 and all(workload.pods for workload in live))

    def check(self):
        rig = self._rig
        # They have no names, so a request that took effect twice would make two workloads.
        queued = Counter(fact.asker.request_id for fact in rig.facts(facts.Queued))
        assert queued == Counter([*self.exit_codes, "hog", "resident"]), "lost or applied twice"
        assert rig.facts(facts.NodeLost) == []

        request_of = {fact.id: fact.asker.request_id for fact in rig.facts(facts.Queued)}
        ended = {request_of[fact.id]: fact.exit_code for fact in rig.facts(facts.Ended)}
        assert ended == self.exit_codes
        for kind in (facts.Preempted, facts.Requeued, facts.Stopping):
            evicted = [f for f in rig.facts(kind) if getattr(f, "cause", None) != "Error"]
            assert {request_of[fact.id] for fact in evicted} <= {"hog"}, evicted
        killed = [fact for fact in rig.facts(facts.Released) if fact.exit_code == 128 + SIGKILL]
        assert killed == [], "a pod was not told to stop"

        pods = {p.id: request_of[f.id] for f in rig.facts(facts.Admitted) for p in f.pods}
        runs = self._runs()
        assert max(Counter(pod for pod, _, _ in runs).values()) == 1, "a pod ran twice"
        assert all(pods[pod] == word for pod, _, word in runs), "a pod had another's env"
        ran = Counter(word for _, _, word in runs if word != "hog")
        assert ran == Counter([*self.exit_codes, "resident", "resident"])
        for pid in (pid for _, pid, word in runs if word == "resident"):
            assert psutil.Process(pid).cmdline() == ["sleep", "9999"]

    async def _keep_submitting(self):
        preempted = None
        for number in self._numbers:
            keys = {"nodeSelector": {"node": AGENTS[number % 2]}}
            # One urgent job for each attempt of the hog's, so that each has to preempt.
            hog = self._rig.state.find("lab/hog")
            if hog.pods and hog.attempt != preempted:
                keys, preempted = {"queue": "duel", "priority": 9}, hog.attempt
            self._sending.add(sending := asyncio.create_task(self._submit_short(number, keys)))
            sending.add_done_callback(self._sent)
            await asyncio.sleep(self._every_s)

    def _sent(self, sending):
        if not sending.cancelled() and not sending.exception():  # `finish` raises it
            self._sending.discard(sending)

    async def _submit_short(self, number, keys):
        await self._submit(f"job{number}", f"sleep 0.1; exit {number % 3}", **keys)
        self.exit_codes[f"job{number}"] = number % 3

    async def _submit(self, id, then, **keys):
        workload = {
            "resources": {"cpu": "50m"},
            "command": ["sh", "-c", f"{_NOTE_RUN}; {then}"],
            "env": {"WORD": id, "PATH": os.defpath},
            "workdir": str(self._folder),
        }
        event = request_event("workload.submit", workload | keys, id, "chaos")
        await publish_requests(self._rig.bus, "lab", OWNER, [event], patience_s=math.inf)

    def _runs(self):
        path = self._folder / "runs"
        lines = path.read_text().splitlines() if path.exists() else []
        return [(int(pod), int(pid), word) for pod, pid, word in map(str.split, lines)]
