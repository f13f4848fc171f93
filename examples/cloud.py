"""An admission check that starts a machine for a job, and waits for its agent.

    rota apply -f - <<EOF
    - {kind: Flavor, name: cloud}
    - {kind: Flavor, name: order, placement: external}
    - kind: Queue
      name: burst
      flavors: [cloud, {name: order, guarantee: {cpu: 8, memory: 32Gi}}]
      checks: [machine]
    EOF
    python examples/cloud.py --credentials machine.json

A job that fits no machine is allotted the quota of `order`, which so caps what boots at once. When
its machine's agent is there, `retry` sends it round again, and it is allotted that node.

The cloud is a mock: a machine is a `rota agent` on this one, which connects as any command would.
The controller keeps no state, so it can be killed at any moment.
"""

import argparse
import fcntl
import getpass
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from rota.client import connect_blocking


class MockCloud:
    """A folder for each machine, which holds a lock for as long as it runs."""

    def __init__(self, folder, boot_s):
        self.folder, self.boot_s = folder, boot_s

    def running(self):
        names = set()
        for path in self.folder.glob("*/lock"):
            with path.open() as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    names.add(path.parent.name)
        return names

    def start(self, name, resources):
        folder = self.folder / name
        folder.mkdir(parents=True, exist_ok=True)
        agent = [sys.executable, "-m", "rota.cli", "agent", f"--name={name}", "--flavor=cloud"]
        agent += [f"--spool={folder}/spool", "--run-as=*/{0}={0}".format(getpass.getuser())]
        agent += [f"--resource={resource}={amount}" for resource, amount in resources.items()]
        with (folder / "lock").open("w") as lock, (folder / "console").open("a") as console:
            fcntl.flock(lock, fcntl.LOCK_EX)
            machine = subprocess.Popen(
                ["sh", "-c", f'sleep {self.boot_s}; exec "$@"', "boot", *agent],
                stdout=console,
                stderr=console,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
            lock.write(str(machine.pid))

    def stop(self, name):
        os.killpg(int((self.folder / name / "lock").read_text()), signal.SIGTERM)


class Controller:
    def __init__(self, rota, cloud, most, idle_s):
        self.rota, self.cloud, self.most, self.idle_s = rota, cloud, most, idle_s
        self.needed_s = {}  # when each machine last was
        self.stopped = set()

    def look(self):
        machines = self.cloud.running() - self.stopped
        nodes = {each["name"]: each for each in self.rota.get("nodes") if each["state"] != "lost"}
        needed = {name for name, node in nodes.items() if node["podCount"]}
        for allotment in self.rota.allotments("machine"):
            allotted = {pod["node"] for pod in allotment.status["pods"] if pod.get("node")}
            ordered = f"cloud-{allotment.id}-{allotment.number}"
            needed |= allotted or {ordered}
            if allotment.answer == "ready":
                continue
            if allotted:
                # The node of a machine that has stopped stays until it is missed.
                self.rota.answer(allotment, "ready" if allotted <= machines else "retry")
            elif ordered in nodes:
                self.rota.answer(allotment, "retry", after="0s", message=f"{ordered} is up")
            elif ordered in machines:
                continue
            elif len(machines) < self.most:
                self.cloud.start(ordered, allotment.status["resources"])
                machines.add(ordered)
                self.rota.answer(allotment, "pending", message=f"{ordered} is booting")
            else:
                self.rota.answer(allotment, "retry", message="the cloud has no more machines")
        for name in machines:
            if name in needed or name not in self.needed_s:
                self.needed_s[name] = time.monotonic()
            elif time.monotonic() > self.needed_s[name] + self.idle_s:
                self.cloud.stop(name)
                self.stopped.add(name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Answer the check `machine` with mock machines.")
    parser.add_argument("--credentials", help="the check's own")
    parser.add_argument("--folder", type=Path, default=Path("cloud"), help="of the mock")
    parser.add_argument("--boot", type=float, default=5, help="seconds until an agent starts")
    parser.add_argument("--idle", type=float, default=60, help="seconds until a machine is stopped")
    parser.add_argument("--most", type=int, default=4, help="machines at once")
    arguments = parser.parse_args()
    cloud = MockCloud(arguments.folder.resolve(), arguments.boot)
    with connect_blocking(credentials=arguments.credentials) as rota:
        controller = Controller(rota, cloud, arguments.most, arguments.idle)
        while True:
            controller.look()
            time.sleep(0.25)
