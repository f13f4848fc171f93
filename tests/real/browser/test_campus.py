"""Users and an admin on a large cluster, each with a link of their own."""

import asyncio
import os
import re
import signal
import time
from contextlib import contextmanager

import pytest
from playwright.async_api import expect

from tests.frontends import eventually
from tests.real.browser.campus import open_campus
from tests.real.browser.looking import (
    PHONE,
    button,
    expect_focus_in_sight,
    go_to,
    look,
    names,
    row,
    steps,
    tab_to,
)
from tests.services.api.web.conftest import Port

ON_A_DESK = {"queue": "vision", "flavors": ["desk"], "resources": {"cpu": 1, "memory": "1Gi"}}


@pytest.fixture(scope="module")
def campus(tmp_path_factory):
    with open_campus(tmp_path_factory.mktemp("campus")) as campus:
        yield campus


@pytest.fixture(params=["wide", "phone"])
async def size(request, page):
    if request.param == "phone":
        await page.set_viewport_size(PHONE)
        await page.emulate_media(color_scheme="dark")
    return request.param


@pytest.fixture
async def other_site():
    async def greet(reader, writer):
        await reader.readline()
        writer.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\nHello")
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"


async def press(page, target, key="Tab"):
    await tab_to(page, target, key)
    await page.keyboard.press("Enter")


async def test_a_user_finds_a_job_sees_why_it_waits_follows_it_and_cancels_it_by_keyboard(
    campus, page, size, tmp_path
):
    name, gate = f"train-{size}", tmp_path / "gate"
    script = (
        r"printf '\033[32mepoch 1\033[0m <b>loss</b> 0.93\n10%%\r100%%\n';"
        f"until [ -e {gate} ]; do sleep 0.1; done; echo epoch 2; exec sleep 999"
    )
    detail, keyboard = page.get_by_label("Workload", exact=True), page.keyboard
    async with campus.connect("alice") as rota:
        await rota.submit(ON_A_DESK, name=name, held=True, command=["sh", "-c", script])
    await page.goto(await campus.link("alice"))
    await expect(names(page)).to_contain_text([name, "vit-large", "eval", "resnet"])
    await expect(page.get_by_role("link", name="detr")).to_have_count(0)
    await expect(page.get_by_label("Budgets").first).to_contain_text("vision/alice in vision")
    assert "token" not in page.url
    await expect(page.get_by_label("Period").locator(":checked")).to_have_text("Whole log")
    await look(page, "my-jobs")

    await press(page, page.get_by_role("link", name=name))
    await expect(detail).to_be_focused()
    await expect(page.get_by_label("Explanation")).to_contain_text("held until someone releases it")
    await press(page, button(page, "Release"))
    await expect(page.get_by_role("log")).to_have_text("epoch 1 <b>loss</b> 0.93\n100%")
    gate.touch()
    await expect(page.get_by_role("log")).to_contain_text("epoch 2")
    await expect(detail.locator(".badge")).to_have_text("Running")
    await look(page, "running")

    await detail.focus()
    await press(page, button(page, "Cancel"))
    await press(page, button(page, "Cancel the job"))
    await expect(detail.locator(".badge")).to_have_text("Cancelled")
    await expect(page.get_by_label("History")).to_contain_text("asked by vision/alice")
    await expect(page.get_by_label("Asked for and used")).to_contain_text("at its peak")
    await expect(page.locator(":focus")).to_have_count(1)
    await look(page, "cancelled")
    await keyboard.press("Escape")
    await expect(page.get_by_role("link", name=name)).to_be_focused()
    await expect_focus_in_sight(page)


async def test_a_user_sees_the_whole_cluster_but_only_their_namespaces_names(campus, page, size):
    await page.goto(await campus.link("alice"))
    await page.get_by_role("link", name="vit-large").click()
    why = page.get_by_label("Explanation")
    await expect(why).to_contain_text("It should start in")
    await expect(why).to_contain_text(re.compile(r"vision/detr in vision: .*, until \d+ \w+"))
    await expect(why).to_contain_text("vision/resnet in vision")  # as the timeline has it
    await expect(why).not_to_contain_text(re.compile(r"whisper|\dZ"))
    await look(page, "waiting")

    await go_to(page, "Workloads")
    await page.get_by_role("link", name="detr").click()
    await expect(page.get_by_label("Output")).to_contain_text("is bob's, and so is its output")
    await expect(button(page, "Cancel")).to_have_count(0)

    await go_to(page, "Timeline")
    await page.get_by_role("searchbox").fill("a100")
    await expect(page.locator(".node")).to_have_count(8)
    await expect(page.get_by_role("link", name=re.compile("vit-large.*reserved"))).to_have_count(4)
    await expect(page.get_by_role("link", name=re.compile("resnet.*running"))).to_have_count(2)
    await expect(page.get_by_text("A job in speech")).to_have_count(3)
    await expect(page.locator(".node .window")).to_have_text(["firmware · for maintenance"] * 2)
    await expect(page.get_by_role("group", name="gpu8")).to_contain_text("1 GPU withdrawn")
    await look(page, "timeline")

    await go_to(page, "Nodes")
    await expect(names(page)).to_have_count(50)
    await expect(page.get_by_role("table", name="Windows").locator("tbody tr")).to_contain_text(
        [re.compile("classactive.*weeklymathcpu189, cpu190"), re.compile("firmware.*new drivers")]
    )
    await expect(page.get_by_role("button", name="Drain")).to_have_count(0)


async def test_an_admin_sees_who_is_over(campus, page, size):
    await page.goto(await campus.link())
    queues = page.get_by_role("table", name="Queues").locator("tbody th a")
    await expect(queues).to_have_count(50)
    await expect(page.get_by_role("link", name="Borrowing GPU")).to_contain_text("vision, speech")
    await expect(page.get_by_role("link", name="Open nodes")).to_contain_text("1 GPU withdrawn")
    await look(page, "queues")
    await page.get_by_label("Resource", exact=True).get_by_text("CPU").click()
    await page.get_by_role("link", name="Borrowing CPU").click()
    await expect(queues.first).to_have_text("astro-1")
    await expect(row(page, "guests").locator("[data-title=Borrowed]")).to_have_text("3 in default")
    over = await row(page, "bio-2").locator("i.borrowed").bounding_box()
    assert over["width"] > 10
    await row(page, "guests").scroll_into_view_if_needed()
    await look(page, "borrowers")
    await page.get_by_role("searchbox").fill("math-")
    await expect(queues).to_have_count(6)
    await expect(page.get_by_role("table", name="Budgets")).to_have_count(0)
    await page.get_by_role("searchbox").fill("speech")
    await expect(page.get_by_role("table", name="Budgets")).to_contain_text("of 2,000 GPU-hours")


async def test_an_admin_finds_nodes_and_drains_one(campus, page, size):
    await page.goto(f"{await campus.link()}&page=nodes")
    await expect(names(page)).to_have_text([f"cpu{n}" for n in range(1, 51)])
    await page.get_by_role("link", name="Next").press("Enter")
    await expect(names(page).first).to_have_text("cpu51")
    await expect(names(page).first).to_be_in_viewport()
    await expect(page.get_by_role("main")).to_be_focused()
    previous = page.get_by_role("link", name="Previous")
    await previous.focus()
    await tab_to(page, names(page).nth(28), "Shift+Tab")  # so far that the page scrolls
    await previous.press("Enter")
    await expect(names(page).first).to_have_text("cpu1")

    await page.get_by_role("link", name="Full", exact=True).click()
    await expect(names(page).first).to_have_text("cpu177")
    await page.get_by_role("link", name="State", exact=True).click()
    await expect(names(page).nth(3)).to_have_text("gpu8")
    await expect(row(page, "cpu13")).to_contain_text("lost")
    await expect(row(page, "cpu189")).to_contain_text("in the window class for math until")
    await expect(row(page, "gpu8")).to_contain_text("GPU 2 is withdrawn")
    await look(page, "nodes")

    await button(page, "Drain cpu9").click()
    await page.get_by_label("Reason").fill("new fans")
    await button(page, "Drain the node").click()
    await page.get_by_role("searchbox").fill("drained")
    await expect(names(page)).to_have_text(["cpu9"])
    await expect(row(page, "cpu9")).to_contain_text("new fans")
    await button(page, "Resume cpu9").click()
    await expect(page.get_by_text("No node matches.")).to_be_visible()


async def test_a_job_waits_for_checks_and_an_admin_answers_them(campus, page, size):
    name, answers = f"lattice-{size}", page.get_by_role("table", name="Answers")
    async with campus.connect("bob") as rota, campus.connect() as admin:
        job = await rota.submit(
            ON_A_DESK, name=name, queue="physics-1", time_limit="2h", command=["true"]
        )
        await eventually(lambda: admin.check("data", f"vision/{name}", "ready", message="staged"))
    await page.goto(f"{await campus.link('bob')}&workload={job.id}")
    await expect(page.get_by_label("Explanation")).to_contain_text("waits for the check approval")
    await expect(answers.locator("tbody tr")).to_contain_text(
        [re.compile(r"approvalpendinguntil \d"), re.compile("datareadystagedby ")]
    )
    await expect(answers.get_by_role("button")).to_have_count(0)

    await page.goto(await campus.link())
    await expect(page.get_by_role("link", name="1 of them for checks")).to_be_visible()
    await go_to(page, "Timeline")
    await page.get_by_role("searchbox").fill("desk")
    await expect(page.locator(".node .allotted")).to_contain_text([name])
    await go_to(page, "Queues")
    checks = page.get_by_role("table", name="Checks")
    await expect(checks.locator("tbody tr")).to_have_text(
        ["approvalphysicsallretry after 2h1", "dataphysicsallretry after 1h0"]
    )
    await checks.scroll_into_view_if_needed()
    await look(page, "queue-checks")
    await checks.get_by_role("link").click()
    await expect(names(page)).to_have_text([f"vision/{name}"])
    await names(page).click()
    await expect(button(page, "Ready approval")).to_be_visible()
    await look(page, "checks")
    await press(page, button(page, "Ready approval"))
    await page.get_by_label("Message for its owner").fill("go on")
    await look(page, "answering")
    await page.keyboard.press("Enter")
    await expect(steps(page).filter(has_text="approval says ready")).to_contain_text("go on")
    await expect(page.locator("#detail .heading .badge")).to_have_text("Succeeded")


async def test_a_user_requeues_a_job_that_is_held_and_it_waits(campus, page):
    phase = page.locator("#detail .heading .badge")
    async with campus.connect("bob") as rota:
        job = await rota.submit(ON_A_DESK, name="again", command=["sleep", "999"])
        await page.goto(f"{await campus.link('bob')}&workload={job.id}")
        await expect(phase).to_have_text("Running")
        await button(page, "Hold").click()
        await expect(page.get_by_text("what runs goes on")).to_be_visible()
        await expect(button(page, "Release")).to_be_visible()
        await button(page, "Requeue").click()
        await button(page, "Requeue the job").click()
        await expect(page.get_by_label("Explanation")).to_contain_text("held until someone")
        await button(page, "Release").click()
        await expect(page.get_by_label("Pod", exact=True)).to_contain_text("attempt 2")
        await job.cancel()


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@contextmanager
def api_frozen(up):
    """For so long that its waits on NATS run out."""
    thaws_s = time.monotonic() + 45
    with frozen(up.pids["api"]):
        yield
        time.sleep(max(0, thaws_s - time.monotonic()))


def nats_frozen(up):
    return frozen(up.pids["nats"])


@contextmanager
def nats_stopped(up):
    with frozen(up.process.pid):  # or it would start another at once
        os.kill(up.pids["nats"], signal.SIGTERM)
        yield


@pytest.mark.parametrize("fault", [api_frozen, nats_frozen, nats_stopped])
async def test_the_page_says_when_it_is_stale_and_then_follows_again(campus, page, fault):
    name = fault.__name__.replace("_", "-")
    await page.goto(await campus.link("carol"))
    await expect(names(page).last).to_have_text("whisper")
    await expect(page.get_by_role("status")).to_have_text("Live")
    async with campus.connect("carol") as rota:
        with fault(campus.up):
            await expect(page.get_by_role("status")).to_have_text("Stale")
            await expect(page.get_by_text("this may be out of date")).to_be_visible()
            await expect(names(page).last).to_have_text("whisper")
            await look(page, name)
        await rota.submit(name=name, queue="speech", held=True)
    await expect(names(page).first).to_have_text(name)
    await expect(page.get_by_role("status")).to_have_text("Live")


async def test_another_site_cannot_act_for_one_who_is_signed_in(campus, page, other_site):
    async with campus.connect("alice") as rota:
        job = await rota.submit(name="target", queue="vision", held=True)
        link = await campus.link("alice")
        await page.goto(link)
        await expect(names(page).first).to_have_text("target")
        address = link.partition("/#")[0]
        cancel = {"verb": "cancel", "name": "vision/target", "id": job.id}
        action = address + Port.path("act", "workload", cancel)

        await page.goto(other_site)
        post = "([url, keys]) => fetch(url, {method: 'POST', ...keys}).then(() => 'sent', String)"
        with_the_ticket = {"headers": {"Authorization": f"Bearer {link.partition('token=')[2]}"}}
        assert "Failed to fetch" in await page.evaluate(post, [action, with_the_ticket])
        assert await page.evaluate(post, [action, {"mode": "no-cors", "credentials": "include"}])
        await page.set_content(f'<iframe src="{address}"></iframe><form method=post></form>')
        await expect(page.frame_locator("iframe").locator("#header")).to_have_count(0)
        async with page.expect_response(action) as response:
            await page.locator("form").evaluate("(f, url) => (f.action = url, f.submit())", action)
        assert (await response.value).status == 401
        assert await job.cancel()


async def test_a_link_that_runs_out_signs_its_holder_out(campus, page):
    await page.goto(await campus.link("bob", "--for", "5s"))
    await expect(page.get_by_text("this link has expired")).to_be_visible()


async def test_revoking_signs_its_holder_out(campus, page):
    campus.add("dave", "speech")
    await page.goto(await campus.link("dave"))
    await expect(page.get_by_text("You have no jobs yet")).to_be_visible()
    campus.up.rota("access", "revoke", "dave")
    await expect(page.get_by_text("has been revoked")).to_be_visible()
    await look(page, "signed-out")
