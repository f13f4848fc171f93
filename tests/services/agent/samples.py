"""What api might tell an agent."""

from dataclasses import replace

from rota.events.assignments import Assignment, Assignments, Gang, NewPod
from rota.events.facts import Membership
from rota.services.agent.accounts import Account

ACCOUNT = Account("ann", 4321, 4321, [4321], "/", "/bin/bash")
MEMBER = Membership(id=40, name="sweep", index=7, count=10, lowest=0, highest=9)
ALONE = Gang(rank=0, size=1, nodes="n1", master_address="n1", master_port=20001)
SECOND_OF_TWO = replace(ALONE, rank=1, size=2, nodes="n0,n1", master_address="10.0.0.1")


def assignment(pod=1, **keys):
    return Assignment(
        **{
            "pod": pod,
            "workload": 48,
            "namespace": "lab",
            "name": "train",
            "owner": "ann",
            "queue": "vision",
            "attempt": 1,
            "pod_set": "main",
            "index": 0,
            "gang": ALONE,
            "resources": {"cpu": 2000},
            "devices": (),
            "command": ["true"],
            **dict.fromkeys(("array", "workdir", "output", "error", "secrets")),
        }
        | keys
    )


def new_pod(id, *, started=False, stopping=False):
    job = None if started or stopping else assignment(id)
    return NewPod(id=id, subject="lab/train", started=started, assignment=job)


def answer(position, *new, known=(), stops=None):
    return Assignments(
        log="log",
        position=position,
        joined=True,
        node_timeout_ms=60_000,
        ask_again_ms=2_000,
        pods=[*known, *(pod.id for pod in new)],
        stops=stops or {},
        new=list(new),
    )
