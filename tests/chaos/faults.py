"""Things to do to a cluster under load. Each is undone before the next."""

import asyncio
import json
import signal
import time
from collections import defaultdict

from rota.events.bus.jetstream import Declined, Unanswered, call
from rota.events.bus.retry import persist
from rota.events.bus.streams import secrets_stream
from rota.events.facts import Admitted
from tests.compose import NATS
from tests.up import free_ports

# The ways to hit a process. The last two need `Machines`.
KILL, STOP, CUT, FILL = "kill", "freeze", "cut off", "fill the disk of"


class Faults:
    def __init__(self, compose, rig):
        self.takeovers_s = defaultdict(list)
        self.lost, self.withdrawn = [], []
        self._compose = compose
        self._rig = rig
        self._instances = {}

    async def add_standbys(self, *services):
        for service in services:
            self._instances[f"{service}-b"] = service
            self._start(f"{service}-b")
        await self.await_everyone()

    async def await_everyone(self):
        """A standby that hangs would go unseen until its service was next hit."""
        for service in self._instances.values():
            await self._await_both(service)

    async def hit_decider(self, service, how):
        """The instance that is at work. It stays down until its standby has committed."""
        answers = await self._await_both(service)
        pid = min(answers, key=lambda answer: answer["standby"])["pid"]
        name = next(name for name, each in self._compose.processes.items() if each.pid == pid)
        hit_ms = self._hit(name, how)
        commit = await self._next_commit(hit_ms, lambda commit: commit.writer == service)
        self.takeovers_s[service].append((commit.time_ms - hit_ms) / 1000)
        self._heal(name, how)
        await self._await_both(service)

    async def hit_for_a_second(self, name, how):
        """An agent, or an instance of api."""
        self._hit(name, how)
        await asyncio.sleep(1)
        self._heal(name, how)
        if name.startswith("api"):
            await self._await_both("api")
        else:
            await self._await_a_job_on(name)

    async def lose_a_node(self, how):
        """The rover's, until the rover has run elsewhere for a second."""
        rover = self._rig.state.find("lab/rover")
        await self._rig.until(lambda: rover.has_started)
        (pod,) = rover.pods.values()
        self.lost.append(name := pod.place.node)
        self._hit(name, how)
        await self._rig.until(lambda: rover.attempt > pod.attempt and rover.has_started)
        await asyncio.sleep(1)
        self._heal(name, how)
        await self._await_a_job_on(name)

    async def fill_a_spool(self, name):
        """Until its node has withdrawn, and the other has carried a job through."""
        self.withdrawn.append(name)
        self._hit(name, FILL)
        await self._rig.until(lambda: self._rig.state.nodes[name].report.withdrawn)
        await self._await_a_job_on(None)
        self._heal(name, FILL)
        await self._await_a_job_on(name)

    async def deafen(self, service):
        """Both of its instances, for longer than a node may be silent."""
        self._hit(service, CUT)
        await self._outlast_the_timeout()
        self._heal(service, CUT)
        await self._await_both(service)
        await self._await_a_job_on(None)

    async def hit_leader(self, stream, how):
        info = await persist("finding a leader", lambda: self._cluster_of(stream))
        await self.hit_server(info.get("leader", NATS[0]), how)

    async def hit_server(self, name, how):
        """It stays down until the other two servers have carried a job through."""
        self._hit(name, how)
        await self._await_a_job_on(None)
        self._heal(name, how)
        await self._rig.until(self._is_whole)

    async def black_out(self, how):
        """All of NATS, for longer than a node may be silent."""
        for name in NATS:
            self._hit(name, how)
        await self._outlast_the_timeout()
        for name in NATS:
            self._heal(name, how)
        await self._rig.until(self._is_whole)
        await self._await_a_job_on(None)

    async def _outlast_the_timeout(self):
        await asyncio.sleep(self._rig.state.config.settings.node_timeout_ms / 1000 + 2)

    def _hit(self, name, how):
        if how == CUT:
            self._compose.cut(name)
        elif how == FILL:
            self._compose.fill_disk(name)
        else:
            number = signal.SIGKILL if how == KILL else signal.SIGSTOP
            self._compose.processes[name].send_signal(number)
        return time.time_ns() // 10**6

    def _heal(self, name, how):
        if how == STOP:
            self._compose.processes[name].send_signal(signal.SIGCONT)
        elif how == CUT:
            self._compose.mend(name)
        elif how == FILL:
            self._compose.free_disk(name)
            if name in NATS:  # which turns JetStream off at a full disk, until it is restarted
                self._hit(name, KILL)
                self._heal(name, KILL)
        else:
            self._compose.processes[name].wait()
            self._start(name)

    def _start(self, name):
        service = self._instances.get(name)
        if "api" in (name, service):  # two of them share this machine's ports
            self._compose.ports["api", "7682"] = free_ports(1)[0]
        self._compose.start(service or name, instance=service and name)

    async def _next_commit(self, after_ms, wanted):
        commits, start = self._rig.commits, len(self._rig.commits)
        return await self._rig.until(
            lambda: next((c for c in commits[start:] if c.time_ms > after_ms and wanted(c)), None)
        )

    async def _await_a_job_on(self, node):
        """One that is queued from now on, and ends."""
        state = self._rig.state
        start = len(self._rig.commits)
        since_ms, old = time.time_ns() // 10**6, state.last_ids.workload

        def has_run():
            late = (c for c in self._rig.commits[start:] if c.time_ms > since_ms)
            new = (f for c in late for f in c.facts if isinstance(f, Admitted) and f.id > old)
            return any(f.id in state.ended for f in new if node in (None, f.pods[0].node))

        await self._rig.until(has_run)

    async def _await_both(self, service):
        nats, answers = self._rig.bus.nats, []

        async def note(message):
            answers.append(json.loads(message.data))

        async def both():
            inbox = nats.new_inbox()
            answers.clear()
            subscription = await nats.subscribe(inbox, cb=note)
            await nats.publish(f"{self._rig.bus.subjects.prefix}.service.ping", reply=inbox)
            await asyncio.sleep(0.2)
            await subscription.unsubscribe()
            own = [answer for answer in answers if answer["service"] == service]
            return len(own) == 2 and own

        return await self._rig.until(both)

    async def _cluster_of(self, stream):
        subjects = self._rig.bus.subjects
        name = secrets_stream(subjects) if stream == "SECRETS" else subjects.stream(stream)
        return (await call(self._rig.bus, f"STREAM.INFO.{name}"))["cluster"]

    async def _is_whole(self):
        await asyncio.sleep(0.2)
        try:
            for stream in ("FACTS", "REQUESTS", "HEARTBEATS", "SECRETS"):
                replicas = (await self._cluster_of(stream)).get("replicas", [])
                if [replica["current"] for replica in replicas] != [True, True]:
                    return False
        except (Unanswered, Declined):
            return False
        return True
