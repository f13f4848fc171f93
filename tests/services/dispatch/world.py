"""Dispatchers' real deciding, between a model of a hub and of its workers, on a virtual clock.

Every message is late, and a cut holds it back for as long as the cut lasts, or loses it. Each
machine's clock has an offset and a rate of its own. A pod that is not paused does a unit of work
at each tick, and the world fails as soon as two copies of a workload do.
"""

import heapq
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from random import Random

from rota.services.dispatch import steps
from rota.services.dispatch.books import Books, Timing
from rota.services.dispatch.decide import decide
from rota.services.dispatch.records import Copy, Ending, Original, Place, Ticket

TIMING = Timing(lease_ms=8_000, lost_after_ms=10_000, head_start_ms=1_000)
OTHER_TIMINGS = [Timing(4_000, 4_000, 0), Timing(24_000, 24_000, 3_000)]
TICK_S = 0.5
HUB, WORKERS = "hub", ("a", "b", "c")


class Clock:
    def __init__(self, world):
        self._world = world
        self.offset_s = world.random.uniform(0, 1e6)
        self._rate = world.random.choice([0.95, 1, 1.05])

    def __call__(self):
        return self.offset_s + self._rate * self._world.now_s


class Hub:
    def __init__(self, world):
        self.world = world
        self.live = {}
        self.ended = {}
        self.attempts = Counter()
        self.cancelled = set()
        self._allotments = Counter()

    def allot(self, id):
        self._allotments[id] += 1
        ticket = Ticket(id, self._allotments[id], "then", "lab/ann")
        self.live[id] = Original(ticket, f"lab/w{id}", "unplaced")

    def read(self):
        return self.live | dict.fromkeys(self.ended)

    def take(self, step):
        id = step.original.ticket.id
        now = self.live.get(id)
        if not now or now.ticket != step.original.ticket:
            return
        match step, now.stage:
            case steps.Choose(), "unplaced":
                self.live[id] = replace(now, stage="chosen", choice=step.choice)
            case steps.Decline(answer="retry" | "reject"), "unplaced":
                self.allot(id)
            case steps.Start(), "running" | "stopping":
                self.live[id] = replace(now, has_started=True)
            case steps.GiveUp(), "running":
                self.live[id] = replace(now, stage="stopping")
            case steps.Finish(), "running" | "stopping":
                if id in self.cancelled or step.ending.exit_code == 0:
                    self._end(id)
                else:
                    self.allot(id)

    def tick(self):
        for id, now in self.live.items():
            if now.stage == "chosen":
                self.attempts[id] += 1
                self.live[id] = replace(now, stage="running", attempt=self.attempts[id])

    def preempt(self, id):
        """Until its queue manager has seen an admission, it may take the allotment back."""
        now = self.live[id]
        if now.has_started or now.stage == "stopping":
            self.live[id] = replace(now, stage="stopping")
        else:
            self.allot(id)

    def cancel(self, id):
        self.cancelled.add(id)
        if self.live[id].stage in ("running", "stopping"):
            self.live[id] = replace(self.live[id], stage="stopping")
        else:
            self._end(id)

    def _end(self, id):
        del self.live[id]
        self.ended[id] = "Cancelled" if id in self.cancelled else "Succeeded"


@dataclass
class Pod:
    work_left: int
    until_ms: float = 0


class Worker:
    ROOM = 3

    def __init__(self, world, name):
        self.world, self.name, self.clock = world, name, Clock(world)
        self.copies, self.pods, self._ids = {}, {}, count(1)
        self.has_check = world.random.random() < 0.7  # its admin may have left it out

    def read(self):
        return dict(self.copies)

    def take(self, step):
        match step:
            case steps.Offer():
                if not any(c.ticket == step.ticket and not c.ending for c in self.copies.values()):
                    id = next(self._ids)
                    self.copies[id] = Copy(Place(self.name, id), step.ticket, "", "waiting")
                    self.pods[id] = Pod(self.world.work[step.ticket.id])
            case steps.Lease():
                pod = self.pods[step.place.id]
                pod.until_ms = max(pod.until_ms, step.until_ms)
            case steps.Permit():
                self._move(step.copy.place.id, ("has room",), "admitted")
            case steps.Withdraw():
                self._move(step.copy.place.id, ("admitted",), "stopping")
                self._move(step.copy.place.id, ("waiting", "has room"), "ended", None)

    def _move(self, id, stages, stage, exit_code=None):
        if self.copies[id].stage in stages:
            ending = Ending(exit_code, "") if stage == "ended" else None
            self.copies[id] = replace(self.copies[id], stage=stage, ending=ending)

    def preempt(self, id):
        self._move(id, ("admitted",), "stopping")

    def requeue(self, id):
        """As a job may ask for itself. Here its pods go at once."""
        self._move(id, ("admitted",), "waiting")

    def tick(self):
        """Gives the tickets of the copies that ran."""
        ran = []
        room = self.ROOM - sum(c.stage not in ("waiting", "ended") for c in self.copies.values())
        for id, copy in self.copies.items():
            pod = self.pods[id]
            if copy.stage == "waiting" and (room := room - 1) >= 0:
                self._move(id, ("waiting",), "has room" if self.has_check else "admitted")
            if copy.stage in ("admitted", "stopping") and 1000 * self.clock() < pod.until_ms:
                ran.append(copy.ticket)
                pod.work_left -= 1
            if copy.stage == "stopping" and self.world.random.random() < 0.2:
                self._move(id, ("stopping",), "ended", None)
            elif copy.stage == "admitted" and not pod.work_left:
                self._move(id, ("admitted",), "ended", 0)
                self.world.completions[copy.ticket.id] += 1
        return ran


class Dispatcher:
    """As the service hosts the deciding: one read of each cluster at a time, and steps sent off."""

    def __init__(self, world, name, timing=TIMING):
        self.world, self.name, self.clock = world, name, Clock(world)
        self.books = Books(WORKERS, timing)
        self.is_alive, self.thaws_s = True, 0
        self._reads = {}  # the one under way, by cluster: an older one's answer is not heard
        self._told = {}

    def tick(self):
        if self.world.now_s < self.thaws_s:
            return
        for cluster in (HUB, *WORKERS):
            if self.clock() - self._reads.get(cluster, -1e9) > self.books.timing.patience_s:
                self._read(cluster)
        for step in decide(self.books, self.clock(), sweep=True):
            self._send(step)

    def _read(self, cluster):
        began_s = self._reads[cluster] = self.clock()
        far = self.world.clusters[cluster]

        def hear(read, clock_ms):
            if self.world.now_s < self.thaws_s:
                self.world.at(self.thaws_s + self.world.random.random(), hear, read, clock_ms)
                return
            if not self.is_alive or self._reads.get(cluster) != began_s:
                return
            del self._reads[cluster]
            changes = {k: v for k, v in read.items() if self._told.get((cluster, k), 0) != v}
            self._told |= {(cluster, k): v for k, v in changes.items()}
            if cluster == HUB:
                self.books.hear_hub(changes, began_s, self.clock())
            else:
                self.books.hear_worker(cluster, changes, self.clock())
                self.books.hear_clock(cluster, clock_ms, self.clock())
            for step in decide(self.books, self.clock()):
                self._send(step)

        def answer():
            found = far.read(), cluster != HUB and int(1000 * far.clock())
            self.world.send(self.name, cluster, lambda: hear(*found))

        self.world.send(self.name, cluster, answer)

    def _send(self, step):
        match step:
            case steps.Seek(place):
                self._told.pop(place, None)
                return
            case steps.Offer(worker=cluster) | steps.Lease(place=Place(cluster)):
                pass
            case steps.Permit(copy) | steps.Withdraw(copy):
                cluster = copy.place.worker
            case _:
                cluster = HUB
        self.world.send(self.name, cluster, lambda: self.world.clusters[cluster].take(step))


class World:
    def __init__(self, seed, faults, workloads=12, dispatchers=2):
        self.random, self.now_s, self._faults = Random(seed), 0.0, faults
        self._events, self._order, self._cut_until_s = [], count(), {}
        self.work = {id: self.random.choice([1, 4, 20, 80]) for id in range(1, workloads + 1)}
        self.completions = Counter()
        self._latest = {}  # the allotment whose copy last ran, by workload
        self.hub = Hub(self)
        self.workers = [Worker(self, name) for name in WORKERS]
        self._unset_clocks = [each.clock for each in self.workers]
        self.clusters = {HUB: self.hub} | {each.name: each for each in self.workers}
        self.dispatchers = [Dispatcher(self, name) for name in range(dispatchers)]
        for id in self.work:
            self.hub.allot(id)

    def send(self, dispatcher, cluster, arrive):
        at_s = self.now_s + self.random.choice([0.01, 0.01, 0.1, 0.7])
        if (mended_s := self._cut_until_s.get((dispatcher, cluster), 0)) > self.now_s:
            if self.random.random() < 0.5:
                return
            at_s = mended_s + self.random.random()
        self.at(at_s, arrive)

    def at(self, time_s, act, *arguments):
        heapq.heappush(self._events, (time_s, next(self._order), partial(act, *arguments)))

    def run(self, troubled_s=90):
        """Under faults, and then in peace until all is over."""
        while self.hub.live or any(not c.ending for w in self.workers for c in w.copies.values()):
            assert self.now_s < troubled_s + 600, f"never finished: {self.hub.live}"
            if self._faults and self.now_s < troubled_s and self.random.random() < 0.12:
                getattr(self, self.random.choice(self._faults))()
            self._tick()
        return self

    def _tick(self):
        end_s = self.now_s + TICK_S
        while self._events and self._events[0][0] < end_s:
            self.now_s, _, arrive = heapq.heappop(self._events)
            arrive()
        self.now_s = end_s
        self.hub.tick()
        ran = [ticket for worker in self.workers for ticket in worker.tick()]
        assert len({ticket.id for ticket in ran}) == len(ran), f"two at once: {ran}"
        for ticket in ran:
            assert ticket.allotment >= self._latest.get(ticket.id, 0), f"ran again: {ticket}"
            self._latest[ticket.id] = ticket.allotment
        for dispatcher in self.dispatchers:
            dispatcher.tick()

    def kill(self, timing=TIMING):
        name = self.random.randrange(len(self.dispatchers))
        self.dispatchers[name].is_alive = False
        self.dispatchers[name] = Dispatcher(self, name, timing)

    def change_settings(self):
        self.kill(self.random.choice(OTHER_TIMINGS))

    def freeze(self):
        """It goes on from where it was, with answers that are old by then."""
        self.random.choice(self.dispatchers).thaws_s = self.now_s + self.random.uniform(1, 40)

    def set_a_clock_back(self):
        """By a tenth of the shortest lease, once for each worker."""
        if self._unset_clocks:
            self._unset_clocks.pop().offset_s -= 0.4

    def set_a_clock_forward(self):
        self.random.choice(self.workers).clock.offset_s += self.random.uniform(1, 100)

    def blip(self):
        """Too short for a cluster to be lost, even just after another."""
        if max(self._cut_until_s.values(), default=-9) + 9 < self.now_s:
            self._cut(3)

    def cut(self):
        self._cut(self.random.uniform(1, 50))

    def _cut(self, length_s):
        cluster = self.random.choice([HUB, *WORKERS])
        names = range(len(self.dispatchers))
        for name in self.random.sample(names, self.random.randint(1, len(names))):
            self._cut_until_s[name, cluster] = self.now_s + length_s

    def preempt_on_the_hub(self):
        if self.hub.live:
            self.hub.preempt(self.random.choice(list(self.hub.live)))

    def preempt_on_a_worker(self):
        worker = self.random.choice(self.workers)
        if worker.copies:
            worker.preempt(self.random.choice(list(worker.copies)))

    def requeue_on_a_worker(self):
        worker = self.random.choice(self.workers)
        if worker.copies:
            worker.requeue(self.random.choice(list(worker.copies)))

    def cancel(self):
        if self.hub.live and self.random.random() < 0.3:
            self.hub.cancel(self.random.choice(list(self.hub.live)))
