"""The queue manager's decision: hear the nodes, answer the requests, see everything to its end."""

from collections import Counter
from dataclasses import dataclass, field

from ...events import limits
from ...projections.cluster.state import Cluster
from ..policy.draft import Decision, Draft
from .answers import answer
from .cancel_all import Unfinished
from .inbox import Inbox
from .nodes import hear_nodes
from .secrets import Vault, spent_secrets
from .upkeep import keep_up


@dataclass(slots=True)
class QueuesDecision(Decision):
    last_request: int = 0
    unfinished: int = 0
    """The message after that, if it has had a part of this commit and needs more."""
    answers: int = 0
    """How many of the facts, from the first, must be committed together with `last_request`."""
    steps: Counter[str] = field(default_factory=Counter)
    """What each sender's messages took."""
    secrets: dict[str, bytes] = field(default_factory=dict)
    """To store before the commit."""
    spent_secrets: list[str] = field(default_factory=list)
    """To delete after it."""


def decide(state: Cluster, now_ms: int, inbox: Inbox) -> QueuesDecision:
    draft, vault = Draft(state, now_ms), Vault(state, inbox.messages, inbox.salt)
    last_request, unfinished = state.last_request, 0
    steps: Counter[str] = Counter()
    with state.trial():
        for message in inbox.messages:
            if draft.is_full or steps.total() >= limits.STEPS_PER_MESSAGE:
                break
            if message.sequence > last_request:
                try:
                    if taken := answer(draft, vault, message):
                        steps[f"{message.namespace}/{message.principal}"] += taken
                except Unfinished:
                    unfinished = message.sequence
                    break
                last_request = message.sequence
        # However many requests come, the rest gets its own share of the commit.
        upkeep = Draft(state, now_ms)
        hear_nodes(upkeep, inbox)
        keep_up(upkeep)
    facts = draft.facts + upkeep.facts
    return QueuesDecision(
        facts,
        upkeep.wake_at_ms,
        is_complete=not upkeep.is_full,
        last_request=last_request,
        unfinished=unfinished,
        answers=len(draft.facts),
        steps=steps,
        secrets=vault.secrets,
        spent_secrets=spent_secrets(state, facts) if state.secrets or vault.secrets else [],
    )
