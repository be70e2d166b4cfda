"""Real Podman, with an image whose Python is not the host's. .ci/run makes it."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from qa import LOOP, THREE_TESTS, put, three_breaks
from ticks import SUITE, actions, configure, tick
from world import BUILDABLE, CHECK, CLI, DATA, ROOT, breaks_at, need, prs, returns, wait_for, wheelhound

pytestmark = pytest.mark.xdist_group("podman")
IMAGE = "localhost/qa:1"
IN_IMAGE = ["--container", IMAGE]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """A store of the tests' own, so that no container of anyone else's is counted or touched."""
    need("podman")
    if not (ROOT / ".tools/image.tar").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no test image")
    top = tmp_path_factory.mktemp("p")
    (top / "storage.conf").write_text(
        f'[storage]\ndriver = "overlay"\ngraphroot = "{top}/g"\nrunroot = "{top}/r"'
    )
    own = {
        "CONTAINERS_CONF": str(DATA / "containers.conf"),
        "CONTAINERS_STORAGE_CONF": str(top / "storage.conf"),
        "DOCKER_HOST": f"unix://{top}/none.sock",
    }
    changes = ["--change", "ENV CUDA_VERSION=11.2.2", "--change", "ENV PATH=/opt/cuda/bin:/usr/bin:/bin"]
    subprocess.run(
        ["podman", "import", "-q", *changes, ROOT / ".tools/image.tar", IMAGE],
        env=os.environ | own,
        check=True,
    )
    yield own
    subprocess.run(["podman", "rmi", "--force", IMAGE], env=os.environ | own, check=True)


def containers():
    return subprocess.check_output(["podman", "ps", "--all", "--quiet"]).split()


@pytest.fixture(autouse=True)
def podman(settings, isolated, monkeypatch):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    yield
    wait_for(lambda: not containers())


def test_a_script_with_a_set_up_is_bisected_in_the_image(project, tmp_path, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "ghp_planted_token")
    (tmp_path / "user/.netrc").write_text("")
    facts = (
        "import os, sys\nassert sys.version_info[:2] == (3, 13) and ':/opt/cuda/bin:' in os.environ['PATH']\n"
        f"assert not os.path.exists('{tmp_path}/user/.netrc') and 'ghp_' not in open('/proc/1/environ').read()\n"
        "assert not any('ghp_' in value for value in os.environ.values())\nopen('op.so')"
    )
    put(THREE_TESTS | {"run.sh": LOOP, "conftest.py": facts})
    project.grow(4, three_breaks)
    result = project.bisect(
        *IN_IMAGE, "--setup", "touch op.so", "--jobs", 2, "--out", "out", "--", "sh", "run.sh"
    )
    assert prs(result) == [[102]]
    found = result["settings"][0]["facts"]
    assert (found["Python"][:4], found["CUDA"]) == ("3.13", "11.2.2")
    assert "trixie" in found["OS"]
    (entering,) = [line for line in Path("out/report.md").read_text().splitlines() if "docker run" in line]
    assert f"docker run --rm -it -v {Path.cwd()}:{Path.cwd()} " in entering
    assert f" {IMAGE} bash" in entering


def test_wheels_are_chosen_for_the_image_and_files_come_out_the_users(project, server):
    project.release("1.0", returns(1), tag="cp313-cp313-manylinux_2_40_" + os.uname().machine)
    script = "import pkg, sys; open('made', 'w'); print(sys.stdin.isatty(), pkg.value()); sys.exit(125)"
    done = wheelhound("run", *server.index, *IN_IMAGE, "1.0", "--", "python", "-c", script, code=125)
    assert done.stdout == "False 1\n"
    assert Path("made").stat().st_uid == os.getuid()


def test_commits_are_built_in_the_image(project):
    backend = BUILDABLE | {
        "backend.py": "import sys; assert sys.version_info[1] == 13" + BUILDABLE["backend.py"]
    }
    project.grow(2, breaks_at(1), wheel=False, tree=backend)
    options = ["--repo", project.repo, "--build", *IN_IMAGE, "main"]
    assert wheelhound("run", *options, "--", "python", "-c", "import pkg; print(pkg.value())").stdout == "2\n"


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, "timeout"])
def test_no_container_is_left(project, ending):
    project.grow(2, breaks_at(1))
    put({"check.py": "import pkg, time\nopen('started', 'w')\ntime.sleep(600)"})
    command = [*CLI, "bisect", *project.options(), *IN_IMAGE, "--max-runs", "2"]
    command += ["--timeout", "3"] if ending == "timeout" else []
    with subprocess.Popen(
        [*command, "--", "python", "check.py"], stderr=subprocess.PIPE, text=True
    ) as search:
        wait_for(Path("started").exists)
        if ending != "timeout":
            assert len(containers()) == 1
            search.send_signal(ending)
        assert ("timed out" in search.communicate()[1]) == (ending == "timeout")
    wait_for(lambda: not containers())


def test_what_is_missing_is_an_error_and_no_verdict(project, monkeypatch, tmp_path):
    project.grow(2, breaks_at(1))
    assert "podman pull localhost/gone" in project.bisect("--container", "localhost/gone", code=2)
    assert "(found: 3.13." in project.bisect(*IN_IMAGE, "--python", "3.7", code=2)
    assert "was not found" in project.bisect(*IN_IMAGE, "--", "gcc", code=2)
    (tmp_path / "broken.conf").write_text('[engine]\nruntime = "/bin/false"')
    monkeypatch.setenv("CONTAINERS_CONF", str(tmp_path / "broken.conf"))
    assert "podman" in project.bisect(*IN_IMAGE, code=3)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent))
        assert "needs Podman or Docker" in project.bisect(*IN_IMAGE, code=2)


def test_watch_on_a_cluster(project, server, cluster):
    address, start = cluster
    start("one")
    check = f"import sys\nsys.version_info[1] == 13 or sys.exit(125)\n{CHECK}"
    configure(project.grow(1, breaks_at(1)), f'container = "{IMAGE}"\n{SUITE}', check)
    assert actions(tick("--cluster", address)) == ["baseline"]
    project.grow(1, breaks_at(1))
    assert prs(tick("--cluster", address)) == [[101]]


def test_it_is_a_sandbox_for_triage(project, server, tmp_path):
    project.release("1.0", returns(1))
    (tmp_path / "cwd/planted").write_text("")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = (
            f"import os, socket, pkg\nprint(os.path.exists('{tmp_path}/cwd/planted'),\n"
            "    os.access(pkg.__file__, os.W_OK),\n"
            f"    os.access('/', os.W_OK), socket.socket().connect_ex({listener.getsockname()}) == 0)"
        )
        Path("report.md").write_text(f"pkg 1.0 prints the wrong thing.\n```python\n{code}\n```\nExpected: 7")
        result = json.loads(wheelhound("triage", "report.md", "--json", *server.index, *IN_IMAGE).stdout)
    assert result["versions"][0]["outcome"]["text"].split() == ["False"] * 4
