"""Releases from an index, and their dependencies."""

import hashlib

import pytest
from world import bisect, returns, spans, wheelhound

from wheelhound._core.config import load
from wheelhound.builds import index, interpreter
from wheelhound.projects import PRESETS


def test_skips_yanked_unfitting_and_pre_releases(project, server):
    project.release("1.0", returns(1))
    project.release("1.1", returns(2), yanked="oops")
    project.release("1.2", returns(2), tag="cp27-cp27m-win32")
    project.release("1.3", returns(2), **{"requires-python": "<3"})
    project.release("2.0rc1", returns(2))
    project.release("2.0", returns(2))
    ends = ["--good", "v1.0", "--bad", "2.0"]
    result = bisect(*server.index, *ends)
    assert spans(result) == [("regression", "1.0", "2.0")]
    assert result["findings"][0]["suspects"] == []
    assert spans(bisect(*server.index, *ends, "--pre")) == [("regression", "1.0", "2.0rc1")]
    assert spans(bisect(*server.index, "--good", "1.0", "--bad", "1.1")) == [("regression", "1.0", "1.1")]
    assert "another --python" in bisect(*server.index, "--good", "1.0", "--bad", "1.2", code=2)
    assert "The newest are 1.0, 2.0" in bisect(*server.index, "--good", "0.9", code=2)


def test_an_html_index_of_nightlies_from_pips_settings(project, server, monkeypatch):
    for day in range(1, 6):
        project.release(f"2.0.dev2025010{day}", returns(1 + (day > 3)))
    (project.index / "pkg/index.json").unlink()
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/index")
    result = bisect("--package", "pkg", "--pre", "--good", "2025-01-01", "--bad", "2025-01-05")
    assert spans(result) == [("regression", "2.0.dev20250103", "2.0.dev20250104")]


USES_DEP = "import dep\ndef value():\n    return dep.value() * {}\n"


def test_dependencies_resolve_as_of_each_release(project, server):
    project.release("1", returns(1), name="dep", date="2030-01-01")
    project.release("2", "raise ImportError('too new for old releases')", name="dep", date="2032-01-01")
    for version, factor in (("1.0", 1), ("1.1", 1), ("1.2", 2)):
        project.release(version, USES_DEP.format(factor), requires="dep", date="2031-01-01")
    assert spans(bisect(*server.index, "--good", "1.0")) == [("regression", "1.1", "1.2")]


def test_verify_wheels_checks_the_hash_that_the_index_lists(project, server):
    project.release("1.0", returns(1), hashes={"sha256": hashlib.sha256(b"another file").hexdigest()})
    command = ["1.0", "--", "python", "-c", "import pkg"]
    wheelhound("run", *server.index, *command)
    assert "SHA-256" in wheelhound("run", *server.index, "--verify-wheels", *command, code=3).stderr


@pytest.mark.parametrize("name", PRESETS)
def test_presets_are_complete(name):
    chosen = load(None, {"preset": name}).environments["default"]
    assert chosen.package
    assert chosen.repo
    if not chosen.index_url:
        assert "f" * 40 in index.Template(chosen.wheel_url, interpreter.find(None)).fill("f" * 40)


def test_the_cuda102_preset_gives_the_published_url():
    python = interpreter.find(None).model_copy(update={"version": (3, 7, 0), "abi": "cp37m"})
    assert index.Template(PRESETS["paddle-cuda102"]["wheel_url"], python).fill("9c40") == (
        "https://paddle-qa.bj.bcebos.com/paddle-pipeline/Develop-GpuAll-LinuxCentos-Gcc82-Cuda102-Trtoff-Py37-Compile"
        "/9c40/paddlepaddle_gpu-0.0.0-cp37-cp37m-linux_x86_64.whl"
    )
