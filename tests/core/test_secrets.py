"""Secrets are masked for people, and never in names, keys or what is judged."""

import json
from pathlib import Path

import pytest
from world import CHECK, breaks_at, prs, returns, wheelhound


@pytest.mark.parametrize("password", ["postgres", "regression", "findings", "exception"])
def test_a_password_that_is_a_word_in_files_tests_and_the_json(project, monkeypatch, password):
    monkeypatch.setenv("DB_PASSWORD", password)
    project.grow(
        6,
        lambda i: {
            "pkg/__init__.py": f"from .{password} import value",
            f"pkg/{password}.py": breaks_at(4)(i),
        },
    )
    command = ["--", "python", "check.py", f"reset_{password}"]
    for _ in range(2):
        (finding,) = project.bisect(*command)["findings"]
        assert (finding["kind"], finding["changed_files"]) == ("regression", [f"pkg/{password}.py"])
        assert (finding["suspects"][0]["pr"], finding["tests"]) == (
            104,
            [f"python check.py reset_{password}"],
        )
    assert json.loads(wheelhound("report", "--json").stdout)["findings"][0] == finding


def test_watch_knows_a_test_whose_name_holds_a_password(project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "Passw0rd1")
    Path("check.py").write_text(CHECK)
    Path("wheelhound.toml").write_text(
        f'repo = "{project.repo}"\nwheel-url = "{project.template}"\n[suites.s]\ncommand = "python check.py Passw0rd1"'
    )
    said = []
    for count in (2, 3, 1):
        project.grow(count, breaks_at(3))
        said.append(wheelhound("watch").stdout)
    assert [text[:5] for text in said] == ["Basel", "Filed", ""]
    shown = [*said, wheelhound("runs", "--csv").stdout, wheelhound("report", "--json").stdout]
    shown += [path.read_text() for path in Path().glob("wheelhound-*/**/*.*")]
    assert not any("Passw0rd1" in text for text in shown)


def test_output_is_judged_before_it_is_masked(project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "postgres")
    project.grow(6, breaks_at(4))
    result = project.bisect(
        "--match", "postgres is down", check="import pkg\nassert pkg.value() == 1, 'postgres is down'"
    )
    assert (prs(result), result["findings"][0]["cases"][0]["after"]["failure"]["message"]) == (
        [[104]],
        "AssertionError: *** is down",
    )


def test_printed_urls_that_differ_only_in_their_logins_differ(project):
    project.grow(6, lambda i: returns(repr(f"http://ada:{'wrong' if i >= 4 else 'right'}@a.test/")))
    result = project.bisect(check="import pkg\nprint(pkg.value())")
    assert (prs(result), "ada:" in json.dumps(result)) == ([[104]], False)


@pytest.mark.parametrize(
    "secret", ["/q8xK2mPw9Lr4T+bN7", "839201746501", "Zq8&xK2m_Pw9$<r4T", "hf_" + "Zq8xK2mPw9" * 9]
)
def test_a_secret_of_any_shape_is_masked_though_it_is_cut_or_escaped(project, secret):
    project.grow(3, breaks_at(1))
    Path("wheelhound.toml").write_text(f"env = {{API_TOKEN = '{secret}'}}")
    Path("test_a.py").write_text(
        "import os, pkg, pytest\n@pytest.mark.parametrize('t', [os.environ['API_TOKEN']])\n"
        "def test_a(t): assert pkg.value() == 1, t\n"
    )
    shown = [json.dumps(project.bisect("--out", "out", "--", "pytest"))]
    shown += [wheelhound("runs", *flags).stdout for flags in ([], ["--csv"])]
    shown += [path.read_text() for path in Path("out").glob("report.*")]
    assert [text for text in shown if "K2m" in text or "920174" in text] == []
