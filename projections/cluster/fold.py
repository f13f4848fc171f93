"""The fold: what each fact does to the state. It has no policy and no clock.

A fact that has lost a race changes nothing. One that no decider could have written may raise.
"""

from typing import assert_never

from ...events import facts
from ...events.commits import Commit
from . import fold_allotments, fold_budgets, fold_pods, fold_reservations, fold_workloads
from .config import Config
from .state import Cluster

_UNREAD = ("Malformed", "TooLarge")


def fold(state: Cluster, commit: Commit, already_tried: bool = False) -> None:
    """`already_tried`: its facts were folded in a trial that was kept."""
    state.position = state.last_commit[commit.writer] = commit.position
    state.time_ms = commit.time_ms
    if commit.writer == "queues":
        state.last_request, state.request_cursor = commit.last_request, commit.request_cursor
    elif commit.writer == "scheduler":
        state.scheduler_basis = commit.basis
    for fact in () if already_tried else commit.facts:
        fold_fact(state, fact, commit.time_ms)
    state.forget_the_oldest()


def fold_fact(state: Cluster, fact: facts.Fact, time_ms: int) -> None:
    """Deciders call this inside `state.trial()`."""
    if (state.answers or state.journal.recording) and not _moves_nothing(state, fact):
        state.answers.clear()
        state.journal.on_undo(state.answers.clear)
    _apply(state, fact, time_ms)
    # A refusal spends the id too, or a copy sent after a lost ack could be granted behind the
    # asker's back. Only a request that could not be read may be mended and sent again.
    asker = fact.asker
    if asker and not (isinstance(fact, facts.Rejected) and fact.reason in _UNREAD):
        key = answer_key(asker)
        if asker.request_id and key not in state.answered:
            answer = f"{fact.subject} {asker.digest}" if asker.digest else fact.subject
            state.journal.put(state.answered, key, answer)


def _apply(state: Cluster, fact: facts.Fact, time_ms: int) -> None:
    # The most frequent come first. A `match` would take twice as long.
    if isinstance(fact, facts.Queued):
        fold_workloads.queued(state, fact, time_ms)
    elif isinstance(fact, facts.Admitted):
        fold_pods.admitted(state, fact, time_ms)
    elif isinstance(fact, facts.Released):
        fold_pods.released(state, fact, time_ms)
    elif isinstance(fact, facts.Ended):
        fold_workloads.ended(state, fact, time_ms)
    elif isinstance(fact, facts.Started):
        fold_pods.started(state, fact, time_ms)
    elif isinstance(fact, facts.Reserved):
        fold_reservations.reserved(state, fact, time_ms)
    elif isinstance(fact, facts.Unreserved):
        fold_reservations.unreserved(state, fact, time_ms)
    elif isinstance(fact, facts.Preempted):
        fold_pods.preempted(state, fact, time_ms)
    elif isinstance(fact, facts.Stopping):
        fold_pods.stopping(state, fact, time_ms)
    elif isinstance(fact, facts.Requeued):
        fold_workloads.requeued(state, fact, time_ms)
    elif isinstance(fact, facts.Updated):
        fold_workloads.updated(state, fact, time_ms)
    elif isinstance(fact, facts.NodeJoined | facts.NodeChanged):
        _node_reported(state, fact)
        fold_allotments.review_node(state, fact.name, time_ms)
    elif isinstance(fact, facts.Allotted):
        fold_allotments.allotted(state, fact, time_ms)
    elif isinstance(fact, facts.Checked):
        fold_allotments.checked(state, fact, time_ms)
    elif isinstance(fact, facts.Unallotted):
        fold_allotments.unallotted(state, fact, time_ms)
    elif isinstance(fact, facts.NodeLost):
        _node_lost(state, fact)
    elif isinstance(fact, facts.ConfigApplied):
        reconfigure(state, state.config.applied(fact.manifests), time_ms)
    elif isinstance(fact, facts.ConfigDeleted):
        _config_deleted(state, fact, time_ms)
    elif isinstance(fact, facts.BudgetMarked):
        fold_budgets.marked(state, fact)
    elif isinstance(fact, facts.Restored):
        state.journal.save(state.last_ids).pod = max(state.last_ids.pod, fact.last_pod)
    elif isinstance(fact, facts.Rejected | facts.Ignored | facts.Signed):
        pass
    else:
        assert_never(fact)


def _moves_nothing(state: Cluster, fact: facts.Fact) -> bool:
    if isinstance(fact, facts.Unreserved) and fact.reservation in state.reservations:
        fact = state.reservations[fact.reservation].fact
    return fact.backfill if isinstance(fact, facts.Reserved) else isinstance(fact, facts.Queued)


def answer_key(asker: facts.Asker) -> str:
    key = f"{asker.who}/{asker.request_id}"
    return f"{asker.source}\n{key}" if asker.source else key


def earlier_answer(state: Cluster, asker: facts.Asker) -> tuple[str, str] | None:
    """Its subject, and its request's digest. One that names no source stands for any."""
    answers = state.answered
    answer = answers.get(answer_key(asker), answers.get(f"{asker.who}/{asker.request_id}"))
    if answer is None or not asker.request_id:
        return None
    subject, _, digest = answer.partition(" ")
    return subject, digest


def _node_reported(state: Cluster, fact: facts.NodeReport) -> None:
    if state.pauses_by_default is None and isinstance(fact, facts.NodeJoined):
        state.journal.on_undo(setattr, state, "pauses_by_default", None)
        state.pauses_by_default = fact.pauses_by_default
    state.journal.pop(state.lost_nodes, fact.name)
    state.set_node(fact.name, fact)


def _node_lost(state: Cluster, fact: facts.NodeLost) -> None:
    if node := state.nodes.get(fact.name):
        state.journal.put(state.lost_nodes, fact.name, node)
        state.set_node(fact.name, None)


def reconfigure(state: Cluster, config: Config, time_ms: int) -> None:
    fold_budgets.reconfigure(state, config, time_ms)
    fold_allotments.review_all(state, time_ms)


def _config_deleted(state: Cluster, fact: facts.ConfigDeleted, time_ms: int) -> None:
    reconfigure(state, state.config.deleted(fact.manifests), time_ms)
    for manifest in fact.manifests:
        if manifest.kind == "Node":
            state.journal.pop(state.lost_nodes, manifest.name)
