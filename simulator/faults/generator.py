"""Random clusters and requests. They are small and crowded, since that is where races are."""

from random import Random
from typing import Any

from ...events.heartbeats import Heartbeat
from ...events.times import format_instant
from ...events.windows import WEEK_MS
from ..stand_ins import Behaviour, Errand
from ..virtual import START_MS

Keys = dict[str, Any]
USERS = ("a", "b", "c")
_CHECKS = [
    [{"name": "one", "timeout": "4s"}],
    ["one", {"name": "two", "timeout": "6s", "whenSilent": "reject"}],
    [{"name": "two", "timeout": "3s", "flavors": ["fast"]}],
]


class Generator:
    def __init__(self, random: Random, basic: bool = False, checks: bool = False) -> None:
        """A `basic` one draws no extras, so adding an extra leaves each of its seeds as it was."""
        self._random = random
        self.basic, self.checks = basic, checks
        self.nodes = [f"n{number}" for number in range(random.randint(1, 4))]
        self._parents = {f"p{number}": "root" for number in range(random.randint(0, 2))}
        homes = ["root", *self._parents]
        self._leaves = {f"q{n}": random.choice(homes) for n in range(random.randint(2, 4))}
        self._external = self._chance(0.2)
        self._names: list[str] = []

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _some(self, probability: float, **choices: list[Any]) -> Keys:
        """Each key with that probability, with one of its values."""
        return {k: self._random.choice(v) for k, v in choices.items() if self._chance(probability)}

    def _extras(self, probability: float, **choices: list[Any]) -> Keys:
        return {} if self.basic else self._some(probability, **choices)

    def heartbeat(self) -> Heartbeat:
        choice = self._random.choice
        resources = {"cpu": choice([2, 4, 4, 6]), "gpu": choice([0, 1, 2, 2])}
        flavor, rack = choice(["default", "default", "fast"]), choice("xy")
        said = {"resources": resources, "flavor": flavor, "labels": {"rack": rack}}
        return Heartbeat.parse(said | self._extras(0.1, taints=[["old"], ["team=a"]]))

    def config(self) -> Errand:
        manifests = [self._settings(), {"kind": "Queue", "name": "root", **self._policy()}]
        if self._external:
            manifests.append({"kind": "Flavor", "name": "pool", "placement": "external"})
        if tainted := self._extras(0.1, taints=[["old"]]):
            manifests.append({"kind": "Flavor", "name": "fast", **tainted})
        manifests += map(self._queue, [*self._parents, *self._leaves])
        manifests += map(self._window, self._extras(0.25, first=[1], second=[1]))
        return Errand("config.apply", {"manifests": manifests})

    def _settings(self) -> Keys:
        rates = [{"limit": "25%", "per": "3s"}]
        rare = self._some(0.2, packing=["spread"], preemptionRate=rates)
        return {"kind": "Settings", "nodeTimeout": "5s", "gracePeriod": "2s", **rare}

    def _window(self, name: str) -> Keys:
        choice = self._random.choice
        start_ms = START_MS + choice([0, 2_000, 5_000, 10_000, 20_000])
        window = {"kind": "Window", "name": name, "duration": choice(["1s", "4s", "15s"])}
        if self._chance(0.3):  # its second span is the one that counts, and is its last
            window |= {"repeat": "weekly", "until": format_instant(start_ms + 1)}
            start_ms -= WEEK_MS
        places: list[Keys] = [{}, {"nodes": self.nodes[:1]}, {"selector": "rack=x"}]
        whose = self._some(0.4, queues=[[each] for each in (*self._parents, *self._leaves)])
        return {**window, "start": format_instant(start_ms), **choice(places), **whose}

    def _policy(self) -> Keys:
        rights = self._some(
            0.3,
            reclaim=["any", "lower", "never"],
            withinQueue=["lower", "lowerOrNewer"],
            whileBorrowing=["lower", 0],
            lowerQueues=[True],
            after=["0s", "1s"],
        )
        orders, delays = ["share", "fair", "fifo"], ["0s", "2s", "never"]
        keys = self._some(0.5, order=orders, reserveAfter=delays)
        keys |= self._extras(0.4, backfill=["evictable"], patience=["4s"])
        return keys | {"preemption": rights}

    def _queue(self, name: str) -> Keys:
        parent = (self._parents | self._leaves)[name]
        cpus = [{"cpu": cpu} for cpu in range(4)]
        shares: list[Any] = [*cpus, {"gpu": 1}, {"cpu": 2, "gpu": 1}]
        shares += ["15%", "1w", "3w"] if parent == "root" else []
        queue: Keys = {"kind": "Queue", "name": name, "parent": parent}
        queue |= self._some(0.8 if name in self._leaves else 0, guarantee=shares)
        queue |= self._policy() if self._chance(0.3) else {}
        queue |= self._some(0.3, priority=[1, 2], weight=[0, 2, 0.5])
        queue |= self._some(
            0.1,
            max=["50%", {"cpu": 4}],
            borrowingLimit=cpus,
            lendingLimit=cpus,
            strategy=["StrictFIFO", "FairUsers"],
            perUser=[{"max": {"cpu": 3}}, {"minShare": "25%"}, {"maxRunning": 2}],
            maxRunning=[1, 3],
            halfLife=["5s"],
            minRuntime=["2s"],
            preemptible=[False],
            whenCanBorrow=["next"],
            whenCanPreempt=["stop"],
            timeLimit=[{"default": "6s"}],
        )
        queue |= self._extras(
            0.1,
            strategy=["SmallestFirst"],
            maxPriority=[1],
            submitters=[["default/a", "default/b"]],
        )
        budgets = [{"cpu": "6s", "per": "20s", "whenSpent": w} for w in ("wait", "borrow")]
        queue |= self._extras(0.12, budget=budgets, perUser=[{"budget": each} for each in budgets])
        queue |= self._some(0.6, checks=_CHECKS) if self.checks else {}
        if self._external and name in self._leaves:
            pool = {"name": "pool", "guarantee": self._random.choice([*cpus, {"seat": 2}])}
            queue["flavors"] = self._random.sample(["default", "fast", pool], 3)
        return queue

    def _pod_set(self, name: str) -> Keys:
        sizes: list[Keys] = [{"cpu": 1}, {"cpu": 1}, {"cpu": 2}, {"cpu": 3}, {"cpu": 1, "gpu": 1}]
        sizes += [{"gpu": 0.5}, {"gpu": 2}]
        sizes += [{"cpu": 1, "seat": 1}] if self._external else []
        count = self._random.choice([1, 1, 1, 2, 3, 4])
        pod_set = {"name": name, "count": count, "resources": self._random.choice(sizes)}
        if count > 1 and self._chance(0.6):
            pod_set |= {"minCount": self._random.randint(0, 2), "elastic": self._chance(0.7)}
        racks = ["rack", {"label": "rack", "required": False}]
        selectors = [{"rack": "x"}, {"node": self.nodes[0]}]
        pod_set |= self._extras(0.3, tolerations=[["*"], ["old"], ["team=a"], ["team=b"]])
        wheres = ["node notin (n0)", "rack in (x) or rota/flavor = fast"]
        pod_set |= self._extras(0.08, where=wheres, exclusive=[True])
        return pod_set | self._some(
            0.1, maxPerNode=[1], together=racks, nodeSelector=selectors, command=[["true"]]
        )

    def submit(self, endless: bool = False) -> Errand:
        """An `endless` workload runs until someone stops it."""
        random = self._random
        name = random.choice(self._names) if self._names and self._chance(0.1) else None
        workload = {
            "name": name or f"w{len(self._names)}",
            "queue": random.choice(list(self._leaves)),
            "owner": random.choice(USERS),
            "priority": random.choice([0, 0, 1, 2]),
            "podSets": [self._pod_set(set) for set in "xy"[: random.choice([1, 1, 1, 2])]],
        }
        workload |= self._some(0.1, requeue=[False], array=[{"indexes": "0-2", "maxRunning": 2}])
        if self._names and self._chance(0.1):
            state = random.choice(["started", "succeeded", "failed", "ended"])
            workload["after"] = [{"name": random.choice(self._names), "state": state}]
        workload |= self._waits()
        self._names.append(str(workload["name"]))
        stops_after_ms = random.choice([0, 0, 1_000, 5_000])
        if endless:
            return Errand("workload.submit", workload, Behaviour(stops_after_ms=stops_after_ms))
        workload |= self._some(0.4, timeLimit=["3s", "10s"], retries=[1])
        runs_for_ms, exit_code = random.choice([500, 8_000, 30_000]), random.choice([0, 0, 0, 1])
        return Errand(
            "workload.submit", workload, Behaviour(runs_for_ms, exit_code, stops_after_ms)
        )

    def _waits(self) -> Keys:
        keys = self._extras(0.08, notBefore=["4s"], deadline=["6s", "15s"], singleton=["w0", "s"])
        if self._names and self._extras(0.15, waits=[True]):
            recent = self._names[-3:]
            after = [{"name": self._random.choice(recent), "each": True} for _ in "ab"]
            keys |= {"after": after} | self._some(0.5, anyOf=[True], array=[{"indexes": "1-3"}])
        return keys

    def change(self) -> Errand:
        """Something done to a recent workload, or to the config. It may well be refused."""
        random = self._random
        name = random.choice(self._names[-5:] or ["nothing"])
        leaf, node = random.choice(list(self._leaves)), random.choice(self.nodes)
        state = random.choice(["open", "open", "held", "evicting"])
        changes: list[Keys] = [{"held": True}, {"held": False}, {"priority": 3}, {"queue": leaf}]
        changes += [{"counts": {"x": random.randint(1, 4)}}, {"timeLimit": "4s"}]
        verb = random.choice([*["cancel", "requeue", "update", "update", "apply"] * 3, "delete"])
        if verb in ("apply", "delete") and not self.basic and self._chance(0.2):
            return Errand(f"config.{verb}", {"manifests": [self._window("first")]})
        if verb == "apply":
            queue = self._queue(leaf) | self._some(0.3, state=[state])
            manifest = random.choice([queue, queue, {"kind": "Node", "name": node, "state": state}])
            return Errand("config.apply", {"manifests": [manifest]})
        if verb == "delete":
            return Errand("config.delete", {"manifests": [{"kind": "Queue", "name": leaf}]})
        change = random.choice(changes) if verb == "update" else {}
        return Errand(f"workload.{verb}", {"name": name, **change})
