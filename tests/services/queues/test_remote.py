"""What a hub does for pods that another cluster runs, and a worker for its copies."""

import pytest

from rota.events.commits import decode_commit
from rota.events.queries import Who, WorkloadsQuery
from rota.projections.cluster.pausing import could_run_again
from rota.services.api.exported import open_view, view_pages
from rota.services.dispatch.documents import read_copy, write_copy
from rota.services.dispatch.records import Ticket
from rota.services.queues.inbox import Inbox
from tests.formats.samples import log_of
from tests.services.dispatch.campus import CHECK, HUB
from tests.services.queues.bench import ADMIN, Bench, refusal

ORIGIN = {"id": 7, "attempt": 2}


def dispatched(**keys):
    bench = Bench(*HUB)
    bench.submit("a", queue="anywhere", command=["true"], **keys)
    bench.ask("check", "a", ADMIN, check=CHECK, answer="ready")
    assert bench.status("a") == "Running"
    return bench


@pytest.mark.parametrize("placement", ["remote", "external"])
def test_a_remote_pod_awaits_its_dispatcher_whatever_its_flavor_has_become(placement):
    bench = dispatched()
    bench.apply(HUB[0] | {"placement": placement})
    bench.ask("requeue", "a")
    bench.wait("1d")
    assert "only its dispatcher" in refusal(bench.ask("finish", "a"))
    assert bench.status("a", "phase", "podCount") == ("Stopping", 1)
    bench.ask("finish", "a", ADMIN, lost=True)
    assert bench.status("a", "phase", "reason") == ("Pending", "Checks")


def test_an_attempt_that_is_given_up_comes_back_only_if_it_may():
    bench = dispatched(requeue=False)
    assert "Forbidden" in refusal(bench.ask("requeue", "a", lost="silence"))
    bench.ask("requeue", "a", ADMIN, lost="silence")
    bench.ask("finish", "a", ADMIN, lost=True)
    assert bench.status("a", "phase", "reason", "message") == ("Failed", "Lost", "silence")


@pytest.mark.parametrize(
    ("verb", "keys", "phase"),
    [("requeue", {"lost": "silence"}, "Succeeded"), ("cancel", {}, "Cancelled")],
)
def test_a_copy_that_succeeded_before_a_stop_reached_it_counts(verb, keys, phase):
    bench = dispatched(count=2)
    bench.ask(verb, "a", ADMIN, **keys)
    bench.ask("finish", "a", ADMIN)
    assert bench.status("a", "phase", "attempt") == (phase, 1)


def test_a_remote_flavor_without_a_check_is_warned_of_and_its_pods_can_be_cancelled():
    bench = Bench()
    (warning,) = bench.apply(HUB[0], HUB[1] | {"checks": []}).warnings
    assert "anywhere has no check for a dispatcher" in warning
    bench.submit("a", queue="anywhere", command=["true"])
    bench.ask("cancel", "a")
    bench.wait("30s")
    assert bench.status("a") == "Cancelled"


def test_a_node_that_is_cut_off_pauses_a_copy_though_its_worker_would_not_run_it_again():
    bench = Bench(n1={"cpu": 1})
    bench.submit("copy", ADMIN, command=["true"], requeue=False, origin=ORIGIN)
    (pod,) = bench.state.pods.values()
    assert could_run_again(bench.state, pod)


def test_a_cluster_whose_nodes_run_on_when_cut_off_takes_no_copy():
    bench = Bench({"kind": "Settings", "whenCutOff": "runOn"})
    assert "whenCutOff: pause" in refusal(bench.ask("submit", "copy", ADMIN, origin=ORIGIN))


async def test_a_copy_that_is_withdrawn_as_it_is_admitted_is_not_over_until_its_pods_are():
    async def stage():
        log = log_of(*((each.writer, each.facts) for each in map(decode_commit, bench.log)))
        async with open_view(log) as view:
            query = WorkloadsQuery.parse({"all": True})
            (page,) = [page async for page in view_pages(view, query, Who("admin", "root"))]
        return page["items"][0]["phase"], read_copy(CHECK, "east", page["items"][0]).stage

    bench, workload = Bench(n1={"cpu": 1}), {"name": "a", "command": ["true"], "origin": ORIGIN}
    copy = write_copy(CHECK, Ticket(7, 2, "then", "default/root"), "default", workload)
    bench.send(ADMIN, [("workload.submit", copy)], settle=False)
    cancel = bench.message(ADMIN, [("workload.cancel", {"name": copy["name"]})])
    withdrawal = bench.decide("queues", Inbox([cancel]))
    bench.run("scheduler")
    bench.land(withdrawal)
    assert await stage() == ("Cancelled", "stopping")
    bench.ask("finish", copy["name"], "agent/n1", pods=[1])
    assert await stage() == ("Cancelled", "ended")


def test_a_hub_fills_its_own_nodes_before_it_dispatches():
    flavors = [{"name": "default"}, *HUB[1]["flavors"]]
    checks = [{"name": CHECK, "flavors": ["elsewhere"]}]
    bench = Bench(HUB[0], HUB[1] | {"flavors": flavors, "checks": checks}, n1={"cpu": 1})
    for name in "ab":
        bench.submit(name, queue="anywhere", command=["true"])
    assert (bench.status("a", "nodes"), bench.status("b", "reason")) == ({"n1": 1}, "Checks")
    assert [pod.place.remote for pod in bench.state.pods.values()] == [False, True]
