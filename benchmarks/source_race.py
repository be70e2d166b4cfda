#!/usr/bin/env python3
"""Race `bisect --build` against `git bisect run` on generated projects of 64 commits, from empty caches.

    python benchmarks/source_race.py [python] [c-python] [c-c] [--seeds 1 2 3]

`python` is a pure package. `c-python` and `c-c` have a 30-file C extension, with the culprit in Python and in C.
Wheelhound starts from two releases. Each peer checks both ends, and then bisects. The tools run in a random order.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

from uv import find_uv_bin

COMMITS, MODULES, C_FILES = 64, 30, 30
UV, PYTHON = find_uv_bin(), sys._base_executable
CHECK = "import toy\nassert toy.total() == 0, toy.total()\n"
_TEST = "exec $V/bin/python $CHECK"
_TOOLS = "[ -d $V ] || { $UV venv -q -p $PY $V; $UV pip install -q -p $V setuptools; }"
PIP = f"[ -d $V ] || $PY -m venv $V; git clean -fdxq; $V/bin/pip install -q --force-reinstall . || exit 125; {_TEST}"
UV_INSTALL = "[ -d $V ] || $UV venv -q -p $PY $V; git clean -fdxq; "
UV_INSTALL += f"$UV pip install -q -p $V --reinstall . || exit 125; {_TEST}"
ON_PATH = "PYTHONPATH=$PWD exec $PY -B $CHECK"
IN_PLACE = f"{_TOOLS}; $V/bin/python setup.py -q build_ext -i || exit 125; {ON_PATH}"
PEERS = {
    "python": {"tree on the path": ON_PATH, "uv install": UV_INSTALL, "pip install": PIP},
    "c-python": {"in place": IN_PLACE, "clean, uv": UV_INSTALL},
    "c-c": {"in place": IN_PLACE, "clean, uv": UV_INSTALL},
}


def c_file(number, revision, value):
    loops = "".join(
        f"double f{number}_{k}(double *x, int n) {{ double s = {revision}; "
        f"for (int i = 0; i < n; i++) s += x[i] * x[n - 1 - i] / (i + {k + 1}); return s; }}\n"
        for k in range(25)
    )
    return f"#include <Python.h>\n{loops}long part{number}(void) {{ return {value}; }}\n"


def python_file(revision, value):
    return "".join(f"def f{k}(x):\n    return x + {revision}\n\n\n" for k in range(40)) + f"VALUE = {value}\n"


def first_tree(compiled):
    imports = "".join(f"from . import m{n}\n" for n in range(MODULES))
    parts = " + ".join(f"m{n}.VALUE" for n in range(MODULES))
    files = {f"toy/m{n}.py": python_file(0, 0) for n in range(MODULES)}
    extension = ""
    if compiled:
        imports, parts = imports + "from . import native\n", parts + " + native.total()"
        extension = ", ext_modules=[Extension('toy.native', sorted(glob('src/*.c')))]"
        files |= {f"src/part{n}.c": c_file(n, 0, 0) for n in range(1, C_FILES)}
        files["src/native.c"] = (
            "#include <Python.h>\n"
            + "".join(f"long part{n}(void);\n" for n in range(1, C_FILES))
            + "static PyObject *total(PyObject *s, PyObject *a) { return PyLong_FromLong("
            + " + ".join(f"part{n}()" for n in range(1, C_FILES))
            + '); }\nstatic PyMethodDef methods[] = {{"total", total, METH_NOARGS}, {0}};\n'
            'static PyModuleDef module = {PyModuleDef_HEAD_INIT, "native", 0, -1, methods};\n'
            "PyMODINIT_FUNC PyInit_native(void) { return PyModule_Create(&module); }\n"
        )
    return files | {
        "toy/__init__.py": f"{imports}\n\ndef total():\n    return {parts}\n",
        "pyproject.toml": '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n',
        "setup.py": "from glob import glob\nfrom setuptools import Extension, setup\n"
        f"setup(name='toy', version=open('VERSION').read(), packages=['toy']{extension})\n",
        "VERSION": "1.0",
    }


def generate(top, kind, rng):
    """Make the repository and its two releases. Return the commits and the culprit's number."""
    repo, culprit, commits = top / "repo", rng.randint(1, COMMITS), []
    git = ["git", "-C", repo, "-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    subprocess.run(["git", "init", "-q", repo], check=True)
    for number in range(COMMITS + 1):
        # A quarter of the commits change C. File 1 of each kind is the culprit's alone.
        in_c = kind == "c-c" if number == culprit else kind != "python" and rng.random() < 0.25
        file, value = (1, 1) if number == culprit else (rng.randrange(2, MODULES), 0)
        files = {f"toy/m{file}.py": python_file(number, value)}
        if in_c:
            files = {f"src/part{file}.c": c_file(file, number, value)}
        files = first_tree(kind != "python") if number == 0 else files
        for name, text in (files | ({"VERSION": "1.1"} if number == COMMITS else {})).items():
            (repo / name).parent.mkdir(exist_ok=True)
            (repo / name).write_text(text)
        subprocess.run([*git, "add", "-A"], check=True)
        subprocess.run([*git, "commit", "-qm", f"Change {number} (#{100 + number})"], check=True)
        commits.append(subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip())
        if number in (0, COMMITS):
            subprocess.run([*git, "tag", f"v1.{number // COMMITS}"], check=True)
            build = [UV, "build", "-q", "--wheel", "-p", PYTHON, "-o", top / "index", repo]
            subprocess.run(build, check=True)
            subprocess.run([*git, "clean", "-fdxq"], check=True)
    return commits, culprit


def git_bisect(step, work, env, commits):
    def run(*command):
        return subprocess.run(command, cwd=work / "repo", env=env, capture_output=True, text=True)

    for end, code in ((commits[0], 0), (commits[-1], 1)):
        run("git", "checkout", "-q", end)
        if (done := run("sh", "-c", step)).returncode != code:
            raise SystemExit(f"an end does not behave:\n{done.stderr}")
    run("git", "bisect", "start", commits[-1], commits[0])
    run("git", "bisect", "run", "sh", "-c", step)
    return run("git", "rev-parse", "refs/bisect/bad").stdout.strip()


def wheelhound(top, work, env):
    command = [sys.executable, "-m", "wheelhound", "bisect", "--json", "--package", "toy", "--build"]
    command += ["--index-url", top / "index", "--repo", work / "repo", "--good", "1.0", "--bad", "1.1"]
    done = subprocess.run(
        [*command, "--", "python", "check.py"], cwd=work / "test", env=env, capture_output=True, check=True
    )
    result = json.loads(done.stdout)
    return result["findings"][0]["after"]["commit"], result["stats"]["source_builds"]


def race(kind, seed):
    """Return each tool's seconds, and Wheelhound's real builds."""
    rng, seconds = random.Random(f"{kind} {seed}"), {}
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder)
        commits, culprit = generate(top, kind, rng)
        tools = ["wheelhound", *PEERS[kind]]
        rng.shuffle(tools)
        for number, tool in enumerate(tools):
            work = top / str(number)
            shutil.copytree(top / "repo", work / "repo")
            (work / "test").mkdir()
            (work / "test/check.py").write_text(CHECK)
            env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
            env |= {
                name: f"{work}/{name}"
                for name in ("UV_CACHE_DIR", "PIP_CACHE_DIR", "CCACHE_DIR", "WHEELHOUND_HOME", "V")
            }
            env |= {"PY": PYTHON, "UV": UV, "CHECK": f"{work}/test/check.py"}
            start = time.monotonic()
            if tool == "wheelhound":
                found, builds = wheelhound(top, work, env)
            else:
                found = git_bisect(PEERS[kind][tool], work, env, commits)
            seconds[tool] = time.monotonic() - start
            if found != commits[culprit]:
                raise SystemExit(f"{tool} named {found}, and not commit {culprit}")
    return seconds, builds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="*")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    args = parser.parse_args()
    for kind in args.kinds or PEERS:
        races = [race(kind, seed) for seed in args.seeds]
        own = mean(seconds["wheelhound"] for seconds, _ in races)
        print(f"{kind}: {own:.1f} s, real builds {[builds for _, builds in races]}")
        for peer in PEERS[kind]:
            theirs = mean(seconds[peer] for seconds, _ in races)
            each = ", ".join(f"{seconds[peer] / seconds['wheelhound']:.2f}" for seconds, _ in races)
            print(f"  {peer}: {theirs:.1f} s, {theirs / own:.2f}× ({each})", flush=True)


if __name__ == "__main__":
    main()
