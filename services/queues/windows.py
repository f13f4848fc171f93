"""What the queue manager does about windows: it checks each, and clears its nodes."""

from collections.abc import Iterator

from ...events import limits
from ...events.errors import Refused
from ...events.facts import Fact
from ...events.models import suggestion
from ...projections.cluster.closures import closures
from ...projections.cluster.config import Config
from ..policy.draft import Draft
from .stops import by_workload, interrupt


def clear_windows(draft: Draft) -> Iterator[Fact]:
    """Stop what runs on the nodes of a window that has started, unless the window is for it."""
    state = draft.state
    for closure in closures(state, draft.now_ms):
        if closure.start_ms > draft.now_ms:
            draft.wake_at(closure.start_ms if state.pods else None)
            return
        strangers = (
            pod
            for node in closure.nodes & state.pods_on.keys()
            for pod in state.pods_on[node].values()
            # By the scheduler's clock, which may be ahead, the window can be over already.
            if pod.admitted_ms < closure.end_ms
            if not closure.is_for(state.config.home(pod.queue))
        )
        for pods in by_workload(strangers):
            message = f"the window {closure.name} has taken the node {pods[0].place.node}"
            yield from interrupt(draft, pods, "Drained", message)


def check_windows(config: Config, now_ms: int) -> None:
    """Of the config that a change would leave."""
    if len(config.windows) > limits.WINDOWS:
        raise Refused(
            "TooLarge",
            f"that makes {len(config.windows)} windows; the limit is {limits.WINDOWS}, so delete "
            "those that are over",
        )
    for name, window in config.windows.items():
        if not window.start:
            raise Refused("BadConfig", f"the window {name} needs a start, and an end or a duration")
        for queue in window.queues or ():
            if queue not in config.queues and not window.is_over(now_ms):
                hint = suggestion(queue, config.queues)
                message = f"the window {name} is for the queue {queue}, which would not exist{hint}"
                raise Refused("BadConfig", message)
