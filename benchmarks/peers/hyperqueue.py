"""HyperQueue, from its Python package: server, worker and client in one process, and no journal."""

import time
from pathlib import Path

from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig

from ..figures import require
from .work import CPUS, PAUSE_S, checked_stamp_command, environment, main, median_start_ms

_POLL_S = 0.02


class _StillRunning(Exception):
    pass


def _job(command: list[str], tasks: int = 1, number: int = 0) -> Job:
    job = Job(default_env=environment(number))
    for _ in range(tasks):
        job.program(command, stdout=None, stderr=None)
    return job


class HyperQueue:
    def __init__(self, folder: Path) -> None:
        self._cluster = LocalCluster(str(folder), WorkerConfig(cores=CPUS))
        self._client = self._cluster.client()
        self._folder = folder
        self._run([_job(["true"])])  # so the worker has joined

    def array_per_s(self, jobs: int) -> float:
        return jobs / self._run([_job(["true"], jobs)])

    def singles_per_s(self, jobs: int) -> float:
        return jobs / self._run([_job(["true"], number=number) for number in range(jobs)])

    def start_ms(self, jobs: int) -> float:
        stamps, submitted_s = self._folder / "stamps", []
        for number in range(jobs):
            job = _job(["sh", "-c", checked_stamp_command(stamps, number)], number=number)
            time.sleep(PAUSE_S)
            submitted_s.append(time.time())
            self._run([job])
        return median_start_ms(stamps, submitted_s)

    def _run(self, jobs: list[Job]) -> float:
        began_s = time.perf_counter()
        submitted = [self._client.submit(job) for job in jobs]
        for awaited in (submitted[-1:], submitted):  # asking about all of them slows it down
            while not self._have_ended([job.id for job in awaited]):
                time.sleep(_POLL_S)
        took_s = time.perf_counter() - began_s
        require("every task succeeded", self._client.wait_for_jobs(submitted), True)
        return took_s

    def _have_ended(self, ids: list[int]) -> bool:
        """Its own wait looks only once a second, which would count against it."""

        def look_once(jobs: dict[int, dict[str, int]]) -> None:
            if not all(job["completed"] for job in jobs.values()):
                raise _StillRunning

        try:
            self._client.connection.wait_for_jobs(ids, look_once)
        except _StillRunning:
            return False
        return True


if __name__ == "__main__":
    main(HyperQueue)
