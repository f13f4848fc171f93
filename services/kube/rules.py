"""The next step that brings a Job or Pod and its workload together. It is pure.

A step follows from what the two sides show now, and never from how they came to. So there is no
recovery apart from the usual work: after a crash or an outage the same rules simply apply again.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...events import limits
from ...events.errors import Invalid
from ...events.quantities import format_amounts
from ...events.taints import EVERY
from ...events.times import format_duration, format_instant
from ...events.values import parse_resources
from . import marks
from .asks import Defaults, not_honoured, workload_for
from .objects import Added, Ending, Job, Json, Pod, Queueable
from .steps import Notice, OncePodsAreGone, Patch, Request, Shrink, Step, Submit
from .workloads import Workload

LONGEST_BACKOFF_MS = 3_600_000
_CANCEL = Request("cancel")


@dataclass(slots=True)
class Setting:
    cluster: str
    ready_timeout_ms: int  # 0 is none
    backoff_ms: int
    defaults: Defaults = field(default_factory=Defaults)


def next_step(
    held: Queueable | None, workload: Workload | None, setting: Setting, now_ms: int
) -> Step | None:
    """`held` is None once it has been deleted. `workload` is the latest that it has had."""
    live = workload if workload and workload.is_live else None
    if held and (ending := held.ending):
        return _report(held, live, ending) if live else _let_go(held)
    if held is None or held.is_being_deleted:
        return (_let_go(held) if held else None) or (_after_deletion(live) if live else None)
    if not (held.is_labelled or marks.RESUMED in held.annotations):
        return _withdraw(held, live) if live else _let_go(held)
    if live and live.phase == "Stopping":
        return _stop(held, live)
    if live and live.phase == "Running" and _has_used(held, live):
        return _oversee(held, live, setting, now_ms)

    if held.may_run:
        return _hold_back(held, live)
    if isinstance(held, Job) and (marks.RESUMED in held.annotations or "startTime" in held.status):
        return _put_back(held)
    if not live:
        return _submit(held, workload, setting)
    ask = _unchanged_ask(held, live, setting)
    if ask is None:
        return _withdraw(held, live)
    if live.phase == "Running":
        return _resume(held, live, setting, now_ms)
    return _wait(live, ask)


def _has_used(held: Queueable, workload: Workload) -> bool:
    return held.annotations.get(marks.ADMISSION) == workload.admission


def _is_replaced(held: Queueable, workload: Workload) -> bool:
    return held.number(marks.REPLACES) == workload.id


def _patch(held: Queueable, annotations: Mapping[str, str | None], **parts: Json) -> Patch:
    version = held.metadata["resourceVersion"]
    metadata = {"resourceVersion": version, **parts.pop("metadata", {})}
    if annotations:
        metadata["annotations"] = annotations
    return Patch(version, {"metadata": metadata, **parts})


def _suspend(held: Queueable, annotations: Mapping[str, str], notice: Notice) -> Patch:
    parts = {"spec": {"suspend": True}} if isinstance(held, Job) else {}
    return replace(_patch(held, annotations, **parts), notice=notice)


def _finish(workload: Workload, exit_code: int = 0, message: str | None = None) -> Request:
    message = message and message[: limits.LABEL_LENGTH]
    keys = {"attempt": workload.attempt, "exit_code": exit_code, "message": message}
    return Request("finish", keys)


def _submit(held: Queueable, ended: Workload | None, setting: Setting) -> Step:
    if ended and not _is_replaced(held, ended):
        again = f"kubectl annotate --overwrite -n {held.namespace} {held.kind.lower()} {held.name}"
        message = f"its workload has ended ({ended.message or ended.phase}). To queue it again: "
        return Notice("Ended", f"{message}{again} {marks.REPLACES}={ended.id}", is_warning=True)
    try:
        workload = workload_for(held, setting.defaults, setting.cluster)
    except Invalid as error:
        return Notice("NotQueued", str(error), is_warning=True)
    if ignored := not_honoured(held):
        message = f"it is queued without regard to {', '.join(ignored)}"
        return Submit(workload, Notice("NotHonoured", message, is_warning=True))
    return Submit(workload)


def _unchanged_ask(held: Queueable, workload: Workload, setting: Setting) -> Json | None:
    """What it asks for, if that is what its workload stands for."""
    try:
        ask = workload_for(held, setting.defaults, setting.cluster)
    except Invalid:
        return None
    is_same = ask["labels"][marks.ASK] == workload.labels[marks.ASK]
    return ask if is_same and not _is_replaced(held, workload) else None


def _withdraw(held: Queueable, workload: Workload) -> Step:
    """The mark comes first, since a workload that someone else cancels is not submitted again."""
    if workload.phase == "Stopping":
        return _finish(workload)
    if _is_replaced(held, workload):
        return _CANCEL
    return _patch(held, {marks.REPLACES: str(workload.id)})


def _wait(workload: Workload, ask: Json) -> Step | None:
    (pods,) = ask["podSets"]
    of_one = parse_resources(pods["resources"])
    if (
        format_amounts({name: pods["count"] * of_one[name] for name in of_one})
        != workload.resources
    ):
        return Request("update", {"counts": {"main": pods["count"]}})  # some have succeeded
    if not workload.reason:
        return None
    return Notice(workload.reason, f"{workload.subject} waits: {workload.message}")


def _resume(held: Queueable, workload: Workload, setting: Setting, now_ms: int) -> Step:
    added = _additions(held, workload)
    annotations = {
        marks.ADMISSION: workload.admission,
        marks.RESUMED: format_instant(now_ms),
        marks.ADDED: added.model_dump_json(exclude_defaults=True),
    }
    parts = {"spec": held.resumed(added)}
    if "ttlSecondsAfterFinished" in held.spec and marks.FINALIZER not in held.finalizers:
        parts["metadata"] = {"finalizers": [*held.finalizers, marks.FINALIZER]}
    return replace(
        _patch(held, annotations, **parts),
        notice=Notice("Admitted", f"{workload.subject} was admitted by the queue {workload.queue}"),
        if_refused=_back_off(held, workload, "Kubernetes would not resume it", setting, now_ms),
    )


def _additions(held: Queueable, workload: Workload) -> Added:
    spec, flavors = held.template["spec"], workload.flavors
    labels = {key: value for each in flavors for key, value in each.get("labels", {}).items()}
    texts = dict.fromkeys(text for each in flavors for text in each.get("tolerations", ()))
    is_partial = workload.pod_count < held.need
    return Added.parse(
        {
            "nodeSelector": {k: labels[k] for k in labels if k not in spec.get("nodeSelector", ())},
            "tolerations": [
                each for each in map(_toleration, texts) if each not in spec.get("tolerations", ())
            ],
            "parallelism": (held.spec["parallelism"], workload.pod_count) if is_partial else None,
        }
    )


def _toleration(text: str) -> dict[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        return {"operator": "Exists"} | ({} if key == EVERY else {"key": key})
    return {"key": key, "operator": "Equal"} | ({"value": value} if value else {})


def _oversee(held: Queueable, workload: Workload, setting: Setting, now_ms: int) -> Step | None:
    """It was resumed under the attempt that is under way."""
    late = f"its pods were not ready in {format_duration(setting.ready_timeout_ms)}"
    if not held.may_run and _is_replaced(held, workload):
        return OncePodsAreGone(_finish(workload, 1, late))
    if not (held.may_run and 0 < held.need <= workload.pod_count):
        notice = Notice("Requeued", "it was suspended, or its parallelism has changed")
        return Request("requeue", {"attempt": workload.attempt}, notice)
    if not workload.has_started:
        if held.is_ready:
            return Request("start", {"attempt": workload.attempt})
        if 0 < setting.ready_timeout_ms <= now_ms - held.instant_ms(marks.RESUMED):
            if isinstance(held, Pod):  # it cannot be gated again
                return replace(_CANCEL, notice=Notice("NotReady", late, is_warning=True))
            return _back_off(held, workload, late, setting, now_ms)
    keep = max(held.need, held.live_pods)
    return Shrink(keep) if keep < workload.pod_count else None


def _back_off(
    held: Queueable, workload: Workload, why: str, setting: Setting, now_ms: int
) -> Patch:
    """A new workload takes its place, after a pause that doubles each time."""
    before = held.number(marks.UNREADY)
    pause_ms = min(setting.backoff_ms << min(before, 32), LONGEST_BACKOFF_MS)
    annotations = {
        marks.REPLACES: str(workload.id),
        marks.UNREADY: str(before + 1),
        marks.NOT_BEFORE: format_instant(now_ms + pause_ms),
    }
    message = f"{why}; it is queued again in {format_duration(pause_ms)}"
    return _suspend(held, annotations, Notice("NotReady", message, is_warning=True))


def _stop(held: Queueable, workload: Workload) -> Step | None:
    notice = Notice(workload.reason or "Stopped", workload.message or "its workload is stopping")
    if isinstance(held, Pod) and held.may_run:
        return OncePodsAreGone(replace(_finish(workload), notice=notice), evict=True)
    # Even one that never ran is written to: a resume that is still on its way will then fail.
    if held.may_run or not _has_used(held, workload):
        return _suspend(held, {marks.ADMISSION: workload.admission}, notice)
    return None if isinstance(held, Job) and held.live_pods else OncePodsAreGone(_finish(workload))


def _hold_back(held: Queueable, workload: Workload | None) -> Step:
    """It may run, and has no admission."""
    if isinstance(held, Job):
        message = "it was suspended, because it has not been admitted"
        return _suspend(held, {}, Notice("NotAdmitted", message, is_warning=True))
    if workload:  # its gate was taken off by hand
        return OncePodsAreGone(_CANCEL, evict=True)
    message = f"it runs outside any quota, because it lacks the scheduling gate {marks.GATE}"
    return Notice("NotQueued", message, is_warning=True)


def _put_back(job: Job) -> Step | None:
    """Kubernetes lets a template change only while its Job is suspended and has no startTime."""
    if job.live_pods:
        return None
    if "startTime" in job.status:
        return replace(_patch(job, {}, status={"startTime": None}), of_status=True)
    return _patch(job, {marks.RESUMED: None, marks.ADDED: None}, spec=job.restored())


def _report(held: Queueable, workload: Workload, ending: Ending) -> Step:
    is_its_run = workload.phase == "Running" and _has_used(held, workload)
    return _finish(workload, *ending) if is_its_run or workload.phase == "Stopping" else _CANCEL


def _after_deletion(workload: Workload) -> Step:
    """Its pods hold their quota for as long as they last, even as orphans."""
    if workload.phase == "Pending":
        return _CANCEL
    if workload.phase == "Running":
        return OncePodsAreGone(_CANCEL)
    return OncePodsAreGone(_finish(workload), evict=True)


def _let_go(held: Queueable) -> Step | None:
    if marks.FINALIZER not in held.finalizers:
        return None
    others = [each for each in held.finalizers if each != marks.FINALIZER]
    return _patch(held, {}, metadata={"finalizers": others})
