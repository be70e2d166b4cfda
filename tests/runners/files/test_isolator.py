"""One build's leftovers do not decide another's verdict."""

import json
import os
from pathlib import Path

import pytest
from world import CHECK, breaks_at, need, prs, returns, wheelhound

from wheelhound.runners.files.leftovers import looks_downloaded

PLACES = {
    "cwd": "Path('{}')",
    "beside the script": "Path(__file__).resolve().with_name('{}')",
    "a new folder": "Path('out/deep/{}')",
    "home": "Path.home() / '.cache/tool/{}'",
    "a plain folder at home": "Path.home() / 'tool/{}'",
    "temp": "Path(tempfile.gettempdir(), '{}')",
    "a file of settings": "Path('{}.cfg')",
    "a generated package": "Path('{}/__init__.py')",
    "pytest's cache": "Path('.pytest_cache/v/tool/{}')",
}


def caching(place, name="engine"):
    """A check that keeps the package's value in a file, and believes the file from then on."""
    path = PLACES.get(place, place).format(name).replace("'engine-v'", "f'engine-v{pkg.FORMAT}'")
    return (
        f"import pkg, tempfile\nfrom pathlib import Path\nfile = {path}\n"
        "file.parent.mkdir(parents=True, exist_ok=True)\n"
        "if not file.exists(): file.write_text(str(pkg.value()))\nassert file.read_text() == '1', 'wrong sum'\n"
    )


def sure(result):
    assert [finding["doubts"] for finding in result["findings"] if finding["doubts"]] == []
    return prs(result)


def watch(project, check, *counts):
    """Tick whenever the history has grown to one of these lengths, and return the titles of the issues."""
    Path("check.py").write_text(check)
    Path("wheelhound.toml").write_text(
        f'repo = "{project.repo}"\nwheel-url = "{project.template}"\n[suites.s]\ncommand = "python check.py"'
    )
    for count in counts:
        project.grow(count - len(project.commits), breaks_at(5))
        wheelhound("watch")
    return [path.read_text().split("\n")[1] for path in Path("wheelhound-issues").glob("*.md")]


@pytest.mark.parametrize("place", PLACES)
def test_a_cache_that_every_build_would_share(project, place):
    project.grow(8, breaks_at(5))
    assert [sure(project.bisect(check=caching(place))) for _ in range(2)] == [[[105]]] * 2


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("made_by_hand", [False, True])
def test_the_commit_that_changes_the_caches_key_is_innocent(project, jobs, made_by_hand):
    project.grow(16, lambda i: f"FORMAT = {1 + (i >= 5)}\n" + breaks_at(11)(i))
    if made_by_hand:
        Path("engine-v2").write_text("2")
    assert sure(project.bisect("--jobs", jobs, check=caching("cwd", "engine-v"))) == [[111]]
    assert Path("engine-v2").read_text() == "2"


def test_a_cache_that_looks_like_a_download(project):
    assert sure(project.grow(8, breaks_at(5)).bisect(check=caching("cwd", "models/a.bin"))) == [[105]]


def test_a_scan_sees_through_a_cache(project):
    project.grow(6, lambda i: returns(1 + (i == 3)))
    assert sure(project.bisect("--scan", check=caching("cwd"))) == [[103], [104]]


def test_compare_and_watch_see_through_a_cache(project):
    (title,) = watch(project, caching("home"), 2, 4, 7)
    assert "since PR #105" in title
    assert "New failures: 1" in wheelhound("compare", "--base", "main~2", "--head", "main", code=1).stdout


@pytest.mark.parametrize(
    "ending", ["", "file.with_name('new').write_text('1')\nfile.with_name('new').replace(file)"]
)
@pytest.mark.parametrize("place", ["cwd", "temp"])
def test_a_cache_that_is_reached_by_its_absolute_path_is_a_doubt(project, place, ending):
    project.grow(16, lambda i: f"FORMAT = {1 + (i >= 5)}\n" + breaks_at(11)(i))
    folder = os.getcwd() if place == "cwd" else os.environ["TMPDIR"] + "/tool"
    (finding,) = project.bisect(check=caching(f"Path({folder!r}, '{{}}')", "engine-v") + ending)["findings"]
    (doubt,) = finding["doubts"]
    assert (doubt["code"], finding["mention"]) == ("leftovers", [])
    assert "engine-v" in doubt["values"]["files"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_check_that_is_skipped_once_a_file_exists(project, order):
    steps = ["assert pkg.value() == 1", "open('done', 'w').write('x')"][::order]
    check = "import os, pkg\nif not os.path.exists('done'): " + "; ".join(steps)
    (title,) = watch(project, check, 2, 7, 8)
    assert "state: open" in Path("wheelhound-issues/1.md").read_text()
    assert "since PR #105" in title
    assert sure(project.bisect(check=check)) == [[105]]
    wheelhound("compare", "--base", project.commits[4], "--head", project.commits[5], code=1)


def test_numbered_reports_cost_a_tick_no_second_run(project):
    check = "import glob\nopen('report-%d' % len(glob.glob('report*')), 'w').write('x')\n"
    check += "open('runs.log', 'a').write('.')\n" + CHECK
    assert watch(project, check, 1, 2, 3) == []
    assert Path("runs.log").read_text() == "..."


def test_a_file_that_the_test_needs_and_rewrites_is_a_doubt(project):
    Path("settings.yaml").write_text("x")
    check = "text = open('settings.yaml').read()\nopen('settings.yaml', 'w').write(text + 'x')\n" + CHECK
    result = project.grow(8, breaks_at(5)).bisect(check=check)
    assert (prs(result), result["findings"][0]["doubts"][0]["values"]) == (
        [[105]],
        {"files": "settings.yaml"},
    )


def test_a_touched_file_is_the_users_own(project):
    project.grow(4, breaks_at(2))
    check = "import os, pkg\nif not os.path.exists('golden'): open('golden', 'w').write(str(pkg.value()))\n"
    check += "assert open('golden').read() == str(pkg.value())"
    Path("check.py").write_text(check)
    wheelhound("run", project.wheel(0), "--", "python", "check.py")
    assert project.bisect(check=check, code=1)["notes"] == [
        {"code": "kept_apart", "values": {"files": "golden"}}
    ]
    Path("golden").touch()
    assert sure(project.bisect(check=check)) == [[102]]


def test_make_sees_each_build_as_newly_installed(project):
    need("make")
    project.grow(8, lambda i: {"pkg/__init__.py": "", "pkg/op.h": f"V {1 + (i >= 5)}"})
    Path("Makefile").write_text("op.out: $(PKG)/op.h\n\tcp $< $@\n")
    Path("op.out").write_text("V 1")  # from a run by hand, and newer than any wheel
    check = (
        "import os, pkg\nos.system(f'make -s PKG={pkg.__path__[0]}')\nassert open('op.out').read() == 'V 1'"
    )
    assert sure(project.bisect(check=check)) == [[105]]


def downloading(path, tmp_path):
    return (
        f"from pathlib import Path\nmodel = {path}\nif not model.exists():\n"
        f"    open('{tmp_path}/downloads', 'a').write('.')\n"
        f"    model.parent.mkdir(parents=True, exist_ok=True)\n    model.write_text('w')\nmodel.read_text()\n{CHECK}"
    )


@pytest.mark.parametrize(
    ("path", "downloads"),
    [("Path('ernie/ernie.pdiparams')", 3), ("Path.home() / '.cache/huggingface/hub/blob'", 1)],
)
def test_a_model_is_downloaded_again_only_to_confirm(project, tmp_path, path, downloads):
    assert sure(project.grow(32, breaks_at(19)).bisect(check=downloading(path, tmp_path))) == [[119]]
    assert len((tmp_path / "downloads").read_text()) == downloads


def test_quiet_ticks_download_nothing(project, tmp_path):
    assert watch(project, downloading("Path.home() / '.cache/zoo/resnet.tar'", tmp_path), 1, 2, 3, 4) == []
    assert (tmp_path / "downloads").read_text() == "."


def test_a_suite_that_only_writes_stays_in_the_real_folder(project):
    check = f"import os\nopen('result.txt', 'w').write('x')\nprint(os.getcwd(), file=open('places.log', 'a'))\n{CHECK}"
    assert sure(project.grow(8, breaks_at(5)).bisect(check=check)) == [[105]]
    assert set(Path("places.log").read_text().splitlines()) == {os.getcwd()}


def test_a_view_has_the_users_files_and_folders(project, tmp_path):
    Path("out").mkdir()
    for path in (Path("big.bin"), tmp_path / "beside.txt", tmp_path / "user/.toolrc"):
        path.write_bytes(b"x" * (2 << 20))
    check = "import os\nfor name in ('big.bin', '../beside.txt', os.path.expanduser('~/.toolrc')): open(name).close()\n"
    check += caching("Path('out/engine')").replace("file.parent.mkdir(parents=True, exist_ok=True)", "")
    assert sure(project.grow(8, breaks_at(5)).bisect(check=check)) == [[105]]
    assert sorted(map(str, Path().rglob("*"))) == ["big.bin", "check.py", "out", "out/engine"]


def test_a_test_that_reads_what_an_earlier_test_wrote(project):
    Path("test_a.py").write_text(
        "import pkg\ndef test_export(): open('graph', 'w').write(str(pkg.value()))\n"
        "def test_predict(): assert open('graph').read() == '1'\n"
    )
    result = project.grow(8, breaks_at(5)).bisect("--", "pytest")
    assert (sure(result), json.dumps(result).count("FileNotFoundError")) == ([[105]], 0)


@pytest.mark.parametrize(
    ("path", "is_download"),
    [
        ("/AFQMC_base/inference.pdiparams", True),
        ("/resnet50.tgz", True),
        ("/datasets/train.txt", True),
        ("/models/_opt_cache/trt_serialized_1", False),
        ("/exported/model.pdiparams", False),
        ("/model.engine", False),
        ("/result.json", False),
    ],
)
def test_what_looks_like_a_download(path, is_download):
    assert looks_downloaded(path) == is_download
