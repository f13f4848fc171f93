"""Telling each agent what its node should be running, and waking it when that changes."""

from collections.abc import Iterator
from functools import lru_cache
from typing import assert_never

from pydantic import TypeAdapter

from ...events import facts, limits
from ...events.assignments import (
    ASSIGNMENTS,
    Assignment,
    Assignments,
    AssignmentsQuery,
    NewPod,
    PodSetSecrets,
)
from ...events.bus.agents import fetch_log_identity, wake_agent
from ...events.bus.connection import Bus
from ...events.bus.notes import describe_log
from ...events.clock import wall_clock_ms
from ...events.commits import Commit
from ...events.errors import Refused
from ...events.facts import Membership
from ...events.queries import Who
from ...events.restores import leap
from ...events.stored import stored_indexes
from ...events.subjects import AGENT, node_name
from ...projections.cluster.state import Cluster
from ...projections.cluster.workloads import Pod, Workload
from ..runtime.follower import Follower
from ..runtime.telemetry.tracer import Tracer
from .gangs import Ranks
from .leases import Leases
from .roles import attached_pods, due_warnings, is_idle
from .secrets import SecretReader, name_of_secrets
from .standing import standing
from .waiting import reach_or_refuse

# Agents also ask unwoken, in case a wake was lost: each now and then, all together not too often.
_ASK_AGAIN_MS = 2_000
_ASK_AGAIN_MS_PER_NODE = 5

_HOLD_ROOM = ["sleep", str(2**31 - 1)]

_NEW_POD = TypeAdapter(NewPod)
_SECRETS = TypeAdapter(dict[str, PodSetSecrets])


class Dispatcher:
    def __init__(self, bus: Bus, follower: Follower, tracer: Tracer) -> None:
        self._bus = bus
        self._follower = follower
        self._tracer = tracer
        self.secrets = SecretReader(bus)
        self.leases = Leases(bus, follower.state)
        self._log = ""
        # Agents are told positions this much higher, so that none goes back after a restore.
        self._leap = 0
        self._answered: set[str] = set()  # nodes that have heard of the leap

    async def wake(self, commit: Commit) -> None:
        """Call once the commit has been folded."""
        for node in set(_nodes_concerned(self._follower.state, commit)):
            ahead = self._leap if node in self._answered else 0
            await wake_agent(self._bus, node, commit.position + ahead)

    async def answer(self, who: Who, query: AssignmentsQuery) -> bytes:
        if who.namespace != AGENT:
            raise Refused("Forbidden", "only a node's agent may ask for its assignments")
        if not query.log or query.log != self._log:
            # Only the head is sure to be no older than what the agent heard before its restart.
            await self._follower.catch_up()
            await self._check_log()
        # What an agent knows from before a restore, the log may have forgotten.
        in_step = query.log == self._log and query.seen >= self._leap
        await reach_or_refuse(self._follower, query.seen - self._leap if in_step else 0)

        state = self._follower.state
        node = node_name(who.principal)
        pods = [pod for pod in state.pods_on.get(node, {}).values() if pod.run_by_agent]
        now_ms = wall_clock_ms()
        told = standing(state, node, pods, now_ms)
        told.leased = self.leases.left_ms(pods, now_ms)
        answer = Assignments(
            log=self._log,
            position=self.as_agents_count(state.position),
            joined=node in state.nodes,
            node_timeout_ms=state.config.settings.node_timeout_ms,
            ask_again_ms=max(_ASK_AGAIN_MS, _ASK_AGAIN_MS_PER_NODE * len(state.nodes)),
            pods=[pod.id for pod in pods],
            stops={pod.id: max(0, pod.stop.deadline_ms - now_ms) for pod in pods if pod.stop},
            attached=attached_pods(state, pods),
            warnings=due_warnings(state, pods, now_ms),
            standing=told,
        )
        known = set(query.known if in_step else ())
        known.update(_awaiting_a_lease(pods, told.leased))
        if self._leap:
            self._answered.add(node)
        new = list(_describe(state, [pod for pod in pods if pod.id not in known], answer.joined))
        for pod in filter(None, (each.assignment for each in new)):
            pod.traceparent = self._tracer.traceparent(state.workloads[pod.workload], pod.pod)
        await self._fill(answer, new)
        return ASSIGNMENTS.dump_json(answer)

    def as_agents_count(self, position: int) -> int:
        return position + self._leap

    async def describe(
        self, workload: Workload, pod: Pod
    ) -> tuple[Assignment, PodSetSecrets | None]:
        """What a pod was started from, and so its tasks are. They have no use for its script."""
        assignment = _assignment(workload, pod, Ranks(self._follower.state, workload))
        if not assignment.secrets:
            return assignment, None
        if not (secrets := await self.secrets.read(workload.spec)):
            raise Refused("NoSecrets", f"the env of {workload.subject} is no longer kept")
        return assignment, PodSetSecrets(env=secrets.get(assignment.pod_set, PodSetSecrets()).env)

    async def log_identity(self) -> str:
        if not self._log:
            await self._check_log()
        return self._log

    async def _check_log(self) -> None:
        identity = await fetch_log_identity(self._bus)
        if self._log and identity != self._log:
            raise Refused("Behind", "the log was replaced since this api started: restart it")
        restored_ms = int((await describe_log(self._bus)).note("restored") or 0)
        self._log, self._leap = identity, leap(restored_ms)

    async def _fill(self, answer: Assignments, new: list[NewPod]) -> None:
        """As many as fit a message. Pods that share `env` and `script` carry them once."""
        workloads, size = self._follower.state.workloads, 0
        # The state moves on while secrets are read.
        to_start = filter(None, (each.assignment for each in new))
        specs = {each.secrets: workloads[each.workload].spec for each in to_start}
        for pod in new:
            name = pod.assignment and pod.assignment.secrets
            secrets = None
            if name and name not in answer.secrets:
                secrets = await self.secrets.read(specs[name])
            size += len(_NEW_POD.dump_json(pod)) + len(_SECRETS.dump_json(secrets or {}))
            if answer.new and size > limits.PAGE_BYTES:
                answer.more = True
                return
            answer.new.append(pod)
            if name and secrets:
                answer.secrets[name] = secrets


def _awaiting_a_lease(pods: list[Pod], left_ms: dict[int, int]) -> Iterator[int]:
    """An agent of the first release knows nothing of leases, and starts what it is told of."""
    for pod in pods:
        if left_ms.get(pod.id) == 0 and pod.started_ms is None and not pod.stop:
            yield pod.id


def _describe(state: Cluster, pods: list[Pod], joined: bool) -> Iterator[NewPod]:
    """A pod that the queue manager has yet to stop or release, after a race, is left out."""
    ranks: dict[int, Ranks] = {}
    for pod in pods:
        started = pod.started_ms is not None
        assignment = None
        if not (started or pod.stop):
            workload = state.workloads.get(pod.workload_id)
            if pod.stray or not workload or workload.stop or not joined:
                continue
            if workload.id not in ranks:
                ranks[workload.id] = Ranks(state, workload)
            assignment = _assignment(workload, pod, ranks[workload.id])
        yield NewPod(id=pod.id, subject=pod.subject, started=started, assignment=assignment)


def _assignment(workload: Workload, pod: Pod, ranks: Ranks) -> Assignment:
    pod_set = workload.pod_set(pod.place.pod_set)
    assert pod_set, "or no agent would run it"
    idle, origin = is_idle(workload, pod), workload.spec.origin
    return Assignment(
        pod=pod.id,
        workload=workload.id,
        namespace=workload.namespace,
        name=workload.name,
        owner=workload.spec.owner,
        queue=pod.queue,
        attempt=pod.attempt + (origin.attempt - 1 if origin else 0),
        array=origin.array if origin else membership(workload),
        pod_set=pod_set.name,
        index=pod.place.index,
        gang=ranks.of(pod.place),
        resources=pod.place.resources,
        devices=pod.place.devices,
        command=_HOLD_ROOM if idle else pod_set.command,
        workdir=pod_set.workdir,
        open_mode=pod_set.open_mode,
        image=pod_set.image,
        output=None if idle else pod_set.output,
        error=None if idle else pod_set.error,
        secrets=name_of_secrets(workload.spec),
        once=pod_set.once,
        idle=idle,
        origin=origin.id if origin else None,
    )


def membership(workload: Workload) -> Membership | None:
    array = workload.spec
    if array.indexes is None or workload.index is None:
        return None
    count, lowest, highest = _extent(array.indexes)
    name = workload.name.rpartition(".")[0]
    return Membership(
        id=array.id, name=name, index=workload.index, count=count, lowest=lowest, highest=highest
    )


@lru_cache(maxsize=64)
def _extent(indexes: str) -> tuple[int, int, int]:
    listed = stored_indexes(indexes)
    return len(listed), listed[0], listed[-1]


def _nodes_concerned(state: Cluster, commit: Commit) -> Iterator[str]:
    for fact in commit.facts:
        ids: tuple[int, ...] = ()
        match fact:
            case facts.Admitted():
                ids = tuple(pod.id for pod in fact.pods)
            case facts.Stopping() | facts.Preempted():
                ids = fact.pods
            case facts.Released(asker=facts.Asker(who)) if who.startswith(f"{AGENT}/"):
                yield node_name(who.removeprefix(f"{AGENT}/"))  # it can let go of the exit code
            case facts.Updated(time_limit_ms=int()):
                ids = tuple(pod for each in state.members(fact.id) for pod in each.pods)
            case facts.NodeReport() | facts.NodeLost():
                yield fact.name
            case facts.ConfigApplied() | facts.ConfigDeleted():
                if any(manifest.kind == "Settings" for manifest in fact.manifests):
                    yield from state.nodes
            case facts.Queued() | facts.Started() | facts.Released() | facts.Ended():
                pass
            case facts.Updated() | facts.Requeued() | facts.Reserved() | facts.Unreserved():
                pass
            case facts.Allotted() | facts.Checked() | facts.Unallotted():
                pass
            case (
                facts.Rejected()
                | facts.Ignored()
                | facts.Restored()
                | facts.Signed()
                | facts.BudgetMarked()
            ):
                pass
            case _:
                assert_never(fact)
        for pod in map(state.pods.get, ids):
            if pod and pod.run_by_agent and pod.place.node:
                yield pod.place.node
