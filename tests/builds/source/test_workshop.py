"""Real builds: failures, submodules, the user's own command, and what lasts from one build to the next."""

import subprocess

import pytest
from repos import codes, module, package
from world import need, prs, wheelhound

from wheelhound.builds.source.builders import failure

NEEDS_A_STEP = "assert os.path.exists('made'), 'run make cythonize first'"


def unbuildable(repo, count=24):
    for number in range(count):
        repo.commit(package({"pkg/__init__.py": module(number), "generate.py": NEEDS_A_STEP}))
        if version := {0: "1.0", count - 1: "1.1"}.get(number):
            repo.release(version, files={"pkg/__init__.py": module(number)})
    return repo


@pytest.mark.parametrize(
    ("output", "headline"),
    [
        ("running\na.c:3:1: error: no x\na.c:9:1: error: no y\nerror: gcc failed", "a.c:3:1: error: no x"),
        (
            "Traceback\nModuleNotFoundError: No module named 'x'\n\nhint: try",
            "ModuleNotFoundError: No module named 'x'",
        ),
        ("building\nrun make first\n", "run make first"),
    ],
)
def test_the_first_line_of_a_failure_says_why(output, headline):
    assert str(failure(output)).splitlines()[0] == f"it does not build: {headline}"


def test_builds_that_all_fail_stop_soon_and_leave_a_guided_answer(repo):
    result = unbuildable(repo).bisect("--build")
    finding = result["findings"][0]
    assert (prs(result), codes(result, "doubts"), finding["mention"]) == ([[103]], ["guided"], [])
    assert "make cythonize" in finding["notes"][0]["values"]["reason"]
    assert len(repo.built()) == 4


def test_between_commits_that_is_an_error_with_the_remedy(repo):
    said = unbuildable(repo).bisect("--build", "--python", "3", good=repo.commits[0], bad="main", code=2)
    assert "make cythonize" in said
    assert "--builder" in said
    assert len(repo.built()) <= 5


def test_a_builder_command(repo):
    command = "touch made && mkdir dist && python -c 'import backend; backend.build_wheel(\"dist\")'"
    result = unbuildable(repo).bisect("--builder", command)
    assert (prs(result), codes(result, "doubts")) == ([[103]], [])
    said = wheelhound("run", *repo.options()[:6], "--builder", "true", "main", "--", "true", code=2).stderr
    assert "left no wheel of pkg" in said


@pytest.mark.parametrize("is_needed", [False, True])
def test_a_submodule_that_is_gone_matters_only_if_the_build_needs_it(repo, is_needed):
    (repo.path / "data").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},data")
    extra = {".gitmodules": f'[submodule "data"]\npath = data\nurl = {repo.path}/gone\n'}
    extra["generate.py"] = "open('data/table')" if is_needed else ""
    for number in range(5):
        repo.commit(package(module(number)) | extra)
    result = repo.bisect("--build", "--python", "3", good=repo.commits[0], bad="main", code=2 * is_needed)
    assert "submodule data could not be had" in result if is_needed else prs(result) == [[103]]


def test_a_copy_that_lacks_a_large_file(repo):
    repo.grow(tree=lambda i: package({"pkg/__init__.py": module(i), "docs/a [1].jpg": "picture" * (i > 1)}))
    blob = repo.git("rev-parse", "main:docs/a [1].jpg")
    (repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    result = repo.bisect("--build", good=repo.commits[0], bad="main")
    assert (prs(result), codes(result, "doubts")) == ([[103]], [])


LOADER = "import ctypes\nvalue = ctypes.CDLL(__path__[0] + '/native.so').value\nN = {}\n"
BREAKS = {
    "c": {"value.c": '#include "value.h"\nint value(void) { return VALUE + 1; }\n'},
    "header": {"second/value.h": "#define VALUE 2\n"},
    "shadowing header": {"first/value.h": "#define VALUE 2\n"},
    "generated header": {"generate.py": "open('first/value.h', 'w').write('#define VALUE 2')"},
    "generated module": {"generate.py": "open('pkg/__init__.py', 'a').write('value = lambda: 2')"},
}


def compiled(number, culprit, change):
    files = {
        "pkg/__init__.py": LOADER.format(number),
        "value.c": '#include "value.h"\nint value(void) { return VALUE; }\n',
        "same.c": "int same(void) { return 0; }\n",
        "first/README": "",
        "second/value.h": "#define VALUE 1\n",
    }
    return package(files | (change if number >= culprit else {}))


@pytest.mark.parametrize("kind", BREAKS)
def test_a_culprit_outside_python_is_found(repo, kind):
    need("cc")
    result = repo.grow(16, lambda i: compiled(i, 11, BREAKS[kind])).bisect("--build")
    assert (prs(result), codes(result, "doubts")) == ([[111]], [])
    assert {10, 11} <= set(repo.built())


@pytest.mark.parametrize("culprit", [1, 20, 32, 64])
@pytest.mark.parametrize("ends", ["releases", "commits"])
def test_a_python_culprit_among_64_commits_takes_at_most_four_real_builds(repo, culprit, ends):
    need("cc")
    repo.grow(
        65, lambda i: compiled(i, culprit, {"pkg/__init__.py": LOADER.format(i) + "value = lambda: 2\n"})
    )
    result = repo.bisect("--build", **({"good": repo.commits[0], "bad": "main"} if ends == "commits" else {}))
    assert (prs(result), codes(result, "doubts")) == ([[100 + culprit]], [])
    assert {culprit - 1, culprit} <= set(repo.built())
    assert result["stats"]["source_builds"] == len(repo.built()) <= (2 if ends == "releases" else 4)
    assert not result["findings"][0]["before"]["over"]


def test_real_builds_overrule_the_guide(repo):
    """From commit 4 on, the Python needs what the C of that commit gives, so it fails over the old wheel."""
    need("cc")

    def tree(number):
        level = 1 + (number >= 4)
        source = (
            LOADER.format(number) + f"native = value\nvalue = lambda: 1 + (native() < {level} or N >= 13)\n"
        )
        return compiled(number, 0, {"pkg/__init__.py": source, "second/value.h": f"#define VALUE {level}\n"})

    result = repo.grow(32, tree).bisect("--build")
    assert (prs(result), codes(result, "doubts")) == ([[113]], [])


def test_ccache_serves_later_builds(repo):
    need("cc")
    ccache = need("ccache")
    repo.grow(6, lambda i: compiled(i, 3, BREAKS["c"])).bisect("--build")
    counts = dict(
        line.split() for line in subprocess.check_output([ccache, "--print-stats"], text=True).splitlines()
    )
    assert int(counts["cache_miss"]) == 3
    assert int(counts["preprocessed_cache_hit"]) >= 1


def test_a_blobless_clone_gets_the_files_that_it_needs(repo):
    repo.grow(tag=None).git("config", "uploadpack.allowFilter", "true")
    repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
    assert prs(repo.bisect("--build", "--repo", repo.path.as_uri())) == [[103]]
