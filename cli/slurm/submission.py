"""Queuing a job for sbatch, srun or salloc."""

import asyncio
import os
from typing import Any

from ...client.client import Client
from ...client.jobs import Job
from ...events.errors import Refused
from ...formats.slurm.batch import Batch
from ...formats.slurm.job import partitions_asked
from ...formats.slurm.nodes import DEFAULT, Node, nodes_of
from ...formats.slurm.options import Options
from ...formats.slurm.placement import in_pod_sets, required_nodes
from ..outcomes import warn_if_hopeless, warn_if_untold
from ..rendering.terminal import show
from .cluster import find_nodes


async def partition_nodes(rota: Client, options: Options) -> list[Node]:
    """As Slurm does, it refuses a job that names a partition or a node which there is not."""
    partition = [*partitions_asked(options), DEFAULT][0]
    nodes, local, queues = await asyncio.gather(
        find_nodes(rota), rota.get("localqueues", partition), rota.get("queues", partition)
    )
    if local:
        queues = await rota.get("queues", local[0]["queue"])
    if not queues:
        raise Refused("NotFound", f"Invalid partition name specified: {partition}")
    if unknown := set(required_nodes(options)) - {node.name for node in nodes}:
        raise Refused("NotFound", f"Invalid node name specified: {min(unknown)}")
    return nodes_of(queues[0], nodes)


async def submit_batch(rota: Client, batch: Batch) -> Job:
    """And say so, as sbatch does."""
    try:
        job = await submit_job(rota, batch.keys)
    except Refused as refusal:
        if refusal.reason == "Malformed":
            raise batch.malformed(refusal) from None
        raise
    if "parsable" in batch.options:
        show(job.id)
    elif "quiet" not in batch.options:
        show(f"Submitted batch job {job.id}")
    await warn_if_hopeless(rota, [job])
    return job


async def submit_job(rota: Client, workload: dict[str, Any]) -> Job:
    """Slurm's jobs may share a name, and live workloads may not."""
    workload = in_pod_sets(workload)
    try:
        job = await rota.submit(workload)
    except Refused as refusal:
        if refusal.reason != "NameTaken":
            raise
        job = await rota.submit(workload, name=f"{workload['name']}-{os.urandom(4).hex()}")
    await warn_if_untold(rota, [workload])
    return job
