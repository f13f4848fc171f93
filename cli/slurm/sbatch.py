"""`sbatch`."""

import asyncio

from ...client.client import Client, connect
from ...client.environment import current_directory, inherited_environment
from ...client.jobs import Job
from ...events.errors import Refused
from ...formats.slurm.batch import Submission, as_batch, read_submission
from ...formats.slurm.flags import BadUsage
from ..rendering.terminal import note
from .submission import partition_nodes, submit_batch

_BAD_USAGE = 255


def main(arguments: list[str]) -> int:
    environment = inherited_environment(note)
    try:
        return asyncio.run(_queue(read_submission(arguments, environment), environment))
    except BadUsage as error:
        note(f"sbatch: error: {error}")
        return _BAD_USAGE
    except Refused as refusal:
        note(f"sbatch: error: Batch job submission failed: {refusal}")
        return 1


async def _queue(submission: Submission, environment: dict[str, str]) -> int:
    options = submission.options
    async with connect() as rota:
        nodes = await partition_nodes(rota, options)
        batch = as_batch(submission, environment, current_directory(), nodes)
        for line in submission.notes:
            note(f"sbatch: {line}")
        if "test-only" in options:
            note(f"sbatch: the job would be queued in partition {batch.workload.queue}")
            return 0
        job = await submit_batch(rota, batch)
        return await _exit_code(rota, job) if "wait" in options else 0


async def _exit_code(rota: Client, job: Job) -> int:
    """Of an array, the highest."""
    if (await job.wait()).succeeded:
        return 0
    ended = await rota.get("workloads", ids=[job.id])
    return max((status["exitCode"] or 0) % 256 for status in ended) or 1
