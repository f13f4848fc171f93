"""The dashboard in a real browser, against live services."""

import re
import shutil

import pytest
from playwright.async_api import async_playwright, expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "<img src=x onerror=alert(1)><b>&amp;</b>"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
expect.set_options(timeout=60_000)


@pytest.fixture
def address(connection):
    return f"http://127.0.0.1:{connection.http_port}/"


@pytest.fixture
async def page(rota, address):
    """A test fails if the page throws, or asks anything of another server."""
    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM)
        page = await browser.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda each: each.url.startswith(address) or faults.append(each.url))
        yield page
        await browser.close()
    assert not faults


async def test_it_follows_the_cluster_and_goes_back_in_time(rota, page, address, token):
    def figures(queue):
        return page.get_by_role("row").filter(has_text=queue).locator(".number")

    await page.goto(f"{address}?token={token}")
    await expect(figures("red")).to_have_text(["0", "2", "4", "0", "0"])
    assert page.url == address

    await (await rota.submit(name="big", queue="red", resources={"cpu": 3})).admitted()
    await expect(figures("red")).to_have_text(["3", "2", "4", "1", "0"])
    await expect(page.get_by_label("3 used, of which 1 borrowed")).to_be_visible()
    await expect(page.locator(".chart .legend")).to_have_text("red3")

    await (await rota.submit(name="back", queue="blue", resources={"cpu": 2})).admitted()
    await expect(figures("red")).to_have_text(["0", "2", "4", "0", "1"])
    await page.get_by_role("row").filter(has_text="red").get_by_role("link", name="1").click()
    await page.get_by_role("link", name="default/big").click()
    await expect(page.get_by_label("Explanation")).to_contain_text("preempted for default/back")
    steps = page.locator(".timeline li")
    told = ["queued", "admitted", "preempted", "released", "requeued"]
    await expect(steps.locator("b")).to_contain_text(told)

    await steps.filter(has_text="admitted").get_by_role("link").click()
    await expect(steps.locator("b")).to_have_text(["queued", "admitted"])
    await expect(page.get_by_role("status")).to_have_text("The past")
    await page.locator("nav").get_by_text("Nodes").click()
    await expect(page.locator(".fullness")).to_have_text("3 of 4")

    await page.get_by_role("slider").press("Home")
    await expect(page.get_by_text("No node matches.")).to_be_visible()
    await page.get_by_role("slider").press("End")
    await expect(page.locator(".fullness")).to_have_text("2 of 4")
    await expect(page.get_by_role("status")).to_have_text("Live")

    await rota.submit(name="astray", queue="nowhere")
    await page.locator("nav").get_by_text("Queues").click()
    await figures("root").get_by_role("link", name="2").click()
    await expect(page.locator("tbody th")).to_have_text(["default/astray", "default/big"])


async def test_it_works_by_keyboard_and_keeps_text_as_text(rota, page, address, token):
    selector = {"zone": MARKUP}
    await rota.submit(name="odd", resources={"cpu": 1}, labels=selector, node_selector=selector)
    await rota.submit(name="many", resources={"cpu": 9}, array={"indexes": "0-999"})
    keyboard, rows = page.keyboard, page.locator("tbody tr")

    await page.goto(f"{address}#page=workloads&at=junk&from=-1&phase=constructor")
    await expect(page.get_by_label("Token", exact=True)).to_be_focused()
    await keyboard.type(f"{token} \n")
    await expect(rows).to_have_count(50)

    await keyboard.press("/")
    await keyboard.type("<IMG src")
    await expect(rows).to_have_count(1)
    link = page.get_by_role("link", name="default/odd")
    for _ in range(6):  # past the five phases
        await keyboard.press("Tab")
    await expect(link).to_be_focused()
    await keyboard.press("Enter")
    await expect(page.locator("#detail")).to_be_focused()
    await expect(page.locator("#detail .tag")).to_have_text(f"zone={MARKUP}")
    await expect(page.locator("main img, #detail img")).to_have_count(0)
    await keyboard.press("Escape")
    await expect(link).to_be_focused()

    await rota.cancel("odd")
    await expect(rows).to_contain_text("Cancelled")
    await expect(link).to_be_focused()

    body = page.locator("body")
    await page.emulate_media(color_scheme="dark")
    await expect(body).to_have_css("background-color", re.compile(r"rgb\(1\d,"))
    await page.locator("#theme").press("Enter")
    await page.reload()
    await expect(rows).to_have_count(1)
    await expect(body).to_have_css("background-color", re.compile(r"rgb\(24\d,"))
