"""Under the cluster's token, on one node of four CPUs."""

import re
from datetime import UTC, datetime, timedelta, timezone
from functools import partial

import pytest
from playwright.async_api import expect

from tests.frontends import command_line, eventually, join_node
from tests.real.browser.looking import go_to, look, names, row, steps, tab_to

NONE = "\N{EN DASH}"
MARKUP = "<img src=x onerror=alert(1)><b>&amp;</b>"


@pytest.fixture
def address(rota, connection):
    return f"http://127.0.0.1:{connection.http_port}/"


@pytest.fixture
def visit(page, address, token):
    return lambda place="": page.goto(f"{address}?token={token}#{place}")


async def test_it_follows_the_cluster_and_goes_back_in_time(rota, page, visit):
    def figures(queue):
        return row(page, queue).locator(".number")

    await visit()
    await expect(figures("red")).to_have_text(["0", "2", "0", "4", "0", "0"])
    assert "token" not in page.url

    await (await rota.submit(name="big", queue="red", resources={"cpu": 3})).admitted()
    await expect(figures("red")).to_have_text(["3", "2", "1", "4", "1", "0"])
    await expect(page.get_by_label("3 used, of which 1 borrowed")).to_be_visible()
    await expect(page.locator(".chart .legend")).to_have_text("red3")

    await (await rota.submit(name="back", queue="blue", resources={"cpu": 2})).admitted()
    await expect(figures("red")).to_have_text(["0", "2", "0", "4", "0", "1"])
    await figures("red").get_by_role("link", name="1").click()
    await page.get_by_role("link", name="default/big").click()
    await expect(page.get_by_label("Explanation")).to_contain_text("preempted for default/back")
    told = ["queued", "admitted", "preempted", "released", "requeued"]
    await expect(steps(page).locator("b")).to_contain_text(told)

    await steps(page).filter(has_text="admitted").get_by_role("link").click()
    await expect(steps(page).locator("b")).to_have_text(["queued", "admitted"])
    await expect(page.get_by_role("status")).to_have_text("The past")
    await go_to(page, "Nodes")
    await expect(page.locator("td.fullness")).to_have_text("3 of 4")

    await page.get_by_role("slider").press("Home")
    await expect(page.get_by_text("No node matches.")).to_be_visible()
    await page.get_by_role("slider").press("End")
    await expect(page.locator("td.fullness")).to_have_text("2 of 4")
    await expect(page.get_by_role("status")).to_have_text("Live")

    await rota.submit(name="astray", queue="nowhere")
    await go_to(page, "Queues")
    await figures("root").get_by_role("link", name="2").click()
    await expect(names(page)).to_have_text(["default/astray", "default/big"])


async def test_it_keeps_text_as_text_and_the_focus_on_its_row(rota, page, visit):
    labels = {"zone": MARKUP, "odd": "a\u202eb"}
    await rota.submit(name="odd", resources={"cpu": 1}, labels=labels, node_selector=labels)
    await rota.submit(name="many", resources={"cpu": 9}, array={"indexes": "0-999"})
    keyboard, link = page.keyboard, page.get_by_role("link", name="default/odd", exact=True)

    await visit("page=workloads&from=-1&phase=constructor&sort=constructor")
    await expect(names(page)).to_have_count(50)
    await keyboard.press("/")
    await keyboard.type("<IMG src")
    await expect(names(page)).to_have_count(1)
    await tab_to(page, link)
    await keyboard.press("Enter")
    await expect(page.locator("#detail .tag")).to_have_text([f"zone={MARKUP}", r"odd=a\u202eb"])
    await expect(page.locator("main img, #detail img")).to_have_count(0)
    await keyboard.press("Escape")
    await expect(link).to_be_focused()

    await rota.submit(name="newer", held=True, labels=labels)
    await expect(names(page)).to_have_count(2)
    await expect(link).to_be_focused()

    body = page.locator("body")
    await page.emulate_media(color_scheme="dark")
    await expect(body).to_have_css("background-color", re.compile(r"rgb\(1\d,"))
    await page.get_by_label("Switch between light and dark").press("Enter")
    await page.reload()
    await expect(names(page)).to_have_count(2)
    await expect(body).to_have_css("background-color", re.compile(r"rgb\(24\d,"))


async def test_a_wrong_token_is_named_a_whole_link_works_and_an_old_one_does_no_harm(
    page, address, token
):
    field = page.get_by_label("paste a link")
    await page.goto(address)
    await expect(field).to_be_focused()
    await page.keyboard.type("wrong\n")
    await expect(page.get_by_text("no token or link of this cluster's")).to_be_visible()
    await expect(field).to_have_value("")
    await page.keyboard.type(f"{address}?token={token} \n")
    await expect(page.get_by_role("status")).to_have_text("Live")

    for old in ("?token=old", "#token=older"):
        await page.goto(address + old)
        await expect(page.get_by_text("That link did not sign you in")).to_be_visible()
        await expect(row(page, "red")).to_be_visible()
        await page.get_by_label("Dismiss").click()
    await page.get_by_role("button", name="Sign out").click()
    await page.reload()
    await expect(field).to_be_visible()


async def test_an_explanation_has_a_place_and_holders_and_follows_a_change(
    rota, page, visit, cluster
):
    hour = {"queue": "red", "resources": {"cpu": 4}, "timeLimit": "1h"}
    await (await rota.submit(hour, name="holder")).admitted()
    await rota.submit_all(hour | {"name": f"w{n}"} for n in range(252))
    await visit("workload=w251")
    why = page.get_by_label("Explanation")
    await expect(why).to_contain_text("It is number 252 of 252 waiting in red.")
    await expect(why).to_contain_text("default/holder in red: cpu 4, until")
    said = " ".join((await command_line(cluster)("explain", "w251")).out.split())
    assert "It is number 252 of 252 waiting in red." in said and "cpu 4, until" in said
    await rota.update("w251", priority=9)
    await expect(why).to_contain_text("It is number 1 of 252")
    await expect(why).to_contain_text(re.compile(r"It should start in (1h|5\dm\d*s?),"))


async def test_a_job_evicted_from_the_only_node_is_told_that_none_is_open(
    rota, page, visit, cluster
):
    job = await rota.submit(name="evicted", queue="red", resources={"cpu": 1})
    await job.admitted()
    await visit("workload=evicted")
    await command_line(cluster)("drain", "n1", "--evict")
    why = page.get_by_label("Explanation")
    await expect(why).to_contain_text("no node of default is open")
    await expect(why).to_contain_text("There is no estimate")
    await expect(why).not_to_contain_text("no time limit")
    said = (await command_line(cluster)("explain", "evicted")).out
    for sentence in await why.locator("p").all_inner_texts():
        assert sentence in " ".join(said.split())


async def test_numbers_and_times_are_taken_as_the_commands_take_them(rota, page, visit, cluster):
    array = await rota.submit(name="sweep", held=True, array={"indexes": "16-18"})
    before = await rota.head()
    await rota.cancel("sweep")
    await visit(f"page=workloads&text={array.id}_17&workload={array.id}")
    await expect(names(page)).to_have_text(["default/sweep.17"])
    await expect(page.locator("#detail h2")).to_have_text("default/sweep")
    assert "default/sweep.17" in (await command_line(cluster)("explain", f"{array.id}_17")).out

    field, moment = page.get_by_label("Go to a time"), page.locator(".moment")
    for typed, shown in [
        ("2001-02-03T04:05:06Z", "3 Feb 2001, 05:05:06Europe/Berlin"),
        ("2001-07-03 04:05", "3 Jul 2001, 04:05:00Europe/Berlin"),
    ]:
        await field.fill(typed)
        await field.press("Enter")
        await expect(moment).to_have_text(shown)
    await field.fill(str(before))
    await field.press("Enter")
    await expect(row(page, "default/sweep.17")).to_contain_text("Pending")

    earlier = (datetime.now(UTC) - timedelta(hours=1)).astimezone(timezone(timedelta(hours=9)))
    for text in (earlier.isoformat(), "2h"):
        await visit(f"page=nodes&at={text}")
        await expect(page.get_by_text("No node matches.")).to_be_visible()
    await visit("at=2030-02-30")
    await expect(page.get_by_role("main")).to_contain_text("is not a position, a time such as")


async def test_a_question_that_failed_is_asked_again(rota, page, visit):
    await rota.submit(name="one", held=True)
    for what in ("news", "overview", "workload", "why", "story", "workload-search"):
        await page.route(re.compile(rf"/api/{what}\?"), lambda route: route.abort(), times=1)
    await visit(f"page=workloads&workload=one&at={await rota.head()}")
    await expect(page.get_by_label("Explanation")).to_contain_text("cannot start while it is held")
    await expect(steps(page)).to_have_count(1)
    await expect(names(page)).to_have_text(["default/one"])
    await expect(page.get_by_role("status")).to_have_text("The past")


async def test_borrowing_is_counted_flavor_by_flavor_as_the_commands_count_it(
    rota, page, visit, cluster
):
    for flavor in "ab":
        await join_node(rota, flavor, flavor=flavor, cpu=4, gpu=4)
    flavors = [{"name": name, "guarantee": {"gpu": 1}} for name in "ab"]
    teams = [{"kind": "Queue", "name": name, "guarantee": "10%"} for name in ("red", "blue")]
    await rota.apply([*teams, {"kind": "Queue", "name": "two", "flavors": flavors}])
    for queue, gpus, flavor in [("two", 2, "a"), ("default", 3, "b")]:
        job = await rota.submit(name=queue, queue=queue, resources={"gpu": gpus}, flavors=[flavor])
        await job.admitted()
    await visit()
    rows = (await command_line(cluster)("get", "queues")).rows
    listed = {(each["NAME"], each["FLAVOR"]): each["BORROWED"] for each in rows}
    for queue, figures in [("two", ["2", "2", "1 in a"]), ("default", ["3", NONE, "3 in b"])]:
        await expect(row(page, queue).locator(".number")).to_contain_text(figures)
        gpus, flavor = figures[-1].split(" in ")
        assert listed[queue, flavor] == f"gpu={gpus}"
        said = (await command_line(cluster)("explain", queue)).out
        assert f"{queue} is borrowing in {flavor}." in " ".join(said.split())


async def test_a_member_that_succeeded_ends_so_though_its_array_failed(rota, page, visit):
    array = await rota.submit(name="set", queue="red", array={"indexes": "16-17"})
    for name, code in [("set.16", 3), ("set.17", 0)]:
        await (await rota.job(name)).admitted()
        await rota.finish(name, exit_code=code)
    await array.wait()
    await visit(f"workload={array.id}_17")
    await expect(steps(page).last).to_contain_text("Succeeded")
    await expect(page.locator("#detail [data-state=failed]")).to_have_count(0)
    await page.get_by_role("link", name="Its array").click()
    await expect(steps(page).last).to_have_attribute("data-state", "failed")


async def test_a_large_gang_has_its_ending(rota, page, visit):
    await join_node(rota, "n2", cpu=120)
    job = await rota.submit(name="gang", queue="red", count=110, resources={"cpu": 1})
    await job.admitted()
    [admitted] = await rota.history(workload=job.id, types=["admitted"])
    for report in (rota.start, rota.finish):
        for pod in admitted.data["pods"]:
            await report("gang", pods=[pod["id"]])
    await visit("workload=gang")
    told = ["queued", "admitted", "started", "released", "ended"]
    await expect(steps(page).locator("b")).to_have_text(told)
    await expect(steps(page).last).to_contain_text("Succeeded")


async def test_a_history_is_in_the_plain_words_of_the_command(rota, page, visit, cluster):
    job = await rota.submit(name="twice", queue="red", retries=1)
    for attempt in (1, 2):
        await eventually(partial(rota.finish, "twice", exit_code=3, attempt=attempt))
    await job.wait()
    await visit("workload=twice")
    await expect(steps(page).last.locator("p")).to_have_text(re.compile(r"^Failed\D*exit code 3$"))
    await expect(page.get_by_label("History")).to_contain_text("the time that it waited for has")
    await look(page, "history")
    said = (await command_line(cluster)("history", "twice")).out
    for details in await steps(page).locator("p").all_inner_texts():
        assert re.split("; asked by|the next try", details)[0] in said
