"""The frontend's loop: keep a copy of both sides, and take each pair's next step."""

import asyncio
import logging
import time
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

from ...client import Client, RotaError
from ...events.clock import wall_clock_ms
from ...formats.kueue.jobs import QUEUE_LABEL
from . import marks
from .actions import Actions
from .api import Api
from .asks import Defaults
from .events import Events
from .mirror import Mirror
from .objects import KINDS, Json, Pod, Queueable
from .outages import complain
from .rules import Setting, next_step
from .steps import Notice, OncePodsAreGone, Patch, Request, Shrink, Step, Submit
from .workloads import Workload, Workloads

log = logging.getLogger(__name__)
_DEFAULTS = (
    "/api/v1/limitranges",
    "/apis/node.k8s.io/v1/runtimeclasses",
    "/apis/scheduling.k8s.io/v1/priorityclasses",
)
# The first and the longest pause before the same step again. A refused submit is a fact of the
# log, and a patch is tried again only if its change never shows.
_PAUSES_S: dict[type, tuple[float, float]] = {Submit: (2, 300), Patch: (2, 8)}
_OTHER_PAUSES_S = (0.25, 4)
_ROUND_S, _ROUND_REST, _ROUND_STRIDE = 2.0, 10, 200


@dataclass(slots=True)
class Pair:
    """A Job or Pod, and its workload. Either may be missing."""

    held: Queueable | None = None
    workload: Workload | None = None
    is_watched: bool = False  # if not, it has been deleted or has lost its label
    is_deleted: bool = False
    was_read: bool = False  # until then, it may have a workload that has ended
    is_busy: bool = False
    is_stale: bool = False  # something has changed since its step was worked out
    last_step: Step | None = None
    pause_s: float = 0
    again_s: float = 0  # when that step may be taken again
    timer: asyncio.Task[None] | None = None


async def run(api: Api, rota: Client, ready_timeout_ms: int, backoff_ms: int) -> None:
    # Kubernetes has no name for a cluster, but this namespace lasts as long as it does.
    cluster = (await api.get("/api/v1/namespaces/kube-system"))["metadata"]["uid"]
    async with asyncio.TaskGroup() as tasks:
        await Frontend(api, rota, Setting(cluster, ready_timeout_ms, backoff_ms), tasks).start()
        log.info("queueing the Jobs and Pods of %s, as %s=%s", api.host, marks.CLUSTER, cluster)


class Frontend:
    def __init__(self, api: Api, rota: Client, setting: Setting, tasks: asyncio.TaskGroup) -> None:
        self._api = api
        self._rota = rota
        self._setting = setting
        self._tasks = tasks
        self._pairs: dict[str, Pair] = {}  # by the workload's subject
        self._workloads = Workloads(rota, setting.cluster, self._on_workload)
        self._events = Events(api)
        self._actions = Actions(api, rota, self._workloads, self._events)
        self._knows_both_sides = False

    async def start(self) -> None:
        position = await self._rota.head()
        defaults = [Mirror(self._api, path, lambda *_: None) for path in _DEFAULTS]
        self._setting.defaults = Defaults(*(mirror.objects for mirror in defaults))
        queueables = [
            Mirror(
                self._api, kind.path(), partial(self._on_object, kind), labelSelector=QUEUE_LABEL
            )
            for kind in KINDS.values()
        ]
        for mirror in (*defaults, *queueables):
            await mirror.fill()
            self._tasks.create_task(mirror.run())
        await self._workloads.read_all_live()
        self._knows_both_sides = True
        for work in (self._workloads.run(), self._events.run(), self._follow(position)):
            self._tasks.create_task(work)
        for subject in self._pairs:
            self._wake(subject)
        self._tasks.create_task(self._make_rounds())

    def _on_object(self, kind: type[Queueable], body: Json, is_watched: bool) -> None:
        held = kind(body)
        is_free = isinstance(held, Pod) and held.may_run and held.subject not in self._pairs
        if is_free and any(owner in self._pairs for owner in held.owners_subjects):
            return  # it has the label from its template, and runs on its Job's quota
        pair = self._pairs.setdefault(held.subject, Pair())
        pair.held, pair.is_watched, pair.is_deleted = held, is_watched, False
        self._wake(held.subject)

    def _on_workload(self, subject: str, workload: Workload | None) -> None:
        if subject in self._pairs or (workload and workload.is_live):
            pair = self._pairs.setdefault(subject, Pair())
            pair.workload, pair.was_read = workload, True
            self._wake(subject)

    async def _follow(self, position: int) -> None:
        """A fact only says which workload to read again."""
        async for fact in self._rota.watch(position):
            if fact.type.startswith("rota.config."):
                for subject, pair in self._pairs.items():
                    if isinstance(pair.last_step, Submit):  # it may no longer be refused
                        pair.last_step = None
                        self._wake(subject)
            elif fact.subject in self._pairs or (
                fact.type == "rota.workload.queued" and self._workloads.is_ours(fact.data)
            ):
                self._workloads.read(fact.subject)

    async def _make_rounds(self) -> NoReturn:
        """For what changes with no word: a reason to wait, the time, an unlabelled object."""
        while True:
            began_s, subjects = time.monotonic(), list(self._pairs)
            for start in range(0, len(subjects), _ROUND_STRIDE):
                reads = []
                for subject in subjects[start : start + _ROUND_STRIDE]:
                    pair = self._pairs.get(subject)
                    if pair and pair.workload and pair.workload.phase == "Pending":
                        reads.append(self._workloads.read(subject))
                    elif pair:
                        self._wake(subject)
                await asyncio.gather(asyncio.sleep(0), *reads)
            await asyncio.sleep(min(60, max(_ROUND_S, _ROUND_REST * (time.monotonic() - began_s))))

    def _wake(self, subject: str) -> None:
        if self._knows_both_sides and (pair := self._pairs.get(subject)):
            pair.is_stale = True
            if not pair.is_busy:
                pair.is_busy = True
                self._tasks.create_task(self._settle(subject, pair))

    async def _settle(self, subject: str, pair: Pair) -> None:
        """A pair takes one step at a time. One that fails is taken again, by the next round."""
        while pair.is_stale:
            pair.is_stale = False
            try:
                await self._advance(subject, pair)
            except RotaError as error:
                complain(error)
        pair.is_busy = False

    async def _advance(self, subject: str, pair: Pair) -> None:
        if not (pair.is_watched or pair.is_deleted):
            await self._look_for(subject, pair)
        step = next_step(pair.held, pair.workload, self._setting, wall_clock_ms())
        if isinstance(step, Submit) and not pair.was_read:
            await self._workloads.read(subject)
        elif step is None or isinstance(step, Notice):
            pair.last_step = None
            if step and pair.held and not pair.is_deleted:
                self._events.uphold(pair.held, step)
            if not (pair.is_watched or (pair.workload and pair.workload.is_live)):
                self._forget(subject, pair)
        elif self._is_due(subject, pair, step):
            await self._take(step, pair.held, pair.workload)

    async def _look_for(self, subject: str, pair: Pair) -> None:
        """A watch tells of a label that was taken off just as of a deletion."""
        last, namespace = pair.held, subject.partition("/")[0]
        if last:
            kind, name, uid = last.kind, last.name, last.uid
        elif pair.workload:
            kind, name, uid = (pair.workload.labels[k] for k in (marks.KIND, marks.NAME, marks.UID))
        else:
            return
        found = await self._actions.look_up(kind, namespace, name, uid)
        if pair.held is not last:  # the watch has spoken since
            return
        pair.held, pair.is_deleted = found, found is None
        if pair.is_deleted:
            self._events.retract(uid)
            if last and last.ending:  # which has yet to be reported
                pair.held, last.finalizers = last, []

    def _forget(self, subject: str, pair: Pair) -> None:
        if not pair.is_stale:
            del self._pairs[subject]
            if pair.held:
                self._events.retract(pair.held.uid)

    def _is_due(self, subject: str, pair: Pair, step: Step) -> bool:
        """A step that has not had its effect is taken again, at longer and longer pauses."""
        first_s, longest_s = _PAUSES_S.get(type(step), _OTHER_PAUSES_S)
        now_s, is_repeat = time.monotonic(), step == pair.last_step
        if is_repeat and now_s < pair.again_s:
            return False
        pair.pause_s = min(2 * pair.pause_s, longest_s) if is_repeat else first_s
        pair.last_step, pair.again_s = step, now_s + pair.pause_s
        if pair.timer:
            pair.timer.cancel()
        if isinstance(step, OncePodsAreGone):  # someone waits for this quota
            pair.timer = self._tasks.create_task(self._wake_after(pair.pause_s + 0.01, subject))
        return True

    async def _wake_after(self, pause_s: float, subject: str) -> None:
        await asyncio.sleep(pause_s)
        self._wake(subject)

    async def _take(self, step: Step, held: Queueable | None, workload: Workload | None) -> None:
        match step:
            case Submit() if held:
                await self._actions.submit(held, step)
            case Patch() if held:
                await self._actions.patch(held, step)
            case Request() if workload:
                await self._actions.request(held, workload, step)
            case Shrink() if workload:
                await self._actions.shrink(workload, step)
            case OncePodsAreGone() if workload:
                await self._actions.await_pods(held, workload, step)
