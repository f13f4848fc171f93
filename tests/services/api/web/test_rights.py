"""What the holder of a link may see and do, where NATS has real accounts."""

import asyncio
import json
import re
from dataclasses import fields

import pytest

from rota.client import connect
from rota.events.bus.queries import ask_all
from rota.events.bus.settings import Connection
from rota.events.errors import Refused
from rota.events.queries import Who
from rota.events.sign_in import SignInQuery, credential_of
from rota.services.api.web.site import Site
from rota.services.api.web.tickets import Tickets
from tests.frontends import eventually, join_node, run_command
from tests.services.api.web.conftest import EVERY_PHASE, Port
from tests.up import Up

HOLDERS = {
    "alice": ["--namespace", "vision"],
    "bob": ["--namespace", "vision"],
    "carol": ["--namespace", "speech"],
    "otto": ["--role", "auditor"],
    "approval": ["--role", "check"],
}
SITE = Site(*[None] * len(fields(Site)))
PUBLIC = {
    "overview": {},
    "node-search": {},
    "windows": {},
    "series": {"resource": "cpu", "since": 0},
    "news": {"quiet": 0},
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("rights") / "home") as up:
        up.start("--no-agent")
        for name in HOLDERS:
            add(up.home, name, *HOLDERS[name])
        yield up.home


def add(home, name, *flags):
    ran = run_command("access", "add", name, *flags, "--home", home, "--file", home / name)
    assert ran.code == 0, ran


def holder(home, name=None):
    return Connection.resolve(home=home, credentials=name and home / name)


async def dashboard(home, name, *flags):
    own = ["--credentials", home / name] if name else []
    return await asyncio.to_thread(run_command, "dashboard", "--home", home, *own, *flags)


def port_of(link):
    address, _, token = link.strip().partition("/#token=")
    return Port(int(address.rpartition(":")[2]), token)


async def signed_in(home, name=None, *flags):
    return port_of((await dashboard(home, name, *flags)).out)


@pytest.fixture
async def secret(home):
    """A job of alice's that runs, as an action names it."""
    async with connect(holder(home)) as admin, connect(holder(home, "alice")) as alice:
        settings = {"kind": "Settings", "nodeTimeout": "1h", "gracePeriod": "1ms"}
        allowance = {"budget": {"cpu": "99h", "per": "month"}}
        await admin.apply([settings, {"kind": "Queue", "name": "default", "perUser": allowance}])
        await join_node(admin, "n1", cpu=4)
        job = await alice.submit(name="secret", resources={"cpu": 1})
        await job.admitted()
        yield {"name": "vision/secret", "id": job.id}
        await job.cancel()
        await job.wait()


def refusal(answer):
    return answer.get("error", {}).get("reason")


def served(table):
    """What the port has under /api or /act, from the port's own table."""
    return {model.what for model in table(None)}


def questions_about(id, name, **at):
    """For each route that can tell of a workload, the ways of asking it."""
    search = {"phases": EVERY_PHASE, **at}
    by_id_and_name = [{"workload": id, **at}, {"workload": name, **at}]
    return {
        "workloads": [{"all": True, **at}, {"ids": [id], **at}, {"names": [name], **at}],
        "history": [{}, {"workload": id}, {"workload": name}, {"namespace": "vision"}],
        "workload-search": [search, search | {"text": str(id)}, search | {"node": "n1"}],
        "workload": [{"workload": str(id), **at}, {"workload": name, **at}],
        "explain": by_id_and_name,
        "why": by_id_and_name,
        "story": by_id_and_name[:1],
        "timeline": [at],
    }


async def routes_that_show_it(port, questions):
    shown = []
    for what, queries in questions.items():
        for query in queries:
            answer = await port.ask(what, **query)
            assert refusal(answer) in (None, "NotFound", "Forbidden"), answer
            shown += [what] * (not refusal(answer) and "secret" in json.dumps(answer))
    return shown


async def test_every_path_but_the_health_checks_and_the_files_needs_a_token(home):
    carol = await signed_in(home, "carol")
    nobody = Port(carol.number, "wrong")
    statuses = {}
    for route in SITE.paths(None):
        method = "POST" if "POST" in getattr(route, "methods", ()) else "GET"
        path = route.path.replace("{what}", "workload") or "/"
        statuses[path] = (await nobody.get(path, method=method))[0]
    assert statuses == dict.fromkeys(("/healthz", "/readyz", "/"), 200) | dict.fromkeys(
        ("/metrics", "/api/workload", "/act/workload"), 401
    )
    assert (await carol.get("/metrics"))[0] == 403


async def test_no_route_shows_another_namespaces_workload(home, secret):
    questions = questions_about(**secret)
    assert served(SITE.questions) == {*questions, *PUBLIC, "logs"}
    bob, *strangers = [await signed_in(home, name) for name in ("bob", "carol", "approval")]
    everywhere = [what for what, queries in questions.items() for _ in queries]
    everywhere.remove("story")  # which has no names, and so must be refused outright
    assert await routes_that_show_it(bob, questions) == everywhere
    assert not refusal(await bob.ask("story", workload=secret["id"]))

    async def expect_nothing(questions):
        for port in strangers:
            assert await routes_that_show_it(port, questions) == []
            assert refusal(await port.ask("story", **questions["story"][0])) == "NotFound"

    await expect_nothing(questions)
    async with connect(holder(home, "alice")) as alice, connect(holder(home, "carol")) as carol:
        behind = await carol.submit(name="behind", resources={"cpu": 4})
        await expect_nothing(questions_about(behind.id, "behind") | {"story": questions["story"]})
        assert "of other namespaces" in str(await strangers[0].ask("why", workload=behind.id))
        for what, query in PUBLIC.items():
            answer = await strangers[0].ask(what, **query)
            assert not refusal(answer) and not re.search("secret|alice", json.dumps(answer)), what
        await behind.cancel()
        while_it_ran = await alice.head()
        await alice.cancel("secret")
        await (await alice.job("secret")).wait()
    await expect_nothing(questions)
    in_the_past = questions_about(**secret, at=while_it_ran)
    assert await routes_that_show_it(bob, in_the_past) == everywhere
    await expect_nothing(in_the_past)


async def test_output_and_actions_are_for_the_owner_and_admins(home, secret):
    ports = {name: await signed_in(home, name) for name in (*HOLDERS, None)}
    ports["token"] = Port(ports[None].number, holder(home).http_token)
    [pod] = (await ports["alice"].ask("story", workload=secret["id"]))["pods"]
    actions = {
        "workload": {"verb": "release", **secret},
        "check": {"check": "data", "answer": "ready", "allotment": 1, **secret},
        "node": {"name": "n1", "state": "open"},
    }
    assert served(SITE.actions) == set(actions)
    seen = {}
    for name, port in ports.items():
        refusals = {what: refusal(await port.act(what, **each)) for what, each in actions.items()}
        assert set(refusals.values()) <= {None, "Forbidden"}
        seen[name] = (
            refusal(await port.ask("logs", workload=secret["id"], pod=pod["id"])),
            [what for what, reason in refusals.items() if not reason],
            (await port.ask("workload", workload=str(secret["id"]))).get("verbs"),
        )
    verbs = ["hold", "requeue", "cancel"]
    assert seen == {  # NoOutput is for one who may read it: no agent runs this pod
        "alice": ("NoOutput", ["workload"], verbs),
        None: ("NoOutput", list(actions), verbs),
        "bob": ("Forbidden", [], []),
        "carol": ("NotFound", [], None),
        "approval": ("NotFound", [], None),
        "otto": ("NoOutput", [], []),
        "token": ("Forbidden", [], []),
    }


async def test_a_workload_of_ones_own_is_no_way_to_anothers_output_or_buttons(home, secret):
    async with connect(holder(home, "bob")) as rota:
        own = await rota.submit(name="decoy", held=True)
    alice, bob = await signed_in(home, "alice"), await signed_in(home, "bob")
    [pod] = (await alice.ask("story", workload=secret["id"]))["pods"]
    assert refusal(await bob.ask("logs", workload=own.id, pod=pod["id"])) == "NotFound"
    for verb in ("cancel", "hold", "release", "requeue"):
        assert refusal(await bob.act("workload", verb=verb, **secret)) == "Forbidden"
        mixed = await bob.act("workload", verb=verb, name="decoy", id=secret["id"])
        assert refusal(mixed) == "NotFound"


async def test_an_action_is_a_request_under_its_askers_name(home, secret):
    alice = await signed_in(home, "alice")
    for verb in ("hold", "release", "requeue", "cancel"):
        assert await alice.act("workload", verb=verb, **secret) == {"changed": True}
    steps = (await alice.ask("story", workload=secret["id"]))["steps"]
    assert [step["asker"] for step in steps if step["asker"]] == ["vision/alice"] * 5


async def test_an_action_needs_a_post_and_the_header(home, secret):
    alice = await signed_in(home, "alice")
    path = alice.path("act", "workload", {"verb": "cancel", **secret})
    assert (await alice.get(path))[0] == 404
    assert (await alice.get(path, {"Cookie": f"token={alice.token}"}, "POST"))[0] == 401
    assert (await alice.get(path, {"Origin": "http://localhost:1"}, "OPTIONS"))[0] == 405
    assert (await alice.ask("workload", workload="secret"))["status"]["phase"] == "Running"


async def test_a_link_ends_with_its_time_or_its_credential(home):
    async def message(port):
        return (await port.ask("overview")).get("error", {}).get("message")

    assert "has expired" in await message(await signed_in(home, "alice", "--for", "1ms"))
    assert "at most 7d" in (await dashboard(home, "alice", "--for", "8d")).err

    await asyncio.to_thread(add, home, "dave")
    dave = await signed_in(home, "dave")
    assert await message(dave) is None
    assert "no token or link" in await message(Port(dave.number, dave.token[:-9]))
    await asyncio.to_thread(run_command, "access", "revoke", "dave", "--home", home)
    assert "revoked" in await eventually(lambda: message(dave))
    await asyncio.to_thread(add, home, "dave")
    assert "revoked" in await message(dave)


async def test_a_link_is_worth_nothing_without_its_holders_password(home):
    async with connect(holder(home, "alice")) as alice:
        for keys in ({}, {"natsUser": "vision/alice", "natsPassword": "wrong"}):
            [answer] = await ask_all(alice.bus, SignInQuery.parse(keys))
            assert refusal(await port_of(answer["link"]).ask("overview")) == "Unauthorized"


async def test_many_links_of_one_holder_keep_nobody_out_and_let_nobody_in(home, monkeypatch):
    monkeypatch.setattr("rota.services.api.web.tickets._MOST_WATCHED", 2)
    tickets = Tickets(Connection.resolve(home=home, service=True))

    async def honour(name, **keys):
        query = SignInQuery.parse(credential_of(holder(home, name)) | keys)
        link = tickets.link_for(Who("vision", name), query)["link"]
        return (await tickets.honour(link.partition("=")[2])).holder.principal

    try:
        assert [await honour("bob", natsJwt=str(n)) for n in range(2)] == ["bob"] * 2
        assert await honour("alice") == "alice"
        with pytest.raises(Refused, match="revoked"):
            await honour("alice", natsPassword="wrong")
    finally:
        await tickets.close()
