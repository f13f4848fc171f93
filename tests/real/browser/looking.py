"""Ways to look at the page as its user does."""

import re
from pathlib import Path

from playwright.async_api import expect

PATIENCE_MS = 60_000
PHONE = {"width": 375, "height": 740}
SCREENSHOTS = Path(__file__).parents[3] / "build/screenshots"

_SLIPS = re.compile(r"\d\dT\d\d:\S+|undefined|null|NaN|\[object")
_FOCUS_IS_SEEN = """() => {
  const focused = document.activeElement;
  const { left, top, width, height } = focused.getClientRects()[0];
  const y = Math.max(top, 0) + Math.min(height / 2, 9);
  const there = document.elementFromPoint(left + width / 2, y);
  return focused !== document.body && focused.contains(there);
}"""


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))


def names(page):
    return page.locator("main tbody th a")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def steps(page):
    return page.get_by_label("History").get_by_role("listitem")


async def go_to(page, tab):
    await page.get_by_role("navigation").get_by_role("link", name=tab).click()


async def tab_to(page, target, key="Tab"):
    """By keyboard alone, with the focus in sight at every step."""
    await expect(target).to_be_visible()
    for _ in range(150):
        if await target.evaluate("element => element === document.activeElement"):
            return
        await page.keyboard.press(key)
        await expect_focus_in_sight(page)
    raise AssertionError(f"{target} cannot be reached")


async def expect_focus_in_sight(page):
    assert await page.evaluate(_FOCUS_IS_SEEN), await page.evaluate(
        "document.activeElement.outerHTML"
    )


async def look(page, name):
    """Nothing may run off the side of the page, be a time in UTC, or be a value that is missing."""
    await expect(page.get_by_text("Loading…")).to_have_count(0)
    await expect(page.locator("[aria-busy=true]")).to_have_count(0)
    width = page.viewport_size["width"]
    await page.screenshot(path=SCREENSHOTS / f"{name}-{width}.png", animations="disabled")
    assert await page.evaluate("document.documentElement.scrollWidth") <= width
    assert not _SLIPS.findall(await page.locator("body").inner_text())
