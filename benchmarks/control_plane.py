"""A real Kubernetes with no nodes: etcd, the API server, and the controllers of Jobs."""

import json
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAMS = ROOT / "build/kube/bin"
DEPLOY = ROOT / "deploy/kubernetes"
MISSING = None if (PROGRAMS / "kube-apiserver").exists() else "needs Kubernetes: .ci/install-kube"
_PATIENCE_S = 180
_PROBE = """
{"apiVersion": "batch/v1", "kind": "Job",
 "metadata": {"name": "probe", "labels": {"kueue.x-k8s.io/queue-name": "any"}},
 "spec": {"template": {"spec": {"restartPolicy": "Never",
                                "containers": [{"name": "main", "image": "any"}]}}}}"""


def _free_ports(count: int) -> list[int]:
    """From below those that the kernel hands out, so that a killed server finds its own free."""
    ports: set[int] = set()
    while len(ports) < count:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port := 10_000 + secrets.randbelow(22_000))):
                ports.add(port)
    return list(ports)


class ControlPlane:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.admin = folder / "admin.json"  # kubeconfigs
        self.frontend = folder / "frontend.json"  # with no more rights than rota ships
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._port, self._etcd_port, self._peer_port = _free_ports(3)

    def kubectl(self, *words: object, input: str | None = None) -> subprocess.CompletedProcess[str]:
        flags = (f"--kubeconfig={self.admin}", f"--cache-dir={self.folder}/cache")
        command = [PROGRAMS / "kubectl", *flags, *map(str, words)]
        return subprocess.run(command, input=input, capture_output=True, text=True, timeout=120)

    def start(self, *, controllers: bool) -> None:
        token = secrets.token_hex()
        (self.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        key = ["openssl", "genrsa", "-out", self.folder / "accounts.key", "2048"]
        subprocess.run(key, check=True, capture_output=True)
        self._write_kubeconfig(self.admin, token)
        client, peer = (f"http://127.0.0.1:{port}" for port in (self._etcd_port, self._peer_port))
        self._spawn(
            "etcd",
            f"--data-dir=etcd --listen-client-urls={client} --advertise-client-urls={client} "
            f"--listen-peer-urls={peer}",
        )
        self._start_api_server()
        files = [f"--filename={DEPLOY}/{name}.yaml" for name in ("access", "guard", "suspend")]
        self.kubectl("apply", *files).check_returncode()
        made = self.kubectl("create", "token", "rota-kube", "--namespace=rota")
        self._write_kubeconfig(self.frontend, made.stdout.strip())
        if controllers:
            self._start_controllers()
        probe = ("create", "--dry-run=server", "--filename=-", "--output=jsonpath={.spec.suspend}")
        self._await("the policies", lambda: self.kubectl(*probe, input=_PROBE).stdout == "true")

    def _start_api_server(self) -> None:
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port} --cert-dir=certs "
            f"--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={self._port} "
            "--token-auth-file=tokens.csv --authorization-mode=RBAC "
            "--service-account-key-file=accounts.key --service-account-issuer=https://localhost "
            "--service-account-signing-key-file=accounts.key --endpoint-reconciler-type=none "
            "--service-cluster-ip-range=10.0.0.0/24 --disable-admission-plugins=ServiceAccount "
            "--feature-gates=MutatingAdmissionPolicy=true "
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
        )
        self._await("the API server", lambda: self.kubectl("get", "--raw=/readyz").stdout == "ok")

    def _start_controllers(self) -> None:
        self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.admin.name} --leader-elect=false --secure-port=0 "
            "--controllers=job,cronjob,ttl-after-finished,garbagecollector,replicaset "
            "--kube-api-qps=1000 --kube-api-burst=1000",
        )

    def crash_api_server(self) -> None:
        """The controllers start anew too: they would back off for minutes, each Job by itself."""
        self.kill("kube-apiserver")
        self.kill("kube-controller-manager")
        self._start_api_server()
        self._start_controllers()

    def kill(self, program: str) -> None:
        process = self.processes.pop(program)
        process.kill()
        process.wait()

    def _spawn(self, program: str, flags: str) -> None:
        with (self.folder / f"{program}.log").open("a") as log:
            command = [PROGRAMS / program, *flags.split()]
            self.processes[program] = subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log
            )

    def _write_kubeconfig(self, path: Path, token: str) -> None:
        server = f"https://127.0.0.1:{self._port}"
        cluster = {"server": server, "certificate-authority": "certs/apiserver.crt"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "current-context": "local",
        }
        path.write_text(json.dumps(config))

    def _await(self, what: str, is_up: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not is_up():
            for program, process in self.processes.items():
                if process.poll() is not None:
                    log = (self.folder / f"{program}.log").read_text()
                    raise RuntimeError(f"{program} exited: {log[-1000:]}")
            if time.monotonic() > deadline_s:
                raise TimeoutError(f"gave up waiting for {what}")
            time.sleep(0.5)


@contextmanager
def control_plane(folder: Path, *, controllers: bool = True) -> Iterator[ControlPlane]:
    """With rota's role and policies applied."""
    plane = ControlPlane(folder)
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder / "etcd", ignore_errors=True)
        stack.callback(lambda: [plane.kill(program) for program in list(plane.processes)])
        plane.start(controllers=controllers)
        yield plane
