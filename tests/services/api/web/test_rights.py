"""What the holder of a link may see and do, where NATS has real accounts."""

import asyncio
import json

import pytest

from rota.client import connect
from rota.events.bus.queries import ask_all
from rota.events.bus.settings import Connection
from rota.events.queries import Query
from rota.events.sign_in import SignInQuery
from rota.services.api.web import site
from tests.frontends import eventually, join_node, run_command
from tests.services.api.web.conftest import EVERY_PHASE, Port
from tests.up import Up

HOLDERS = {
    "alice": ["--namespace", "vision"],
    "bob": ["--namespace", "vision"],
    "carol": ["--namespace", "speech"],
    "otto": ["--role", "auditor"],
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
        await admin.apply([{"kind": "Settings", "nodeTimeout": "1h", "gracePeriod": "1ms"}])
        await join_node(admin, "n1", cpu=4)
        job = await alice.submit(name="secret", resources={"cpu": 1})
        await job.admitted()
        yield {"name": "vision/secret", "id": job.id}
        await job.cancel()
        await job.wait()


def subclasses(model):
    return [each for child in model.__subclasses__() for each in (child, *subclasses(child))]


def refusal(answer):
    return answer.get("error", {}).get("reason")


async def test_no_route_shows_another_namespaces_workload(home, secret):
    id, name = secret["id"], secret["name"]
    questions = [
        ("workloads", {"all": True}),
        ("workloads", {"ids": [id]}),
        ("workloads", {"names": [name]}),
        ("history", {}),
        ("history", {"workload": id}),
        ("workload-search", {"phases": EVERY_PHASE}),
        ("workload-search", {"phases": EVERY_PHASE, "text": str(id), "node": "n1"}),
        ("workload", {"workload": str(id)}),
        ("workload", {"workload": name}),
        ("explain", {"workload": id}),
        ("why", {"workload": id}),
        ("story", {"workload": id}),
        ("timeline", {}),
    ]
    public = [(what, {}) for what in ("overview", "node-search", "windows")]
    public += [("series", {"resource": "cpu", "since": 0}), ("news", {"quiet": 0})]
    own = {each.what for each in subclasses(Query) if each.__module__.startswith(site.__package__)}
    assert {what for what, _ in questions + public} == (own - {"node"}) | {*site._BORROWED}
    bob, carol = await signed_in(home, "bob"), await signed_in(home, "carol")

    async def shows_it(port, what, query):
        answer = await port.ask(what, **query)
        return not refusal(answer) and "vision" in json.dumps(answer)

    for what, query in questions:
        assert await shows_it(bob, what, query), what
        assert not await shows_it(carol, what, query), what
    for what, query in public:
        answer = await carol.ask(what, **query)
        assert not refusal(answer) and "vision" not in json.dumps(answer), what
    async with connect(holder(home, "alice")) as alice:
        await alice.cancel("secret")
        await (await alice.job("secret")).wait()
        past = await alice.head() - 1
    assert not [each for each in questions if await shows_it(carol, *each)]
    ended = {"phases": EVERY_PHASE, "at": past}
    assert [await shows_it(each, "workload-search", ended) for each in (bob, carol)] == [
        True,
        False,
    ]
    assert (await carol.get("/metrics"))[0] == 403


async def test_output_and_actions_are_for_the_owner_and_admins(home, secret):
    ports = {name: await signed_in(home, name) for name in (*HOLDERS, None)}
    ports["token"] = Port(ports[None].number, holder(home).http_token)
    [pod] = (await ports["alice"].ask("story", workload=secret["id"]))["pods"]
    seen = {}
    for name, port in ports.items():
        seen[name] = (
            refusal(await port.ask("logs", workload=secret["id"], pod=pod["id"])),
            refusal(await port.act("workload", verb="release", **secret)),
            refusal(await port.act("node", name="n1", state="open")),
            (await port.ask("workload", workload=str(secret["id"]))).get("verbs"),
        )
    verbs = ["hold", "requeue", "cancel"]
    assert seen == {  # NoOutput is for one who may read it: no agent runs this pod
        "alice": ("NoOutput", None, "Forbidden", verbs),
        None: ("NoOutput", None, None, verbs),
        "bob": ("Forbidden", "Forbidden", "Forbidden", []),
        "carol": ("NotFound", "Forbidden", "Forbidden", None),
        "otto": ("NoOutput", "Forbidden", "Forbidden", []),
        "token": ("Forbidden", "Forbidden", "Forbidden", []),
    }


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
