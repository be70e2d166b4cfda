"""Ranged fetches, the file store, and venvs made from it."""

import json
import os
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from world import (
    CHECK,
    CLI,
    WHEEL,
    breaks_at,
    free_port,
    gpus_taken_in_turn,
    listening,
    need,
    prs,
    returns,
    wait_for,
    wheelhound,
)

from wheelhound._core.errors import MachineError, NoBuild
from wheelhound._core.home import Home
from wheelhound.builds import archive
from wheelhound.builds.download import Download
from wheelhound.builds.store import Store
from wheelhound.workflows.sample import write_wheel

MB = 1 << 20


def heavy(culprit):
    """A 3 MB file that never changes, and a 1 MB one that always does."""
    stable = random.Random(0).randbytes(3 * MB)
    return lambda i: {
        "pkg/stable.so": stable,
        "pkg/changing.so": random.Random(i + 1).randbytes(MB),
        "pkg/__init__.py": breaks_at(culprit)(i),
    }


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


def test_a_stale_record_is_refused_even_when_its_hash_is_in_the_store(project):
    project.grow(2, lambda i: returns(1))
    fetch(project.wheel(0))
    rewrite(project.wheel(1), lambda files: files.update({"pkg/__init__.py": returns(2)}))
    with pytest.raises(MachineError, match="disagrees with its RECORD"):
        fetch(project.wheel(1))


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


def test_the_venv_equals_pips_install(tmp_path):
    wheel = tmp_path / WHEEL
    files = {
        "pkg/__init__.py": "def main():\n    print('entry')\n",
        "pkg/tool.bin": "x",
        "pkg-0.0.0.data/scripts/raw": "#!python\nimport pkg; print('raw')\n",
        "pkg-0.0.0.data/data/share/pkg/note.txt": "note",
        "pkg-0.0.0.data/data/lib64/libpkg.txt": "lib",
        "pkg-0.0.0.data/headers/pkg.h": "int x;",
        "pkg-0.0.0.data/platlib/extra.py": "",
        "pkg-0.0.0.dist-info/entry_points.txt": "[console_scripts]\nentry = pkg:main\n",
    }
    write_wheel(tmp_path / "a" / WHEEL, files)
    with zipfile.ZipFile(tmp_path / "a" / WHEEL) as source, zipfile.ZipFile(wheel, "w") as copy:
        for entry in source.infolist():
            entry.external_attr = (0o100755 if entry.filename.endswith((".bin", "raw")) else 0o100644) << 16
            copy.writestr(entry, source.read(entry))
    Path("survey.py").write_text(
        "import importlib.metadata as m, json, os, subprocess, sys\n"
        "own = [f.locate() for f in m.files('pkg') if f.name not in ('REQUESTED', 'direct_url.json')]\n"
        "own = {os.path.relpath(p, sys.prefix): p for p in own if p.suffix != '.pyc'}\n"
        "def text(k, p):\n"
        "    if k.startswith('bin/'): return subprocess.check_output([p], text=True)\n"
        "    return p.name in ('RECORD', 'INSTALLER') or p.read_text()\n"
        "print(json.dumps({k: [p.stat().st_mode, text(k, p)] for k, p in own.items()}))"
    )
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "pip"], check=True)
    subprocess.run([tmp_path / "pip/bin/pip", "install", "-q", "--no-index", wheel], check=True, umask=0o022)
    theirs = json.loads(subprocess.check_output([tmp_path / "pip/bin/python", "survey.py"]))
    assert json.loads(wheelhound("run", wheel, "--", "python", "survey.py").stdout) == theirs
    assert len(theirs) == 13


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_test_that_writes_into_site_packages_poisons_nothing(project, jobs):
    project.grow(10, lambda i: {"pkg/__init__.py": breaks_at(6)(i), "pkg/shared.py": "CLEAN = True\n"})
    check = "import pkg.shared as s\nassert s.CLEAN\nopen(s.__file__, 'r+').write('CLEAN = None')\n" + CHECK
    assert prs(project.bisect("--jobs", jobs, check=check)) == [[106]]


def test_whatever_a_test_leaves_in_the_venv_is_gone_for_the_next(project):
    files = {
        "pkg/a/b/deep.py": "",
        "pkg/gone.py": "",
        "pkg/data/own.txt": "",
        "pkg/moved/inner.py": "",
        "pkg/swapped.py": "OURS = 1\n",
    }
    project.grow(6, lambda i: files | {"pkg/__init__.py": breaks_at(3)(i), f"pkg/only{i}/x.py": ""})
    check = """
import os, pathlib, pkg, pkg.a.b.deep, pkg.gone, pkg.moved.inner
from pkg.swapped import OURS
os.chdir(pkg.__path__[0])
found = [str(p) for p in pathlib.Path().rglob("*") if p.name == "stray" or p.name.startswith(("only", "else"))]
assert len(found) == 1 and not os.path.islink("moved"), found
open("a/b/stray", "w")
assert os.listdir("data") == ["own.txt"]
os.system("cp -a only*/. data/")
os.chmod("a", 0o500)
os.remove("gone.py")
os.rename("moved", "elsewhere")
os.symlink("elsewhere", "moved")
os.remove("swapped.py")
open("swapped.py", "w")
"""
    assert prs(project.bisect(check=check + CHECK)) == [[103]]


def test_a_damaged_cache_file_is_fetched_again(project, home):
    project.grow(4, breaks_at(2)).bisect()
    for path in (home / "cache/objects").iterdir():
        if path.read_bytes() == returns(1).encode():
            status = path.stat()
            path.write_text(returns(2))
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        elif path.suffix == ".pyc":
            path.write_bytes(b"junk")
    next((home / "cache/layers").iterdir()).write_text("{")
    assert prs(project.bisect("--fresh")) == [[102]]


def test_a_cache_file_that_vanishes_in_mid_search_is_fetched_again(project, home):
    entry_points = {"pkg-0.0.0.dist-info/entry_points.txt": "[console_scripts]\nvanishing = pkg:value\n"}
    project.grow(6, lambda i: entry_points | {"pkg/__init__.py": breaks_at(4)(i)})
    check = (
        f"import os, pathlib\nos.system('echo >> runs.log')\nif os.path.getsize('runs.log') == 4:\n"
        f"    for path in pathlib.Path('{home}/cache/objects').iterdir():\n        path.unlink()\n"
    )
    assert prs(project.bisect(check=check + CHECK)) == [[104]]


@pytest.mark.parametrize("shrink", [["--clear"], ["--max-size", "1GB"]])
def test_shrinking_the_cache_refuses_a_missing_configuration(shrink):
    assert "absent.toml" in wheelhound("cache", *shrink, "--config", "absent.toml", code=2).stderr


def test_a_second_bisection_downloads_nothing_that_it_has(project, server):
    project.grow(9, heavy(4))
    assert project.bisect()["stats"]["bytes_downloaded"] > 6 * MB
    second = project.bisect(check="# another test\n" + CHECK, good=3, bad=4)
    assert (prs(second), second["stats"]["bytes_downloaded"]) == ([[104]], 0)


@pytest.mark.parametrize("culprit", [3, 6])
def test_a_second_bisection_of_the_range_repeats_no_wrong_guess(project, server, culprit):
    project.grow(7, heavy(culprit))
    slow = "import time\ntime.sleep(0.2)\n"  # time for a guess to be fetched
    project.bisect(check=slow + CHECK)
    second = project.bisect(check=slow + "# another test\n" + CHECK)
    assert (prs(second), second["stats"]["bytes_downloaded"]) == ([[100 + culprit]], 0)


def test_eviction_takes_the_least_recently_used_and_spares_what_is_in_use(project, server, tmp_path):
    project.grow(3, heavy(9))

    def command(number, script=""):
        return ["run", project.template.format(commit=project.commits[number]), "--", "python", "-c", script]

    def size(*options):
        return round(json.loads(wheelhound("cache", "--json", *options).stdout)["bytes"] / MB)

    for number in (0, 1, 2, 0):
        wheelhound(*command(number))
    assert (size(), size("--max-size", "5.6MiB")) == (6, 5)
    server.sent = 0
    wheelhound(*command(0))
    wheelhound(*command(2))
    assert server.sent < 100
    with subprocess.Popen(
        [*CLI, *command(2, "open('started', 'w'); input()")], stdin=subprocess.PIPE
    ) as busy:
        wait_for(Path("started").exists)
        assert size("--clear") == 4
        busy.communicate(b"\n")
    assert size("--clear") == 0


def test_four_processes_share_a_home_with_a_small_cache(project, server, home):
    project.grow(12, heavy(7))
    Path("check.py").write_text(CHECK)
    Path("wheelhound.toml").write_text('cache-size = "5MB"')
    command = [*CLI, "bisect", "--json", *project.options(), "--", "python", "check.py"]
    processes = [subprocess.Popen([*command, str(i)], stdout=subprocess.PIPE) for i in range(4)]
    assert [prs(json.loads(process.communicate()[0])) for process in processes] == [[[107]]] * 4
    assert list((home / "cache/work").iterdir()) == []


def test_jobs_give_each_gpu_to_one_run_at_a_time(project, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    check = (
        "import os, time\ngpu = os.environ['CUDA_VISIBLE_DEVICES']\nlog = open('gpus.log', 'a', buffering=1)\n"
        "print('+' + gpu, file=log); time.sleep(0.4); print('-' + gpu, file=log)\n"
    )
    assert prs(project.grow(30, breaks_at(17)).bisect("--jobs", 4, check=check + CHECK)) == [[117]]
    assert gpus_taken_in_turn("gpus.log") == {"0", "1"}
