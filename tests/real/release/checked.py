"""A frontend of the release, on a queue with a check. It exits 0 if it is not misled."""

import asyncio

from rota.client import connect


async def main():
    async with connect() as rota:
        job, story = await rota.submit(name="train", queue="large"), []
        async for fact in rota.watch(after=0):
            if fact.type == "rota.workload.checked":
                story.append(fact.data["answer"])
            elif fact.type == "rota.workload.admitted":
                assert (story, fact.data["attempt"]) == (["retry", "ready"], 1)
                break
        assert (await job.admitted()).position == fact.position
        assert await rota.finish("train", attempt=1)
        assert (await job.wait()).phase == "Succeeded"


asyncio.run(main())
