"""Takes the pictures in docs/ anew: `python -m tests.real.browser.pictures`."""

import asyncio
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from playwright.async_api import async_playwright, expect

from tests.frontends import join_node
from tests.real.browser.campus import Campus
from tests.real.browser.conftest import CHROMIUM
from tests.up import Up

DOCS = Path(__file__).parents[3] / "docs"
STEPS = 120
QUEUES = [
    {"name": "batch", "guarantee": "25%", "max": "75%"},
    {"name": "research", "guarantee": "50%"},
    {"name": "speech", "parent": "research", "guarantee": "50%"},
    {"name": "vision", "parent": "research", "guarantee": "50%"},
    {"name": "serving", "guarantee": "25%", "max": "50%"},
]
TRAINING = "for n in $(seq 9); do echo epoch $n/90 loss 0.$((900 / n + 99)); done; exec sleep 999"


def gpus(count, queue, limit="4h"):
    resources = {"gpu": count, "cpu": 8 * count, "memory": f"{48 * count}Gi"}
    return {"queue": queue, "resources": resources, "timeLimit": limit}


async def come_and_go(rota):
    """Work that no agent runs, in which vision comes to borrow."""
    random, live = Random(3), []
    for step in range(STEPS):
        weights = [4 - 3 * step / STEPS, 2, 2 + 4 * step / STEPS, 2]
        [queue] = random.choices(["batch", "speech", "vision", "serving"], weights)
        live.append(await rota.submit(gpus(random.choice([1, 2, 2, 4]), queue)))
        while len(live) > min(28, 4 + step // 2) - random.randrange(4):
            await live.pop(random.randrange(len(live) // 2 + 1)).cancel()
        await asyncio.sleep(0.25)


async def take(campus, page):
    async with campus.connect() as rota, campus.connect("alice") as alice:
        settings = {"kind": "Settings", "nodeTimeout": "1h", "gracePeriod": "1ms"}
        await rota.apply([settings, *({"kind": "Queue", **each} for each in QUEUES)])
        for number in range(1, 9):
            await join_node(rota, f"gpu{number}", gpu=8, cpu=96, memory="768Gi")
        for name, count in [("resnet", 4), ("eval", 1)]:
            await alice.submit(gpus(count, "vision", "2h"), name=name, priority=1)
        await come_and_go(rota)
        await page.goto(f"{await campus.link()}&range={STEPS // 4}s")
        await expect(page.locator(".plot")).to_be_visible()
        await page.screenshot(path=DOCS / "dashboard.png", full_page=True, animations="disabled")

        await alice.submit(gpus(8, "vision"), name="vit-large", count=2)
        small = {"queue": "vision", "resources": {"cpu": 2, "memory": "1Gi"}, "timeLimit": "1h"}
        await alice.submit(small, name="finetune", command=["sh", "-c", TRAINING])
        await page.goto(f"{await campus.link('alice')}&workload=finetune")
        await expect(page.get_by_role("log")).to_contain_text("epoch 9")
        await expect(page.get_by_label("Explanation")).to_contain_text("has run")
        await page.evaluate("document.activeElement.blur()")
        await page.screenshot(path=DOCS / "dashboard-job.png", animations="disabled")


async def main(campus):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM)
        size = {"width": 1280, "height": 720}
        await take(campus, await browser.new_page(viewport=size, timezone_id="Europe/Berlin"))


if __name__ == "__main__":
    with TemporaryDirectory() as folder, Up(Path(folder, "home")) as up:
        campus = Campus(up.start("--no-agent"))
        with campus.agent("desk"):
            asyncio.run(main(campus))
