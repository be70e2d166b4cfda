"""The referee in compare, bisect and watch, on a stand-in for Paddle."""

import json
import sqlite3
from pathlib import Path

import pytest
from ticks import actions, comments, configure, filed, tick, titles
from world import DATA, prs, wheelhound

from wheelhound._core.config import load
from wheelhound.runners.suites.choose import choose

PADDLE = (DATA / "fake_paddle.py").read_text() + "\nversion.cuda_version = None\nodd = np.sin\n"
SUITE = 'mention = ["lead"]\n[suites.mine]\nops = "calls.txt"\n'
WRONG, RIGHT = "exp = lambda x: np.exp(x) + 1", "exp = np.exp"


def calls(*ops):
    Path("calls.txt").write_text("".join(f'paddle.{op}(Tensor([4],"float32"), )\n' for op in ops))


@pytest.fixture
def commit(project):
    """Each commit adds lines to the last one's Paddle."""
    lines = []
    configure(project, SUITE)

    def add(*changes):
        for change in changes:
            lines.append(change)
            project.commit({"paddle/__init__.py": PADDLE + "\n".join(lines)}, requires="numpy")

    return add


def compared(*options, code):
    done = wheelhound(
        "compare", "--base", "main~1", "--head", "main", "--json", "--out", "out", *options, code=code
    )
    result = json.loads(done.stdout)
    return {c["test"].split("(")[0][7:]: (c["change"], c["referee"]) for c in result["cases"]}, result


def test_compare(commit):
    calls("exp", "tanh", "sin", "odd", "sign", "cos")
    with Path("calls.txt").open("a") as stream:
        stream.write('paddle.add(Tensor([2],"float32"), Tensor([3],"float32"), )')
    commit(
        f"{WRONG}\nsin = lambda x: x + 3\nsign, cos = np.sign, np.cos\nadd = lambda x, y: x + 0",
        f"{RIGHT}\ntanh = np.sin\nsin = lambda x: x - 3\nodd = np.cos\nadd = np.add\n"
        "sign = lambda x: np.sign(x).astype('int32')",
    )
    assert compared(code=1)[0] == {
        "exp": ("fixed", "base_wrong"),
        "tanh": ("new_failure", "head_wrong"),
        "sin": ("already_failing", "both_wrong"),
        "odd": ("new_failure", "undecided"),
        "sign": ("passing", None),
        "cos": ("passing", None),
        "add": ("not_run", None),
    }
    report = Path("out/report.md").read_text()
    assert (
        "New failures: 1, changed: 1, fixed: 1, wrong on both: 1, harmless changes: 2, passing: 1" in report
    )
    assert "float64 reference" in report
    assert "paddle.sin" in report.partition("Wrong on both builds")[2]


def test_equal_builds_take_one_run_each(commit, project):
    calls("exp")
    commit("", "")
    assert compared(code=0)[1]["stats"]["runs"] == 2
    assert project.bisect("--suite", "mine", code=1)["stats"]["runs"] == 2


def test_a_suites_own_reference(commit, project):
    calls("odd")
    commit("", "odd = np.cos")
    configure(project, f'{SUITE}references = "mine.py"')
    Path("mine.py").write_text("import numpy as np\nREFERENCES = {'paddle.odd': np.cos}")
    assert compared(code=0)[0] == {"odd": ("fixed", "base_wrong")}
    Path("mine.py").write_text("REFERENCES = {'paddle.odd': lambda x: np.cos(x)}")
    found, result = compared(code=1)
    assert found == {"odd": ("new_failure", "undecided")}
    assert "NameError" in result["cases"][0]["ruling"]["remark"]
    Path("mine.py").write_text("REFERENCES = {")
    assert (
        "mine.py is not Python" in wheelhound("compare", "--base", "main~1", "--head", "main", code=2).stderr
    )


def test_a_call_that_lacks_memory_or_a_kernel_is_not_run(commit, project):
    calls("exp", "tanh")
    with Path("calls.txt").open("a") as stream:
        stream.write(
            'paddle.odd(Tensor([100000],"float32"), )\npaddle.add(Tensor([4294967297, 999],"bool"), 1)'
        )
    commit("def tanh(x): raise RuntimeError('(NotFound) The kernel `tanh` is not registered.')", "")
    assert [change for change, _ in compared(code=0)[0].values()] == [
        "passing",
        "not_run",
        "passing",
        "not_run",
    ]
    configure(project, f'{SUITE}memory = "1MB"')
    assert "raise the suite's `memory`" in compared(code=0)[1]["cases"][2]["after"]["text"]


def test_a_build_that_cannot_be_imported_is_wrong(commit, project):
    calls("odd")
    commit("", "import missing")
    assert compared(code=1)[0] == {"odd": ("new_failure", "head_wrong")}


def test_bisect_looks_past_a_fix_and_a_new_dtype(commit, project):
    calls("exp", "tanh", "odd")
    wide = "tanh = lambda x: np.tanh(x).astype('float64')"
    commit(WRONG, RIGHT, wide, "odd = np.cos", "exp = np.sin", "tanh = np.sin", "")
    result = project.bisect("--suite", "mine", "--out", "out")
    assert prs(result) == [[101], [103], [104], [105]]
    assert [
        (f["kind"], f["cases"][0]["ruling"]["verdict"], "lead" in f["mention"]) for f in result["findings"]
    ] == [
        ("fix", "base_wrong", False),
        ("regression", "undecided", False),
        ("regression", "head_wrong", True),
        ("regression", "head_wrong", True),
    ]
    assert [aside["reason"] for aside in result["set_aside"]] == ["dtype"]
    report = Path("out/report.md").read_text()
    assert "# paddle.odd changed with PR #103" in report
    assert "# PR #101 fixed paddle.exp" in report


def test_watch_files_no_fix_and_takes_an_intended_change_as_right(commit):
    calls("exp", "tanh", "odd")
    commit(f"{WRONG}\ntanh = lambda x: x + 3")
    tick()
    commit(f"{RIGHT}\ntanh = lambda x: x - 3")
    result = tick()
    assert (actions(result), [note["code"] for note in result["notes"]]) == ([], ["adopted_base_wrong"])
    assert "wrong before too" in Path("wheelhound-site/index.html").read_text()

    commit(WRONG, "odd = np.cos")
    assert prs(tick()) == [[102], [103]]
    assert titles() == [
        "paddle.exp lost accuracy since PR #102 on main",
        "paddle.odd changed with PR #103 on main",
    ]
    assert ["@lead" in filed()[number] for number in "12"] == [True, False]

    wheelhound("mark", "--intended", 2)
    commit("odd = np.tan", RIGHT, "tanh = lambda x: x + 30")
    assert sorted(prs(tick())) == [[104], [106]]
    assert "intended" in comments(2)[0]
    assert "Fixed by #105" in comments(1)[0]
    assert actions(tick()) == []


def test_watch_sees_what_follows_a_wrong_value_in_one_tick(commit):
    calls("exp", "tanh")
    commit(f"{WRONG}\ntanh = lambda x: x + 3")
    tick()
    commit(
        RIGHT,
        "exp = lambda x: np.exp(x) - 1",
        "tanh = lambda x: x - 3",
        "tanh = lambda x: ctypes.string_at(0)",
    )
    assert prs(tick()) == [[102], [104]]
    assert ["@lead" in text for text in filed().values()] == [True, True]


def test_values_that_were_stored_for_other_inputs_are_computed_anew(commit, home):
    calls("odd")
    commit("")
    tick()
    with sqlite3.connect(next(Path(home).rglob("*.sqlite*"))) as journal:
        for old, new in (('"recipe":1', '"recipe":0'), ('"shape":[4]', '"shape":[5]')):
            update = "UPDATE state SET value = replace(value, ?, ?) WHERE instr(value, ?)"
            assert journal.execute(update, (old, new, old)).rowcount
    commit("", "odd = np.cos")
    assert prs(tick()) == [[102]]


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("model.json", "model"),
        ("AFQMC.pdmodel", "AFQMC"),
        ("zoo/MobileNetV3/inference.json", "MobileNetV3"),
        ("ernie/inference_model/__model__.pdmodel", "ernie"),
    ],
)
def test_a_model_is_named_after_its_file_or_folder(file, name):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    for suffix in (Path(file).suffix, ".pdiparams"):
        Path(file).with_suffix(suffix).touch()
    Path("wheelhound.toml").write_text(f'[suites.mine]\naccuracy = "{file}"')
    (suite,) = choose(load(), [], [])
    assert suite.known_as([f"{name}[cpu]"]).title == name
    assert suite.known_as([f"{Path(file).stem}[cpu]"]).title == Path(file).stem
