"""The dashboard in Chromium. Pictures of what the tests saw are left in build/screenshots."""

import os
import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.real.browser.looking import PATIENCE_MS
from tests.services.api.web.conftest import connection, rota, token  # noqa: F401

CHROMIUM = shutil.which("chromium")

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session", autouse=True)
def _needs_chromium():
    if not CHROMIUM:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("needs chromium: run .ci/install-browser")


@pytest.fixture
async def page():
    """In Berlin. A test fails if the page throws, or asks anything of another machine."""
    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM)
        page = await browser.new_page(
            viewport={"width": 1400, "height": 900}, locale="en-GB", timezone_id="Europe/Berlin"
        )
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        yield page
        await browser.close()
    assert not faults
