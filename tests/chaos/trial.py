"""One run: a cluster as compose.yaml describes it, a load, faults, and the checks."""

import asyncio
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from rota.events.bus.log import Log
from rota.simulator.audit import Audit
from tests.chaos.faults import Faults
from tests.chaos.load import Load
from tests.chaos.stamps import Stamps
from tests.compose import AGENTS, NATS, SERVICES, Compose
from tests.services.runtime.rig import Rig, open_rig


@dataclass
class Trial:
    rig: Rig
    load: Load
    faults: Faults
    stamps: Stamps | None = None  # once it is over

    async def stall_during_s(self, fault):
        """The longest time without an admission while the fault is made and undone."""
        start_ms = time.time_ns() // 10**6
        await fault
        await self.faults.await_everyone()
        commits = self.rig.commits
        admissions = [c.time_ms for c in commits if c.writer == "scheduler" and c.facts]
        times = [start_ms, *(each for each in admissions if each > start_ms)]
        return max((later - earlier for earlier, later in pairwise(times)), default=0) / 1000


@asynccontextmanager
async def open_trial(folder, standbys, per_second, settings, cluster=Compose):
    """Leaving it stops the load, lets the cluster finish, and checks all that happened."""
    with TemporaryDirectory(prefix="rota-chaos-") as workdir, cluster(folder) as compose:
        Path(workdir).chmod(0o777)
        await asyncio.to_thread(compose.up, *NATS)
        async with open_rig(compose.connection(service=True)) as rig:
            for name in (*SERVICES, *AGENTS):
                compose.start(name)
            trial = Trial(rig, Load(rig, Path(workdir), per_second), Faults(compose, rig))
            await trial.faults.add_standbys(*standbys)
            await trial.load.start(settings)
            yield trial

            await trial.load.finish()
            trial.load.check(trial.faults.lost, trial.faults.withdrawn)
            trial.stamps = trial.load.stamps()
            assert [name for name, each in compose.processes.items() if each.poll()] == []
            audit = Audit()  # the hashes and the invariants, overcommitment among them
            seen = rig.state.position  # the services go on writing while the log is read
            async for batch in Log(rig.bus).read():
                for record in batch:
                    audit.check(record)
            assert audit.chain.position >= seen > 0
