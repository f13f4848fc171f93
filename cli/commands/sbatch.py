"""`rota sbatch`."""

import sys
from typing import Annotated, Any

import typer

from ...client.client import connect
from ...client.environment import current_directory, inherited_environment
from ...events.bus.settings import Connection
from ...formats.slurm.batch import Batch, read_batch
from ...formats.slurm.flags import Answered
from ..outcomes import exit_code_of
from ..rendering.terminal import note, show_yaml
from ..slurm.submission import submit_batch


async def sbatch(
    connection: Connection,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[SBATCH FLAGS] SCRIPT [ARGUMENTS]")
    ] = None,
) -> None:
    """Queue a Slurm batch script, and print its id.

    It takes sbatch's flags, which override the script's #SBATCH lines: -J, -p, -t, -N, -n, -c,
    --mem, --gres, --gpus, --array, --dependency, -o, -e, --chdir, --export, --wrap, --parsable,
    --wait and others. One that cannot be honoured is named. --test-only prints the workload and
    queues nothing. The options below go before all of those.
    """
    if not words and sys.stdin.isatty():
        raise typer.BadParameter("give a script, or --wrap COMMAND")
    try:
        batch = read_batch(words or [], inherited_environment(note), current_directory())
    except Answered as answer:
        print(answer)
        return
    for line in batch.notes:
        note(line)
    if "test-only" in batch.options:
        show_yaml([_without_secrets(batch)])
        return
    async with connect(connection) as rota:
        job = await submit_batch(rota, batch)
        if "wait" in batch.options:
            raise typer.Exit(await exit_code_of([job]))


def _without_secrets(batch: Batch) -> dict[str, Any]:
    hidden = {"pod_sets": {"__all__": {"env", "script"}}}
    return batch.workload.model_dump(mode="json", exclude_unset=True, exclude=hidden)
