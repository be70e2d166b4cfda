"""Venvs made from the store."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from world import (
    CHECK,
    WHEEL,
    breaks_at,
    prs,
    wheelhound,
)

from wheelhound.workflows.sample import write_wheel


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


def test_a_new_set_installs_only_the_packages_that_differ(project, server):
    for name, version, source in (
        ("big", "1", "one"),
        ("dep", "1", ""),
        ("dep", "2", ""),
        ("rival", "1", "two"),
    ):
        project.release(
            version, {f"{name}.py": "", "shared.py": f"print('{source}')"} if source else "", name
        )
    project.release("1.0", "")

    def run(*pins):
        options = [word for pin in pins for word in ("--with", pin)]
        return wheelhound(
            "run", *server.index, *options, "1.0", "--", "python", "-c", "import big, shared"
        ).stdout

    assert run("big", "dep==1", "rival") == "two\n"
    assert run("big", "dep==2") == "one\n"
    layers = [json.loads(path.read_text())["files"] for path in Path("../home").rglob("layers/*.json")]
    own = [files for files in layers if any("big.py" in path for path in files) and "pyvenv.cfg" not in files]
    assert len(own) == 1
