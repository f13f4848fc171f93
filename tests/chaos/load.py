"""Real jobs, submitted without pause, and what must be true of them at the end."""

import asyncio
import itertools
import math
import os
from collections import Counter
from contextlib import suppress
from signal import SIGKILL

import psutil

from rota.events import facts
from rota.events.bus.requests import publish_requests
from rota.events.errors import Refused, TimedOut
from rota.events.requests import request_event
from tests.chaos.stamps import KEEP_STAMPING, STAMP, Stamps
from tests.compose import AGENTS

OWNER = "nobody"  # an agent that is root runs a pod as its owner
_NOTE_RUN = 'echo "$ROTA_POD $$ $WORD" >> runs'
_DUEL = {
    "kind": "Queue",
    "name": "duel",
    "max": {"cpu": "50m"},
    "preemption": {"withinQueue": "lower"},
}
_ENDLESS = {"hog": {"queue": "duel"}, "resident": {"count": 2, "maxPerNode": 1}, "rover": {}}


def _runs_on(pid, word):
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return process.environ().get("WORD") == word and process.status() != psutil.STATUS_STOPPED
    return False


class Load:
    """Short jobs, and three endless ones.

    Urgent jobs keep preempting the hog. The resident has a pod on each node. The rover moves
    at once when its node is lost.
    """

    def __init__(self, rig, folder, per_second):
        self.exit_codes = {}  # of each acknowledged short job, by its request's id
        self._rig = rig
        self._folder = folder
        self._every_s = 1 / per_second
        self._numbers = itertools.count()
        self._sending = set()

    async def start(self, settings):
        rig = self._rig
        manifests = [{"kind": "Settings", **settings}, _DUEL]
        applied = await rig.ask("config.apply", {"manifests": manifests}, namespace="admin")
        assert isinstance(applied, facts.ConfigApplied), applied
        await rig.until(lambda: len(rig.state.nodes) == 2)
        for name, keys in _ENDLESS.items():
            await self._submit(name, KEEP_STAMPING, name=name, **keys)
        await rig.until(lambda: len(self._runs()) == 4)
        self._steady = rig.spawn(self._keep_submitting())

    async def finish(self):
        rig = self._rig
        await rig.stop(self._steady)
        await asyncio.gather(*self._sending)
        await rig.ask("workload.cancel", {"name": "none"})  # answered after all of the submits
        live = rig.state.workloads.values()
        await rig.until(lambda: len(live) == len(_ENDLESS) and all(w.has_started for w in live))
        pods = set(rig.state.pods)
        await rig.until(lambda: pods <= {pod for pod, _, _ in self._runs()})

    def stamps(self):
        text = (self._folder / "stamps").read_text()
        return Stamps(text[: text.rfind("\n")])

    def check(self, lost, withdrawn):
        """`lost` and `withdrawn` are the nodes that faults were meant to take out, in order."""
        rig = self._rig
        # They have no names, so a request that took effect twice would make two workloads.
        queued = Counter(fact.asker.request_id for fact in rig.facts(facts.Queued))
        assert queued == Counter([*self.exit_codes, *_ENDLESS]), "lost or applied twice"
        assert [fact.name for fact in rig.facts(facts.NodeLost)] == lost
        assert {fact.name for fact in rig.facts(facts.NodeReport) if fact.withdrawn} == set(
            withdrawn
        )
        assert self.stamps().overlaps_s() == {}, "two attempts ran at once"

        request_of = {fact.id: fact.asker.request_id for fact in rig.facts(facts.Queued)}
        ended = {request_of[fact.id]: fact.exit_code for fact in rig.facts(facts.Ended)}
        assert ended == self.exit_codes
        assert {request_of[fact.id] for fact in rig.facts(facts.Preempted)} <= {"hog"}
        excuses = (
            *(f"the node {node} was lost" for node in lost),
            *["cannot write in"] * bool(withdrawn),
        )
        for fact in rig.facts(facts.Stopping):
            assert fact.cause in ("Error", "Unwanted") or fact.message.startswith(excuses), fact
        killed = [fact for fact in rig.facts(facts.Released) if fact.exit_code == 128 + SIGKILL]
        assert killed == [], "a pod was not told to stop"

        pods = {p.id: request_of[f.id] for f in rig.facts(facts.Admitted) for p in f.pods}
        runs = self._runs()
        assert max(Counter(pod for pod, _, _ in runs).values()) == 1, "a pod ran twice"
        assert all(pods[pod] == word for pod, _, word in runs), "a pod had another's env"
        stopped = {
            pod for fact in rig.facts((facts.Stopping, facts.Preempted)) for pod in fact.pods
        }
        spared = {pod for fact in rig.facts(facts.Updated) for pod in fact.succeeded_late}
        counted = Counter(word for pod, _, word in runs if pod not in stopped)
        counted |= Counter(word for pod, _, word in runs if pod in spared)
        assert counted == Counter([*self.exit_codes, *_ENDLESS, "resident"]), "not run just once"
        for pod, pid, word in runs:
            if word in _ENDLESS:
                assert _runs_on(pid, word) == (pod in rig.state.pods), f"pod {pod} of {word}"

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
        await self._submit(f"job{number}", f"sleep 0.1; {STAMP}; exit {number % 3}", **keys)
        self.exit_codes[f"job{number}"] = number % 3

    async def _submit(self, id, then, **keys):
        workload = {
            "resources": {"cpu": "50m"},
            "command": ["bash", "-c", f"{_NOTE_RUN}; {STAMP}; {then}"],
            "env": {"WORD": id, "PATH": os.defpath},
            "workdir": str(self._folder),
        }
        event = request_event("workload.submit", workload | keys, id, "chaos")
        await self._rig.until(lambda: self._is_taken(event))

    async def _is_taken(self, event):
        """A leader whose disk is full refuses a request or two before it steps down."""
        try:
            await publish_requests(self._rig.bus, "lab", OWNER, [event], patience_s=math.inf)
        except Refused as refusal:
            assert refusal.reason == "StorageFull", refusal
            return False
        except TimedOut:
            return False
        return True

    def _runs(self):
        path = self._folder / "runs"
        lines = path.read_text().splitlines() if path.exists() else []
        return [(int(pod), int(pid), word) for pod, pid, word in map(str.split, lines)]
