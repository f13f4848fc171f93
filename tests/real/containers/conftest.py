"""Real engines with stores of their own, and an image made of busybox. No registry is asked."""

import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest

from tests.up import eventually

NOBODY = pwd.getpwnam("nobody")
IMAGE = "localhost/rota-test:1"


def need(program):
    if os.geteuid() != 0 or not shutil.which(program):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"needs root and {program}: run .ci/install-containers")


@dataclass
class Engine:
    name: str
    image: str
    missing_image: str
    words_for_missing: str

    def containers(self):
        if self.name == "apptainer":
            return []  # it keeps none
        return subprocess.check_output([self.name, "ps", "--all", "--quiet"]).split()


@pytest.fixture(scope="session")
def shared():
    """A folder that every account can enter."""
    with tempfile.TemporaryDirectory(prefix="rota-containers-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def root_folder(shared):
    need("busybox")
    root = shared / "root"
    for folder in ("bin", "etc", "tmp", "proc", "sys", "dev"):
        (root / folder).mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), root / "bin")
    for command in subprocess.check_output(["busybox", "--list"], text=True).split():
        if command != "busybox":
            (root / "bin" / command).symlink_to("busybox")
    (root / "etc/image").write_text("in the image\n")
    for name in ("passwd", "group"):
        (root / "etc" / name).touch()
    return root


@pytest.fixture(scope="session")
def podman(shared, root_folder):
    need("podman")
    settings = {
        # crun refuses a machine that has both kinds of cgroup.
        "CONTAINERS_CONF": (
            '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n'
            f'tmp_dir = "{shared}/podman"\n'
        ),
        "CONTAINERS_STORAGE_CONF": (
            f'[storage]\ndriver = "vfs"\ngraphroot = "{shared}/images"\nrunroot = "{shared}/run"\n'
        ),
        "CONTAINERS_REGISTRIES_CONF": "unqualified-search-registries = []\n",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, text in settings.items():
            (shared / name).write_text(text)
            patch.setenv(name, str(shared / name))
        archive = shutil.make_archive(str(shared / "image"), "tar", root_folder)
        subprocess.run(["podman", "import", "--quiet", archive, IMAGE], check=True)
        yield Engine("podman", IMAGE, "rota-no-such-image", "did not resolve")
        subprocess.run(["podman", "rm", "--all", "--force", "--time=0"], check=True)


@pytest.fixture(scope="session")
def apptainer(root_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{os.environ['PATH']}:/opt/apptainer/bin")
        need("apptainer")
        yield Engine("apptainer", str(root_folder), "/no/such.sif", "could not open image")


@pytest.fixture(scope="session")
def docker(shared, root_folder):
    """A daemon of its own, which touches no network, and a registry that has nothing."""
    folder = shared / "docker"
    folder.mkdir()
    (folder / "containerd.toml").write_text(
        f'version = 2\nroot = "{folder}/lib"\nstate = "{folder}/state"\n'
        'disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n'
        f'[grpc]\naddress = "{folder}/containerd.sock"\n'
    )
    (folder / "daemon.json").write_text(f'{{"deprecated-key-path": "{folder}/key.json"}}')
    dockerd = [
        *("dockerd", f"--host=unix://{folder}/sock", f"--config-file={folder}/daemon.json"),
        *(f"--data-root={folder}/data", f"--exec-root={folder}/run", f"--pidfile={folder}/pid"),
        *(f"--containerd={folder}/containerd.sock", "--storage-driver=vfs", "--bridge=none"),
        *("--iptables=false", "--ip-forward=false", "--ip-masq=false"),
    ]
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("DOCKER_HOST", f"unix://{folder}/sock")
        patch.setenv("DOCKER_CONFIG", str(folder / "client"))
        stack.callback(subprocess.run, ["umount", folder / "run/netns/default"])
        for command in (["containerd", f"--config={folder}/containerd.toml"], dockerd):
            stack.callback(stack.enter_context(subprocess.Popen(command)).terminate)
        eventually(lambda: subprocess.run(["docker", "ps"], capture_output=True).returncode == 0)
        archive = shutil.make_archive(str(folder / "image"), "tar", root_folder)
        subprocess.run(["docker", "import", archive, IMAGE], check=True)
        registry = HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler)
        Thread(target=registry.serve_forever).start()
        stack.callback(registry.server_close)
        stack.callback(registry.shutdown)
        missing = f"127.0.0.1:{registry.server_port}/no-such-image"
        yield Engine("docker", IMAGE, missing, "Error response from daemon")


@pytest.fixture(params=["podman", "apptainer", *(["docker"] if shutil.which("dockerd") else [])])
def engine(request):
    engine = request.getfixturevalue(request.param)
    yield engine
    assert engine.containers() == []


@pytest.fixture
def folder(shared):
    """The job's directory."""
    path = Path(tempfile.mkdtemp(prefix="a job's ", dir=shared))
    os.chown(path, NOBODY.pw_uid, NOBODY.pw_gid)
    return path


@pytest.fixture
def start_agent(nodes, engine):
    return lambda: nodes.start(engines=(engine.name,), run_as=("*/ops=root", "nobody"))


@pytest.fixture
async def submit(start_agent, rota, engine, folder):
    start_agent()
    return lambda **keys: rota.submit(
        **{"name": "job", "image": engine.image, "workdir": str(folder)} | keys
    )
