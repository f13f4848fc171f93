"""From an assignment to all that the keeper needs to start it."""

import os
from dataclasses import dataclass, field

from ...events.assignments import Assignment, PodSetSecrets
from ...events.errors import Refused
from ...events.heartbeats import MEMORY_LABEL
from ...events.quantities import WHOLE
from ...formats.srun.patterns import Writer, expand_pattern
from .accounts import Account
from .cgroups import Cgroups
from .credential import job_credential
from .engines import Engines
from .gpus import Gpus
from .keeper.protocol import Identity, Launch, digest
from .variables import environment


@dataclass(frozen=True, slots=True)
class Launcher:
    node: str
    gpus: Gpus
    cgroups: Cgroups | None
    log_bytes: int
    engines: Engines = field(default_factory=Engines)

    def launch(
        self, scope: str, pod: Assignment, secrets: PodSetSecrets, account: Account
    ) -> Launch | Refused:
        gpus = self.gpus.visible(pod.devices)
        env = environment(pod, secrets.env or {}, account, self.node, gpus)
        env["ROTA_JOB"] = job_credential(scope, pod.pod)
        workdir = pod.workdir or (account.home if os.access(account.home, os.F_OK) else "/")
        env["PWD"] = workdir = os.path.join(account.home, workdir)  # noqa: PTH118
        command, script = (pod.command, None) if pod.command else read_script(secrets.script or "")
        output = _file_name(pod.output, pod, env)
        error = _file_name(pod.error, pod, env)
        identity = Identity(uid=account.uid, gid=account.gid, groups=account.groups)
        cgroups = self.cgroups
        launch = Launch(
            pod=pod.pod,
            workload=f"{pod.namespace}/{pod.name}",
            command=command,
            script=script,
            env=env,
            workdir=workdir,
            output=output,
            error=error,
            truncate=_empties_files(pod),
            identity=None if account.uid == os.geteuid() else identity,
            log_bytes=self.log_bytes,
            cgroup=str(cgroups.root / f"pod-{digest(scope)}-{pod.pod}") if cgroups else None,
            cgroup_settings=cgroups.settings(pod.resources) if cgroups else {},
            memory_limit=pod.resources.get("memory", 0) if self.polls_memory else 0,
        )
        return self._contain(launch, pod, pod.image) if pod.image else launch

    def _contain(self, launch: Launch, pod: Assignment, image: str) -> Launch | Refused:
        """An engine may move it out of the pod's cgroup, so its limits are kept another way."""
        cpus = pod.resources["cpu"] / WHOLE if "cpu.max" in launch["cgroup_settings"] else None
        uuids = self.gpus.uuids(pod.devices)
        container = self.engines.container(image, uuids, cpus)
        if isinstance(container, Refused):
            return container
        launch["container"] = container
        launch["memory_limit"] = pod.resources.get("memory", 0)
        if uuids:  # a container that has only these numbers them from 0
            launch["env"]["CUDA_VISIBLE_DEVICES"] = ",".join(uuids)
        return launch

    @property
    def polls_memory(self) -> bool:
        return not (self.cgroups and "memory" in self.cgroups.controllers)

    def labels(self) -> dict[str, str]:
        """What the cluster should know of how this node runs pods."""
        return {MEMORY_LABEL: "polling" if self.polls_memory else "cgroup"} | self.engines.labels()


def _empties_files(pod: Assignment) -> bool:
    """Unless it is asked to, no pod wipes out another's lines, or an earlier attempt's."""
    if pod.open_mode:
        return pod.open_mode == "truncate"
    return pod.attempt == 1 and (pod.once or pod.gang.size == 1)


def read_script(script: str) -> tuple[list[str], str]:
    """Its interpreter, read as Linux would, and its text as a clean file has it."""
    script = script.removeprefix("\ufeff")
    first_line = script.partition("\n")[0]
    if first_line.endswith("\r"):
        script = script.replace("\r\n", "\n")
    interpreter = first_line[2:].strip().split(maxsplit=1) if first_line.startswith("#!") else []
    return interpreter or ["/bin/sh"], script


def _file_name(pattern: str | None, pod: Assignment, env: dict[str, str]) -> str | None:
    if pattern is None:
        return None
    array = pod.array
    writer = Writer(
        job=pod.origin or pod.workload,
        job_name=env.get("SLURM_JOB_NAME", array.name if array else pod.name),
        user=env["USER"],
        restarts=pod.attempt - 1,
        array_job=array.id if array else None,
        array_index=array.index if array else None,
        node=env["ROTA_NODE"],
        node_id=pod.gang.rank,
        task=pod.gang.rank,
    )
    return expand_pattern(pattern, writer)
