"""Slurm, tuned for short jobs. Its daemons end with the namespace that this is run in."""

import os
import random
import subprocess
import time
from collections import Counter
from pathlib import Path

from ..figures import require
from .work import CPUS, checked_stamp_command, environment, main, median_start_ms

_POLL_S = 0.2
_TICK_S = 1  # of its scheduler
_TUNING = f"batch_sched_delay=0,sched_min_interval=0,sched_interval={_TICK_S}"


def _config(folder: Path) -> str:
    settings = {
        "ClusterName": "bench",
        "SlurmctldHost": "localhost(127.0.0.1)",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge.socket",
        "MailProg": "/bin/true",
        "MaxArraySize": 10_000,
        "ProctrackType": "proctrack/pgid",
        "SchedulerParameters": f"{_TUNING},default_queue_depth=1000",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SlurmdParameters": "config_overrides",  # or it counts the CPUs itself
        "StateSaveLocation": folder / "state",
        "SlurmdSpoolDir": folder / "spool",
        **{f"{daemon}PidFile": folder / f"{daemon}.pid" for daemon in ("Slurmctld", "Slurmd")},
        **{f"{daemon}LogFile": folder / f"{daemon}.log" for daemon in ("Slurmctld", "Slurmd")},
        "NodeName": f"node NodeAddr=127.0.0.1 CPUs={CPUS}",
        "PartitionName": "all Nodes=node Default=YES",
    }
    return "".join(f"{key}={value}\n" for key, value in settings.items())


def _run(*command: object, env: dict[str, str] | None = None) -> list[str]:
    return subprocess.check_output(list(map(str, command)), env=env, text=True).split()


class Slurm:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def array_per_s(self, jobs: int) -> float:
        began_s = time.perf_counter()
        self._complete(f"--array=1-{jobs}", "--wrap=true")
        took_s = time.perf_counter() - began_s
        ends = _run("squeue", "--noheader", "--array", "--states=all", "--format=%T")
        require("how the jobs ended", Counter(ends), {"COMPLETED": jobs})
        return jobs / took_s

    def start_ms(self, jobs: int) -> float:
        stamps, submitted_s, draw = self._folder / "stamps", [], random.Random(1)
        for number in range(jobs):
            time.sleep(draw.uniform(0, _TICK_S))  # or each would come just after a tick
            submitted_s.append(time.time())
            self._complete(f"--wrap={checked_stamp_command(stamps, number)}", number=number)
        return median_start_ms(stamps, submitted_s)

    def _complete(self, *flags: str, number: int = 0) -> None:
        env = environment(number) | {name: os.environ[name] for name in ("PATH", "SLURM_CONF")}
        _run("sbatch", "--output=/dev/null", f"--chdir={self._folder}", *flags, env=env)
        while _run("squeue", "--noheader", "--format=%i"):
            time.sleep(_POLL_S)


def start(folder: Path) -> Slurm:
    folder.chmod(0o755)  # munged insists that its socket can be reached
    for name in ("state", "spool"):
        (folder / name).mkdir()
    (folder / "slurm.conf").write_text(_config(folder))
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    _run("mungekey", "--create", f"--keyfile={folder}/munge.key")
    files = (f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "log", "seed"))
    _run("munged", f"--socket={folder}/munge.socket", *files)
    _run("slurmctld")
    _run("slurmd", "-N", "node")
    while _run("sinfo", "--noheader", "--format=%T") != ["idle"]:
        time.sleep(_POLL_S)
    return Slurm(folder)


if __name__ == "__main__":
    main(start)
