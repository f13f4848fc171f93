"""What each role may do, as NATS accounts and permissions.

Permissions alone are not enough: a client can have the server write to any subject of its account
by naming it as a reply address. So the streams and the services have one account, and every other
holder has one to itself, which imports only the subjects that it may use anyway.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..events.bus.archive import archive_bucket
from ..events.subjects import AGENT_QUERIES, SUPERUSER, Subjects
from .grants import Grant

JETSTREAM_INFO = "$JS.API.INFO"  # the one subject that every holder may ask

_SERVICES = "ROTA"  # names a folder in NATS's store, so it can never change
_INBOXES = "_INBOX.>"


@dataclass(frozen=True, slots=True)
class _Rights:
    asks: list[str]  # subjects that it may publish to
    hears: list[str] = field(default_factory=list)  # that it may subscribe to
    answers: list[str] = field(default_factory=list)  # on which api may call it
    barred: list[str] = field(default_factory=list)  # exceptions to `asks`


def _rights(grant: Grant, subjects: Subjects) -> _Rights:
    namespace = grant.namespace or "*"
    principal = "*" if grant.role in ("frontend", "check", "owner") else grant.name
    request = subjects.request(namespace, principal)
    query = subjects.query(namespace, principal, "*")
    heartbeat, calls = subjects.heartbeat(principal), subjects.agent(principal, "*")
    for_output = subjects.dispatcher(principal)
    everything = [subjects.feed("*"), _INBOXES]
    match grant.role:
        case "agent":
            queries = [subjects.query(namespace, principal, what) for what in AGENT_QUERIES]
            return _Rights([request, *queries, heartbeat], answers=[calls])
        case "auditor":
            return _Rights([query, *_reading_facts(subjects)], everything)
        case "admin":
            return _Rights([request, query, *_reading_facts(subjects)], everything, [for_output])
        case "notifier":
            calls_of_api = [subjects.ping, subjects.notifier]
            return _Rights(_reading_facts(subjects), [_INBOXES], calls_of_api)
        case "owner":
            asks = [request, query, heartbeat, *_reading_facts(subjects)]
            return _Rights(asks, everything, [calls, for_output])
        case "frontend":
            # A reply address gets past this, but only with the server's words, which ask nothing.
            as_root = [
                subjects.request(namespace, SUPERUSER),
                subjects.query(namespace, SUPERUSER, "*"),
            ]
            return _Rights([request, query], [subjects.feed(namespace)], barred=as_root)
    return _Rights([request, query], [subjects.feed(namespace)])


def _reading_facts(subjects: Subjects) -> list[str]:
    """The part of JetStream's API that a consumer of the log needs, and a reader of its archive."""
    facts, archive = subjects.stream("FACTS"), f"OBJ_{archive_bucket(subjects)}"
    return [
        "$JS.API.STREAM.NAMES",
        f"$JS.API.STREAM.INFO.{facts}",
        f"$JS.API.STREAM.MSG.GET.{facts}",
        f"$JS.API.CONSUMER.CREATE.{facts}",
        f"$JS.API.CONSUMER.CREATE.{facts}.>",
        f"$JS.API.CONSUMER.DURABLE.CREATE.{facts}.*",
        f"$JS.API.CONSUMER.INFO.{facts}.*",
        f"$JS.API.CONSUMER.DELETE.{facts}.*",
        f"$JS.API.CONSUMER.MSG.NEXT.{facts}.*",
        f"$JS.ACK.{facts}.>",
        f"$JS.FC.{facts}.>",
        # With `js_ack_fc_v2`, NATS puts a domain and a hash of the account before the stream.
        f"$JS.ACK._.*.{facts}.>",
        f"$JS.FC._.*.{facts}.>",
        f"$JS.API.STREAM.INFO.{archive}",
        f"$JS.API.STREAM.MSG.GET.{archive}",
    ]


def account_options(grants: Iterable[Grant], subjects: Subjects) -> dict[str, object]:
    services: dict[str, Any] = {"jetstream": "enabled", "users": [], "imports": []}
    # Only this configuration can import, so the exports need not say by whom.
    services["exports"] = [
        *({"service": subject} for subject in (f"{subjects.prefix}.>", JETSTREAM_INFO)),
        *(
            {"service": subject, "response_type": "stream" if ".NEXT." in subject else "singleton"}
            for subject in _reading_facts(subjects)
        ),
        *({"stream": subject} for subject in (subjects.feed("*"), _INBOXES)),
    ]
    accounts = {_SERVICES: services}
    for grant in grants:
        user = {"user": grant.login, "password": grant.password}
        if grant.role == "service":
            services["users"].append(user)
            continue
        rights = _rights(grant, subjects)
        accounts[grant.login] = _own_account(user, rights)
        services["imports"] += _imports("service", grant.login, rights.answers)
    return {"accounts": accounts}


def _own_account(user: dict[str, str], rights: _Rights) -> dict[str, Any]:
    # Unless an account imports this subject, the server wires all of JetStream's API into it.
    asks = [JETSTREAM_INFO, *rights.asks]
    permissions: dict[str, object] = {
        "publish": {"allow": asks, "deny": rights.barred},
        "subscribe": {"allow": sorted({_INBOXES, *rights.hears, *rights.answers})},
    }
    if rights.answers:
        permissions["allow_responses"] = True
    return {
        "users": [user | {"permissions": permissions}],
        "imports": _imports("service", _SERVICES, asks)
        + _imports("stream", _SERVICES, rights.hears),
        "exports": [{"service": subject} for subject in rights.answers],
    }


def _imports(kind: str, account: str, subjects: list[str]) -> list[object]:
    return [{kind: {"account": account, "subject": subject}} for subject in subjects]


def render_options(options: Mapping[str, object]) -> str:
    """NATS's configuration language is a superset of JSON, less the `\\u` escapes."""
    return "".join(
        f"{key}: {json.dumps(value, indent=2, ensure_ascii=False)}\n"
        for key, value in options.items()
    )
