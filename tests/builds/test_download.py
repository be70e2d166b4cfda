"""Ranged fetches, and wheels that are refused."""

import os
import random
import subprocess
import zipfile
from pathlib import Path

import pytest
from world import (
    MB,
    WHEEL,
    free_port,
    heavy,
    listening,
    need,
    returns,
    wait_for,
)

from wheelhound._core.errors import MachineError, NoBuild
from wheelhound._core.home import Home
from wheelhound.builds import archive
from wheelhound.builds.download import Download
from wheelhound.builds.store import Store


def fetch(url, store=None):
    store = store or Store(Home())
    with store.home.scratch() as scratch:
        download = Download(store, str(url), None, lambda done, total: None)
        wheel = download.fetch(scratch, None, whole=False)
    return {path: Path(store.path(name)).read_bytes() for path, name in wheel.files.items()}, download.bytes


def contents(path):
    with zipfile.ZipFile(path) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist() if not name.endswith("RECORD")}


def rewrite(path, change):
    with zipfile.ZipFile(path) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    change(files)
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)


@pytest.fixture
def nginx(project, tmp_path):
    port = free_port()
    temporary = "".join(
        f"{k}_temp_path {tmp_path};" for k in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {temporary}"
        f"server {{ listen 127.0.0.1:{port}; root {project.store};"
        f"location /whole/ {{ alias {project.store}/; max_ranges 0; }} }} }}"
    )
    with subprocess.Popen([need("nginx"), "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as process:
        try:
            wait_for(lambda: listening(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_nginx_sends_only_what_the_store_lacks(project, nginx):
    project.grow(3, heavy(9))
    urls = [
        f"{nginx}/{project.commits[0]}",
        f"{nginx}/{project.commits[1]}",
        f"{nginx}/whole/{project.commits[2]}",
    ]
    fetched = [fetch(f"{url}/{WHEEL}") for url in urls]
    assert [files for files, _ in fetched] == [contents(project.wheel(i)) for i in range(3)]
    assert [round(size / MB) for _, size in fetched] == [4, 1, 4]
    with pytest.raises(NoBuild):
        fetch(f"{nginx}/none/{WHEEL}")


def test_a_wheel_that_changes_between_requests_is_fetched_anew(project, server):
    project.grow(2, heavy(1))
    server.fault = lambda path, count: os.replace(project.wheel(1), project.wheel(0)) if count == 3 else None
    expected = contents(project.wheel(1))
    assert fetch(project.template.format(commit=project.commits[0]))[0] == expected


def test_a_wheel_without_a_record_is_fetched_whole(project, server):
    project.commit(heavy(1)(0))
    rewrite(project.wheel(0), lambda files: files.pop("pkg-0.0.0.dist-info/RECORD"))
    assert fetch(project.template.format(commit=project.commits[0]))[0] == contents(project.wheel(0))


def test_a_stale_record_gives_the_wheels_real_files_even_when_its_hash_is_in_the_store(project):
    project.grow(2, lambda i: returns(1))
    fetch(project.wheel(0))
    rewrite(project.wheel(1), lambda files: files.update({"pkg/__init__.py": returns(2)}))
    assert fetch(project.wheel(1))[0] == contents(project.wheel(1))


@pytest.mark.parametrize("name", ["../out.py", "/etc/out.py", "pkg/../../out.py", "pkg\\..\\out.py"])
def test_an_entry_that_leaves_its_folder_is_refused(project, name):
    project.commit(returns(1))
    rewrite(project.wheel(0), lambda files: files.update({name: b""}))
    with pytest.raises(NoBuild, match="leaves its folder"):
        fetch(project.wheel(0))


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_UNPACKED_BYTES"])
def test_a_wheel_past_a_limit_is_refused(project, monkeypatch, limit):
    project.commit(returns(1))
    monkeypatch.setattr(archive, limit, 2)
    with pytest.raises(NoBuild, match="over the limit"):
        fetch(project.wheel(0))


def test_damage_anywhere_in_a_wheel_is_refused_or_harmless(project, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    project.commit(returns(1))
    sound, expected, rng = project.wheel(0).read_bytes(), contents(project.wheel(0)), random.Random(0)
    for _ in range(150):
        at = rng.randrange(len(sound))
        project.wheel(0).write_bytes(sound[:at] + rng.randbytes(1) + sound[at + 1 :])
        try:
            assert fetch(project.wheel(0))[0] == expected
        except (MachineError, NoBuild):
            continue
