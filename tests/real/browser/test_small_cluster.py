"""Under the cluster's token, on one node of four CPUs."""

import re
from datetime import UTC, datetime, timedelta, timezone

import pytest
from playwright.async_api import expect

from tests.frontends import command_line
from tests.real.browser.looking import go_to, names, row, tab_to

MARKUP = "<img src=x onerror=alert(1)><b>&amp;</b>"


@pytest.fixture
def address(rota, connection):
    return f"http://127.0.0.1:{connection.http_port}/"


@pytest.fixture
def visit(page, address, token):
    return lambda place="": page.goto(f"{address}?token={token}#{place}")


def steps(page):
    return page.get_by_label("History").get_by_role("listitem")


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


async def test_an_explanation_has_a_place_and_holders_and_follows_a_change(rota, page, visit):
    hour = {"queue": "red", "resources": {"cpu": 4}, "timeLimit": "1h"}
    await (await rota.submit(hour, name="holder")).admitted()
    await rota.submit_all(hour | {"name": f"w{n}"} for n in range(252))
    await visit("workload=w251")
    why = page.get_by_label("Explanation")
    await expect(why).to_contain_text("It is number 252 of 252 waiting in red.")
    await expect(why).to_contain_text("default/holder in red: cpu 4, until")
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


async def test_numbers_and_times_are_taken_as_the_commands_take_them(rota, page, visit):
    array = await rota.submit(name="sweep", held=True, array={"indexes": "16-18"})
    before = await rota.head()
    await rota.cancel("sweep")
    await visit(f"page=workloads&text={array.id}_17&workload={array.id}")
    await expect(names(page)).to_have_text(["default/sweep.17"])
    await expect(page.locator("#detail h2")).to_have_text("default/sweep")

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
