import os
import shutil
import uuid
from collections import Counter
from importlib.metadata import distribution

import dask_cluster
import hosts
import pytest
from repos import Repo
from ticks import SUITE, actions, configure, tick
from world import Project, Server, breaks_at

from wheelhound.builds import interpreter
from wheelhound.workflows.sample import write_wheel

# Left to `make test`, so that CI stays under 20 minutes on two slow cores.
SLOW = (
    "test_the_readmes_bisection",
    "test_the_referee_tells_fixes_from_regressions",
    "test_the_built_in_models_agree_with_their_references",
    "test_a_wrong_gradient_is_traced_to_its_call",
    "paddlepaddle-gpu",
    "test_a_gpu_wheel_without_a_gpu",
    "test_a_terminal_gets_bars_and_an_estimate",
    "test_watch_sees_what_follows_a_wrong_value_in_one_tick",
    "test_a_random_world[45]",
    "test_a_random_world[172]",
    "test_a_random_world[19]",
    "test_watch_and_compare_see_the_tests_of_a_script",
    "test_a_fix_is_credited_only_for_its_tests",
    "test_four_processes_share_a_home_with_a_small_cache",
    "test_a_test_that_needs_an_earlier_one_is_judged_in_the_whole_suite",
    "test_forty_tests_and_three_culprits_share_nineteen_builds",
    "test_a_week_on_gitea",
    "test_watch_files_no_fix_and_takes_an_intended_change_as_right",
    "test_bisect_looks_past_a_fix_and_a_new_dtype",
    "test_a_red_test_that_is_renamed_or_excused_keeps_its_issue",
    "test_an_old_failure_hides_neither_a_test_nor_the_scripts_own_step",
    "test_one_release_with_a_code_cause_and_a_dependency_cause",
    "test_each_red_test_without_an_issue_has_its_reason",
    "test_a_tick_on_which_tests_cannot_run_closes_nothing",
    "test_what_pytest_remembers_of_another_build_selects_no_test",
    "test_a_constraint_that_breaks_another_test_says_so",
    "test_a_metric_that_gets_worse_and_recovers",
    "test_a_number_is_mended_only_near_its_old_value",
    "test_values_that_were_stored_for_other_inputs_are_computed_anew",
    "test_a_step_that_needs_a_passing_test_is_seen_behind_an_old_failure",
    "test_a_second_bisection_of_the_range_repeats_no_wrong_guess",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Those are `slow`, and so are two rows in three of a table whose rows each run whole commands."""
    rows = Counter()
    for item in items:
        rows[item.function] += 1
        is_further_row = "project" in item.fixturenames and rows[item.function] % 3 != 1
        if is_further_row or any(name in item.name for name in SLOW):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def wheelhouse(tmp_path_factory):
    """An index of the tools that tests install, repacked from this venv, so that no test needs a network."""
    root = tmp_path_factory.mktemp("wheelhouse")
    tools = (
        "pytest",
        "pytest-xdist",
        "execnet",
        "pluggy",
        "iniconfig",
        "packaging",
        "pygments",
        "numpy",
        "coverage",
    )
    for project_name in tools:
        found, name = distribution(project_name), project_name.replace("-", "_")
        own = [f for f in found.files if not f.parts[0].endswith(("..", ".dist-info")) and f.suffix != ".pyc"]
        files = {str(file): file.read_binary() for file in own}
        if entry_points := found.read_text("entry_points.txt"):
            files[f"{name}-{found.version}.dist-info/entry_points.txt"] = entry_points
        requires = "".join(f"Requires-Dist: {line}\n" for line in found.requires or ())
        wheel = root / project_name / f"{name}-{found.version}-py3-none-any.whl"
        write_wheel(wheel, files, requires)
        (wheel.parent / "index.html").write_text(f'<a href="{wheel.name}">{wheel.name}</a>')
    return root


@pytest.fixture(scope="session")
def uv_cache(tmp_path_factory):
    """A cache that knows the installed Pythons and nothing else. Asking each of them takes a second in all."""
    folder = tmp_path_factory.mktemp("uv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("UV_CACHE_DIR", str(folder))
        interpreter.installed()
    return folder


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, tmp_path_factory, monkeypatch, wheelhouse, uv_cache):
    """Each test has its own folders. Only Paddle's tests see the real index."""
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    if request.node.get_closest_marker("paddle"):
        monkeypatch.setenv("WHEELHOUND_HOME", str(tmp_path_factory.getbasetemp() / "paddle-home"))
        return
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_")) or name.endswith("_TOKEN")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WHEELHOUND_HOME", str(tmp_path / "home"))
    # What other programs write meanwhile in the real ones would pass for a run's leftovers.
    monkeypatch.setenv("PYENV_ROOT", os.environ.get("PYENV_ROOT", os.path.expanduser("~/.pyenv")))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    for name, folder in {"HOME": tmp_path / "user", "TMPDIR": tmp_path_factory.mktemp("t")}.items():
        folder.mkdir(exist_ok=True)
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_DEFAULT_INDEX", wheelhouse.as_uri())
    if "project" in request.fixturenames:
        shutil.copytree(uv_cache, tmp_path / "uv")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def broken(project):
    """A baseline, then commits of which PR 103 breaks the check."""

    def prepare(more=SUITE):
        configure(project.grow(1, breaks_at(3)), more)
        assert actions(tick()) == ["baseline"]
        return project.grow(4, breaks_at(3))

    return prepare


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "real")


@pytest.fixture
def server(project):
    """Serves the project's wheels and its index."""
    serving = Server(project.root)
    project.template = project.template.replace(str(project.root), serving.url)
    serving.index = ["--package", "pkg", "--index-url", f"{serving.url}/index"]
    yield serving
    serving.close()


@pytest.fixture
def cluster(request, tmp_path, monkeypatch):
    with dask_cluster.running(getattr(request, "param", "tcp"), tmp_path, monkeypatch) as running:
        yield running


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with hosts.running_gitea(tmp_path_factory.mktemp("gitea")) as running:
        yield running


@pytest.fixture
def gitea(gitea_server, isolated, monkeypatch):
    """A new repository on a real Gitea."""
    created = gitea_server.api(
        "POST", "/user/repos", name=uuid.uuid4().hex, auto_init=True, default_branch="main"
    )
    gitea_server.repo = created["full_name"]
    monkeypatch.setenv("GITEA_TOKEN", gitea_server.token)
    return gitea_server


@pytest.fixture
def github(isolated, monkeypatch):
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "ghp_only_for_the_tests")
    serving = hosts.GitHub()
    yield serving
    serving.close()
    assert serving.violations == []
