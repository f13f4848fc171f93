import ctypes
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from rota.services.agent import nvml as driver


@pytest.fixture
def nvml(tmp_path, monkeypatch):
    """The switches of a fake driver, which agents made from now on will load."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler, for a fake NVML")
    path = tmp_path / "nvml.so"
    source = Path(__file__).with_name("fake_nvml.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", path, source], check=True)
    monkeypatch.setattr(driver, "_LIBRARY", str(path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    library = ctypes.CDLL(path)
    return SimpleNamespace(
        init_code=ctypes.c_int.in_dll(library, "init_code"),
        memory_codes=(ctypes.c_int * 3).in_dll(library, "memory_codes"),
        uncorrected=(ctypes.c_ulonglong * 3).in_dll(library, "uncorrected"),
        mig_mode=(ctypes.c_uint * 3).in_dll(library, "mig_mode"),
        mig_slots=(ctypes.c_uint * 3).in_dll(library, "mig_slots"),
        busy=(ctypes.c_uint * 3).in_dll(library, "busy"),
        samples=ctypes.c_int.in_dll(library, "samples"),
    )
