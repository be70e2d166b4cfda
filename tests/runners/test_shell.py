"""What a test can see, and what it leaves behind."""

import json
import sys
from pathlib import Path

import pytest
from world import breaks_at, returns, wheelhound

from wheelhound._core.errors import UsageError
from wheelhound.builds import interpreter


def run(project, script, *options, **expected):
    return wheelhound("run", *options, project.wheel(0), "--", "python", "-c", script, **expected)


def test_the_hosts_packages_paths_and_tokens_stay_out(project, monkeypatch, tmp_path):
    project.commit(returns(1))
    (tmp_path / "planted.py").touch()
    host = {"PYTHONPATH": str(tmp_path), "GH_TOKEN": "ghp_1", "ODD_NAME": "ghp_2", "PADDLE_API_KEY": "ghp_3"}
    for name, value in (host | {"FLAGS_check_nan_inf": "1"}).items():
        monkeypatch.setenv(name, value)
    code = (
        "import importlib.util as u, json, os\n"
        "print(json.dumps([dict(os.environ), [m for m in ('planted', 'typer', 'pkg') if u.find_spec(m)]]))"
    )
    env, importable = json.loads(run(project, code, "--env", "MINE=a=b").stdout)
    assert importable == ["pkg"]
    assert not host.keys() & env.keys()
    assert (env["MINE"], env["FLAGS_check_nan_inf"]) == ("a=b", "1")


def test_run_passes_on_the_exit_code(project):
    project.commit(returns(1))
    assert run(project, "import pkg; print(pkg.value()); exit(7)", code=7).stdout == "1\n"


def test_python_37(project):
    try:
        interpreter.find("3.7")
    except UsageError:
        pytest.skip("Python 3.7 is not installed")
    project.commit(returns(1))
    code = "import pkg, sys; from _wheelhound.guest import script_hook, unittest_hook; print(sys.version_info[:2])"
    done = run(project, code, "--python", "3.7")
    assert (done.stdout, "Error" in done.stderr) == ("(3, 7)\n", False)


def test_a_source_tree_that_shadows_the_wheel_is_caught(project):
    project.grow(3, breaks_at(1))
    Path("pkg").mkdir()
    Path("pkg/__init__.py").write_text(returns(1))
    assert "shadows the wheel" in project.bisect(code=2)


def test_a_tool_on_the_hosts_python_is_refused(project):
    project.grow(2, breaks_at(1))
    Path("tool").write_text(f"#!{sys.executable}\n")
    Path("tool").chmod(0o755)
    assert "host's Python" in project.bisect("--", "./tool", code=2)


def test_a_package_in_an_old_style_namespace_counts_as_imported(project):
    maker = "import sys, types; ns = sys.modules['ns'] = types.ModuleType('ns'); "
    maker += "ns.__path__ = [sys._getframe(1).f_locals['sitedir'] + '/ns']"
    project.grow(2, lambda i: {"ns/inner.py": f"N = {i}", "ns-nspkg.pth": maker})
    (finding,) = project.bisect(check="import ns.inner\nassert ns.inner.N == 0")["findings"]
    assert finding["doubts"] == []
