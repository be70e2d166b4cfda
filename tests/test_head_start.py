"""A repeat's imports may overlap the run before it. Nothing else about it may differ."""

import itertools
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from world import CLI, alive, breaks_at, prs, returns, wait_for

from wheelhound._core.config import Environment
from wheelhound._core.errors import UsageError
from wheelhound._core.home import Home
from wheelhound._core.model import Build
from wheelhound._core.progress import Progress
from wheelhound.runners import machine
from wheelhound.runners.gate import Gate
from wheelhound.runners.head_start import leading_imports
from wheelhound.runners.lab import Job, LocalLab
from wheelhound.runners.plan import Command, Plan
from wheelhound.wheels.store import Store

pytestmark = pytest.mark.skipif(machine.cores() == 1, reason="there is no spare core")

LOG = """
import atexit, os, time
def log(event):
    with open(os.environ["LOG"], "a") as stream:
        stream.write(f"{os.getpid()} {event} {__import__('pkg.version').version.commit}\\n")
log("start")
atexit.register(log, "end")
"""
SLOW_IMPORT = LOG + "time.sleep(0.6)\n"
CHECK = "import pkg\npkg.log('body')\npkg.time.sleep(0.1)\nassert pkg.value() == 1\n"


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    (tmp_path / "log").touch()
    return tmp_path / "log"


def events(log):
    return [line.split() for line in log.read_text().splitlines()]


def overlapping(log, since):
    """The pairs of processes that were both between that event and their end."""
    inside, pairs = set(), []
    for pid, event, _ in events(log):
        if event == since:
            pairs += [(other, pid) for other in inside]
            inside.add(pid)
        elif event == "end":
            inside.discard(pid)
    return pairs


def search(project, log, *more, on_import="", check=CHECK):
    project.grow(3, lambda i: SLOW_IMPORT + on_import + breaks_at(2)(i))
    result = project.bisect("--env", f"LOG={log}", *more, check=check)
    assert prs(result) == [[102]]
    return result


def test_only_the_imports_of_repeats_overlap(project, log):
    result = search(project, log)
    starts = [(pid, commit) for pid, event, commit in events(log) if event == "start"]
    first_runs = set({commit: pid for pid, commit in reversed(starts)}.values())
    overlapped = set(itertools.chain(*overlapping(log, "start")))
    assert overlapped
    assert overlapped.isdisjoint(first_runs)
    assert overlapping(log, "body") == []
    assert len([event for _, event, _ in events(log) if event == "body"]) == result["stats"]["runs"]


@pytest.mark.parametrize(
    ("options", "check"),
    [
        (["--jobs", 1], CHECK),
        (["--env", "CUDA_VISIBLE_DEVICES=0"], CHECK),
        (["--timeout", 5], CHECK),
        ([], "print()\n" + CHECK),
    ],
    ids=["one job", "a GPU", "a near timeout", "own code first"],
)
def test_nothing_overlaps(project, log, options, check):
    search(project, log, *options, check=check)
    assert overlapping(log, "start") == []


@pytest.mark.parametrize("how", ["LOCK_EX", "LOCK_EX | fcntl.LOCK_NB"], ids=["waits", "fails"])
def test_a_package_that_only_one_process_can_import(project, log, how):
    # A process that starts beside an older one is the first to reach for the lock, which is the worse case.
    on_import = f"""
import fcntl
def others():
    lines = [line.split() for line in open(os.environ["LOG"])]
    return [pid for pid, event, _ in lines if event == "start" and os.path.exists(f"/proc/{{pid}}")]
if others()[-1] != str(os.getpid()):
    time.sleep(1.5)
lock = open(os.environ["LOG"] + ".lock", "w")
fcntl.flock(lock, fcntl.{how})
"""
    search(project, log, "--confidence", 0.999, on_import=on_import)
    _, second = overlapping(log, "start")[0]
    started = [pid for pid, event, _ in events(log) if event == "start"]
    later = set(started[started.index(second) + 2 :])
    assert len(later) >= 2
    assert [pair for pair in overlapping(log, "start") if later.issuperset(pair)] == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_ends_the_held_process_too(project, log, how):
    project.grow(3, lambda i: SLOW_IMPORT + breaks_at(2)(i))
    stall = "pkg.time.sleep(600 * (open(pkg.os.environ['LOG']).read().count('body') > 3 + 1))\n"
    Path("check.py").write_text(CHECK.replace("assert", stall + "assert"))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # children inherit an ignored one
    command = [*CLI, "bisect", *project.options(), "--env", f"LOG={log}", "--", "python", "check.py"]

    def living():
        return {pid for pid, _, _ in events(log) if alive(pid)}

    with subprocess.Popen(command) as first:
        wait_for(lambda: log.read_text().count("body") == 5 and len(living()) == 2)
        first.send_signal(how)
    wait_for(lambda: not living())


@pytest.fixture
def gated(project, home):
    """Run a script plainly, then held until `while_held` returns. Give both outcomes."""

    def run(package, script, while_held=lambda: None, python=None):
        project.commit(package)
        Path("check.py").write_text(script)
        try:
            lab = LocalLab(Store(Home()), Environment(python=python), 10**9, False, Progress())
        except UsageError:
            pytest.skip(f"Python {python} is not installed")
        commands = [Command(test="t", argv=["python", "check.py"])]
        job = Job(Build(ref="0", wheel=str(project.wheel(0))), [], Plan(name="", cwd=".", commands=commands))
        plain, gate = lab.run(job)[0], Gate(len(leading_imports(Path("check.py"))), 60)
        Path("marks").write_text("")
        with ThreadPoolExecutor(1) as pool:
            try:
                held = pool.submit(lab.run, job, gate)
                wait_for(lambda: held.done() or list(home.glob("cache/work/*/exchange/held")))
                while_held()
            finally:
                gate.open()
        lab.close()
        return plain.outcomes[0], held.result()[0].outcomes[0]

    return run


def mark(word):
    return f"open('marks', 'a').write('{word} ')\n"


def marks():
    return Path("marks").read_text().split()


@pytest.mark.parametrize("python", ["3.7", "3.8", "3.9", "3.10", "3.11", "3.12", "3.13"])
def test_a_script_is_held_right_after_its_imports_and_cannot_tell(gated, python):
    package = {
        "pkg/__init__.py": "import subprocess, sys\nsubprocess.run([sys.executable, '-m', 'json.tool', '-h'])\n",
        "pkg/early.py": "import warnings\nwarnings.warn('old', DeprecationWarning, stacklevel=2)\n",
        "pkg/late.py": "import traceback\nprint(traceback.format_stack()[0], len(traceback.format_stack()))\n"
        + mark("import"),
    }
    script = '"""Doc."""\nimport os, pkg.early\nfrom pkg import late\n' + mark("body") + "print(__import__)\n"
    seen = []
    plain, held = gated(package, script, lambda: seen.extend(marks()), python)
    assert (seen, marks()) == (["import"], ["import", "body"])
    assert "check.py:2: DeprecationWarning: old" in plain.text
    assert (held.status, held.text, held.printed) == ("pass", plain.text, plain.printed)


@pytest.mark.parametrize("script", ["import os\nimport pkg\n", "import pkg\nimport os\n"])
def test_a_failed_import_reads_the_same(gated, script):
    plain, held = gated("def load():\n    raise OSError('no')\nload()\n", script)
    assert plain.failure.on_import
    assert (held.failure, held.text) == (plain.failure, plain.text)


def test_a_library_that_hooks_imports_keeps_its_hook_and_the_script_is_still_held(gated):
    package = "import builtins, importlib\nbuiltins.__import__ = importlib.__import__\n"
    script = "import pkg\nimport importlib\n" + mark("body") + "assert __import__ is importlib.__import__\n"
    seen = []
    _, held = gated(package, script, lambda: seen.extend(marks()))
    assert (seen, marks(), held.status) == ([], ["body"], "pass")


def test_a_library_that_starts_python_anew_is_still_held(gated):
    package = (
        "import os, sys\nif 'AGAIN' not in os.environ:\n    os.environ['AGAIN'] = '1'\n"
        "    os.execv(sys.executable, [sys.executable, *sys.argv])\n"
    )
    seen = []
    gated(package, "import pkg\n" + mark("body"), lambda: seen.extend(marks()))
    assert (seen, marks()) == ([], ["body"])


def test_time_that_is_spent_held_is_not_the_runs(gated):
    script = "import time\nimport pkg\nprint(time.monotonic() - pkg.IMPORTED)\n"
    _, held = gated("import time\nIMPORTED = time.monotonic()\n" + returns(1), script, lambda: time.sleep(4))
    assert held.seconds < float(held.printed)


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ('"""Doc."""\nimport a.b, c as d\nfrom e.f import g, h\nx = 1\nimport i', ["a", "c", "e"]),
        ("import a; run(); import b", ["a"]),
        ("import a, helper, b", ["a"]),
        ("import a\nfrom tools.net import b\nimport c", ["a"]),
        ("import a\nfrom . import b\nimport c", ["a"]),
        ("try:\n    import a\nexcept ImportError:\n    pass", []),
        ("\ufeffimport a\r\nimport b\r\n", ["a", "b"]),
        ("import a\nprint 'two'", []),
        ("", []),
    ],
)
def test_leading_imports(script, names):
    Path("helper.py").touch()
    Path("tools").mkdir()
    Path("check.py").write_bytes(script.encode())
    assert leading_imports(Path("check.py")) == names


def test_no_import_is_counted_past_the_scripts_own_code():
    rng = random.Random(1)
    libraries = {"import a": 1, "import a.b, c": 2, "from a import (b,\n c)": 1, "from a import *": 1}
    own = ["x = 1", "import check", "def f():\n import a", "if 1:\n import a", "__import__('a')", "f'{1}'"]
    for _ in range(300):
        before = rng.choices(list(libraries), k=rng.randrange(4))
        after = rng.choices([*libraries, *own], k=rng.randrange(4))
        Path("check.py").write_text("\n".join([*before, rng.choice(own), *after]))
        assert len(leading_imports(Path("check.py"))) == sum(map(libraries.get, before))
