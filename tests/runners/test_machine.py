import os
from pathlib import Path

import pytest
from world import breaks_at

from wheelhound._core.config import Config
from wheelhound._core.errors import UsageError
from wheelhound.runners.launchers.bubblewrap import _obstacle
from wheelhound.runners.workspace import Workspace

NVIDIA_SMI = """#!/bin/sh
if [ $# = 0 ]; then echo "| NVIDIA-SMI 610.1  KMD Version: 610.1  CUDA UMD Version: 13.3 |"; exit; fi
echo "GPU-aaaa, NVIDIA T4, 15360 MiB, 610.1"
echo "GPU-bbbb, NVIDIA T4, 15360 MiB, 610.1"
"""


@pytest.mark.parametrize(
    ("visible", "seen"), [(None, {"0 PCI_BUS_ID", "1 PCI_BUS_ID"}), ("GPU-bb", {"1 PCI_BUS_ID"})]
)
def test_each_run_gets_its_gpu_by_index(project, tmp_path, monkeypatch, visible, seen):
    (tmp_path / "nvidia-smi").write_text(NVIDIA_SMI)
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    check = (
        "import os, pkg\ngpu = int(os.environ['CUDA_VISIBLE_DEVICES'])\n"
        f"print(gpu, os.environ['CUDA_DEVICE_ORDER'], file=open('{tmp_path}/gpus.log', 'a'))\n"
        "assert pkg.value() == 1"
    )
    result = project.grow(3, breaks_at(2)).bisect("--jobs", 2, check=check)
    assert set(Path(tmp_path / "gpus.log").read_text().splitlines()) <= seen
    assert result["settings"][0]["facts"]["Driver"] == "610.1 (CUDA ≤ 13.3)"


@pytest.mark.parametrize(
    ("said", "is_restricted", "remedy"),
    [
        (None, True, "Install version 0.8"),
        ("bwrap: Unknown option --disable-userns", False, "too old"),
        ("bwrap: setting up uid map: Permission denied", True, "AppArmor profile"),
        ("bwrap: No permissions to create new namespace", False, "user namespaces"),
    ],
)
def test_a_missing_sandbox_gets_its_own_remedy(said, is_restricted, remedy):
    assert remedy in _obstacle(said, is_restricted)


def test_windows_is_refused_before_anything_is_fetched(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(UsageError, match="WSL"):
        patch.setattr("sys.platform", "win32")
        Workspace(Config())
