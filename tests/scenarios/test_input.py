"""Input as people save it, and input past the limits."""

import subprocess
from pathlib import Path

import pytest
from world import CHECK, DATA, Project, breaks_at, wheelhound

from wheelhound._core import config
from wheelhound._core.errors import UsageError
from wheelhound._core.text import read_text
from wheelhound.builds import transport
from wheelhound.runners.suites.choose import choose
from wheelhound.runners.venvs.requirements import requested
from wheelhound.workflows.triage import reading

WIDE = str.maketrans("=,()[]<", "＝，（）［］＜")


SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-le"),
    "gbk": lambda text: text.encode("gbk"),
    "blank lines and spaces": lambda text: ("\n" + text.replace("\n", "  \n\n")).encode(),
}


TYPINGS = SAVINGS | {"full-width": lambda text: text.translate(WIDE).encode()}


@pytest.mark.parametrize("save", TYPINGS.values(), ids=TYPINGS)
def test_configuration_op_lists_and_requirements(save):
    toml = 'image = "镜像：推荐"\nrequirements = ["需求.txt", "b.txt"]\n[suites.s]\nops = "ops.txt"\n'
    files = {
        "wheelhound.toml": toml,
        "ops.txt": '# 算子\npaddle.sum(Tensor([2, 3],"float32"), axis=1, )\n',
        "需求.txt": "numpy<2  # 旧版本\n-r b.txt\n",
        "b.txt": "six==1.16.0\n",
    }
    for name, text in files.items():
        Path(name).write_bytes(save(text))
    loaded = config.load()
    assert loaded.image == "镜像：推荐"
    assert requested(loaded.environments["default"]) == ["numpy<2", "six==1.16.0", "six==1.16.0"]
    assert choose(loaded, [], [])[0].calls == ['paddle.sum(Tensor([2, 3],"float32"), axis=1, )']


def test_curly_quotes():
    Path("wheelhound.toml").write_text("package = “paddlepaddle”\nwith = [“a”，“b”]\n")
    assert (config.load().package, config.load().with_) == ("paddlepaddle", ["a", "b"])


def test_stray_spaces_and_wide_letters_in_names():
    Path("wheelhound.toml").write_text(
        'package = "ｐａｄｄｌｅ "\nbranch = " main\u3000"\nrepo = "https://a.test/b "'
    )
    loaded = config.load().environments["default"]
    assert (loaded.package, loaded.branch, loaded.repo) == ("paddle", "main", "https://a.test/b")


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_bug_reports(save):
    original = (DATA / "issues/paddle_unfenced_chinese.md").read_text()
    Path("report.md").write_bytes(save(original))
    got, want = reading.read(read_text(Path("report.md"), "it")), reading.read(original)
    assert (got.good, got.bad, got.expected, got.lang) == (want.good, want.bad, want.expected, "zh")
    assert got.reproducer.code.split() == want.reproducer.code.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[environments.gpu]\nwhel-url = "x"',
            "environments.gpu: unknown key `whel-url`; the nearest valid key is `wheel-url`",
        ),
        ("pakage = 1", "top level: unknown key `pakage`; the nearest valid key is `package`"),
        ("python = 3.10", "in quotes"),
        ("package = ", "not valid TOML"),
        ("with = " + "[" * 5000, "nests too deeply"),
        ("[suites.s]\ncwd = '.'", "exactly one of"),
        ("[suites.s]\ncommand = 'a \"b'", "suites.s.command: No closing quotation"),
        ("[suites.s]\ncommand = 'a'\nmatrix = { a = [1] }\nexclude = [{ a = 2 }]", "not in the matrix"),
        (
            f"[suites.s]\ncommand = 'a'\nmatrix = {{ a = {[*range(200)]}, b = {[*range(200)]} }}",
            "limit of 10,000",
        ),
        ("[tracker]\nrepo = 'a/b'", "give both `kind`"),
        ("#" * (2 << 20), "limit of 1 MB"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_configuration_gets_its_place_and_a_remedy(text, message):
    Path("wheelhound.toml").write_text(text)
    with pytest.raises(UsageError) as raised:
        config.load()
    assert message in str(raised.value)


def test_an_index_page_past_the_limit(project, server, monkeypatch):
    project.release("1.0", "")
    monkeypatch.setattr(transport, "MAX_PAGE_BYTES", 10)
    with pytest.raises(UsageError, match="limit for an index page"):
        transport.get_page(f"{server.url}/index/pkg/", "*/*")


def test_odd_paths_odd_logs_and_a_lang_of_c(tmp_path, monkeypatch):
    project = Project(tmp_path / "项目 一").grow(4, breaks_at(2), subject="修复 “gelu” (#7)")
    Path("工作 目录").mkdir()
    monkeypatch.chdir("工作 目录")
    for name, value in {"WHEELHOUND_HOME": str(tmp_path / "家 目录"), "LANG": "C", "LC_ALL": "C"}.items():
        monkeypatch.setenv(name, value)
    Path("test_一.py").write_text(
        "import os\ndef test_it():\n os.write(1, b'\\x1b[31mred\\x1b[0m \\xff\\n')\n exec("
        + repr(CHECK)
        + ")"
    )
    done = wheelhound(
        "bisect", *project.options(), "--lang", "zh", "--out", "报 告", "--", "pytest", cold=True
    )
    assert "修复 “gelu”" in done.stdout
    assert "red \ufffd" in next(
        log for path in Path("报 告/logs").iterdir() if "got 2" in (log := path.read_text())
    )


def test_a_shallow_clone_says_what_to_do(project, tmp_path):
    project.grow(5, breaks_at(3))
    subprocess.run(
        ["git", "clone", "-q", "--depth", "2", project.repo.as_uri(), tmp_path / "shallow"], check=True
    )
    assert "git fetch --unshallow" in project.bisect("--repo", tmp_path / "shallow", code=2)


def test_a_pasted_space_parts_words_unless_it_is_quoted():
    Path("wheelhound.toml").write_text("[suites.s]\ncommand = \"python\xa0a.py\u3000'b\xa0c' #d\"")
    assert config.load().suites["s"].command == ["python", "a.py", "b\xa0c", "#d"]


def test_init_writes_what_loads_again():
    odd = 'it\'s "😀"\\ \x7f'
    wheelhound("init", "--with", "a", "--env", f"ODD.NAME={odd}", "--timeout", 5, "--", "python", "-c", odd)
    loaded = config.load()
    assert (loaded.with_, loaded.env, loaded.timeout) == (["a"], {"ODD.NAME": odd}, 5)
    assert loaded.suites["tests"].command == ["python", "-c", odd]
