"""`triage` on whole reports, where the symptom stands among listings, contrasts and a shell's own styles."""

from pathlib import Path

import pytest
from bug_reports import ERROR, GOOD, PRINTS, RAISES, RIGHT, WRONG, fenced, found, pasted, prints
from world import returns

from wheelhound.workflows.triage import reading
from wheelhound.workflows.triage.printouts import is_restyled

UNDECIDED = ("inconclusive", None, None)


def raises(message):
    return f"def value(*_):\n    raise ValueError({message!r})\n"


def test_the_source_line_below_a_warning_is_not_the_reporters_code(triage):
    warning = (
        '/lib/hack.py:33: UserWarning: An old tool is replaced.\n  warnings.warn("An old tool is replaced.")'
    )
    text = f"pkg 1.0\n{PRINTS}I expect `2 hours`.\n### Environment\n{warning}\n"
    assert found(triage(text, WRONG, RIGHT)) == ("fixed", None, "1.1")


def test_an_error_that_comes_without_the_package_is_no_bug_of_every_release(triage):
    error = "KeyError: 'no such unit'"
    text = fenced(f">>> import pkg\n>>> pkg.value()\n{error}") + "It comes from this:\n"
    text += fenced(f">>> {{}}['no such unit']\n{error}")
    assert found(triage(text, GOOD, GOOD)) == UNDECIDED
    assert found(triage(text, GOOD, GOOD, RAISES, GOOD)) == ("fixed", "1.2", "1.3")


@pytest.mark.parametrize(
    ("title", "newest", "expected"),
    [
        ("Misleading error", "the table needs time and 'flux', but has time", ("fixed", None, "1.1")),
        ("Misleading error", "this table needs time, but it has time", UNDECIDED),
        ("Misleading error", "the table needs time, but has time", ("always_failed", None, None)),
        (
            "It cannot drop one",
            "the table needs time and 'flux', but has time",
            ("always_failed", None, None),
        ),
    ],
)
def test_a_message_that_is_complained_of_is_mended_by_naming_the_input(triage, title, newest, expected):
    message = "the table needs time, but has time"
    text = (
        f"# {title}\npkg 1.0\n" + fenced("import pkg\npkg.value('flux')") + pasted(f"ValueError: {message}")
    )
    assert found(triage(text, raises(message), raises(newest))) == expected


@pytest.mark.parametrize(
    "text",
    [
        f"# It fails with strict=True\n{PRINTS}{ERROR}",
        f"{PRINTS}Then move the mouse over it.\n{ERROR}",
        f"# It fails with NumPy 2.0\n{PRINTS}{ERROR}",
    ],
)
def test_a_run_without_their_argument_gesture_or_dependency_disproves_nothing(triage, text):
    assert found(triage(text, GOOD)) == UNDECIDED


def test_a_value_is_rendered_as_a_notebook_does(triage):
    source = "class Plot:\n    def _repr_png_(self):\n        {}\nvalue = Plot"
    sources = [source.format(body) for body in ("raise KeyError('no such unit')", "return b''")]
    assert found(triage(fenced("import pkg\npkg.value()") + ERROR, *sources)) == ("fixed", None, "1.1")


def test_a_session_is_printed_as_the_packages_own_shell_does(triage, project):
    for version, shown in [("1.0", "a⋅b"), ("1.1", "a⋅c")]:
        source = f"def value():\n    return object()\ndef pretty(_):\n    return {shown!r}"
        project.release(version, {"sympy/__init__.py": source}, name="sympy")
    result = triage(fenced(">>> import sympy\n>>> sympy.value()\na⋅b"), options=["--package", "sympy"])
    assert found(result) == ("fixed", None, "1.1")


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        (["float64 float64", "float32 float64"], UNDECIDED),
        (["float64 float64", "float32 float64", "float32 float32"], ("fixed", None, "1.2")),
        (["int8 float64", "int8 float32"], ("fixed", None, "1.1")),
    ],
)
def test_an_expected_word_is_no_fix_while_the_one_that_it_replaced_is_left(triage, outputs, expected):
    sources = (prints(*map("{}: {}".format, "ab", each.split())) for each in outputs)
    assert found(triage(f"pkg 1.0\n{PRINTS}I would expect `float32`.", *sources)) == expected


def test_a_value_that_is_expected_not_to_come_is_the_wrong_one(triage):
    text = f"pkg 1.1\nI expected the `float64` upcast not to happen.\n{PRINTS}"
    assert found(triage(text, prints("b float32"), prints("b float64"))) == ("regression", "1.1", None)


@pytest.mark.parametrize(
    ("wrong", "wished", "right"),
    [("nan", "0", "array(0.)"), ("[1.0, 1.0, 2.0]", "array([1., 2., 3.])", "[1.0, 2.0, 3.0]")],
)
def test_the_value_that_they_expect_may_come_in_another_type(triage, wrong, wished, right):
    text = f"pkg 1.0\n{PRINTS}It returns `{wrong}`. The result should be `{wished}`."
    assert found(triage(text, prints(wrong), prints(right))) == ("fixed", None, "1.1")


def test_the_order_of_the_input_does_not_make_that_of_a_set_count(triage):
    text = f"# The result depends on the order of the names\n{PRINTS}{pasted('{1, 2}')}"
    assert triage(text, prints("{2, 1}"), prints("{3, 2, 1}"))["fixed_in"] == "1.1"


@pytest.mark.parametrize(
    ("value", "printed", "is_the_same"),
    [
        ("day 0 10 20 30 ... 70 80 90", "day 0 10 20 ... 80 90", True),
        ("day 0 10 20 30 ... 70 80 90", "day 0 10 21 ... 80 90", False),
        ("day 0 10 20 30 ... 70 80 90", "day 0 10 20 ... 80 91", False),
        ("a1: d, a2: c, a3: d", "a1: b, a2: c, a3: d", False),
        ("[nan, nan, 2.0, 3.0, 4.0]", "[nan, 2.0, 3.0, 4.0, nan]", False),
        ("3*x**2 + 7*z**3 + 1", "3*u**2 + 7*w**3 + 1", False),
        ("2020-01-02T03:04", "2020-01-02 03:04", True),
    ],
)
def test_what_is_the_same_value_in_another_dress(value, printed, is_the_same):
    assert is_restyled(value, printed, 1) == is_the_same


@pytest.mark.parametrize(
    ("text", "good", "bad"),
    [
        ("It raises an exception in 3.6.1 when passed no data.", None, "3.6.1"),
        ("The test passes in 3.6.0, but fails in 3.6.1.", "3.6.0", "3.6.1"),
        ("The change was introduced going from `v1.2.0` -> `v1.2.1`.", "1.2.0", "1.2.1"),
        (fenced(">>> pkg.__version__\n'0.9.1'\n>>> pd.__version__\n'1.4.3'"), None, "0.9.1"),
    ],
)
def test_whose_version_it_is_and_what_is_said_of_it(text, good, bad):
    report = reading.read(text, "pkg")
    assert (report.good, report.bad) == (good, bad)


@pytest.mark.parametrize(
    "block",
    [
        "In [1]: import pkg\n        from pkg import value\nIn [2]: value(1)\nOut[2]: [1, 2]",
        "> from pkg import value\n> value(1)\n\n> [1, 2]",
        "from pkg import value\nvalue(1)\n# shows: [1, 2]",
        "from pkg import value\nvalue(1)  # This gives [1, 2]",
    ],
)
def test_a_session_as_other_shells_and_people_write_it(block):
    script = reading.read(pasted(block), "pkg").reproducer
    assert (script.undefined, script.shown) == ([], ["[1, 2]"])
    assert "print(repr(value(1)))" in script.code


def test_an_error_is_known_by_its_first_sentence(triage):
    message = "The unit is not one of those known. They are: {}"
    text = f"pkg 1.0\n{PRINTS}" + pasted(
        "ValueError: " + message.format(", ".join("abcdefghijklmnopqrstuvwxyz"))
    )
    ours = raises(message.format(", ".join(f"unit{a}{b}" for a in "abcdef" for b in "abcde")))
    assert found(triage(text, ours, GOOD)) == ("fixed", None, "1.1")


def test_a_release_that_has_their_value_inside_another_is_not_the_bad_one(triage):
    text = fenced(">>> import pkg\n>>> print(pkg.value())\n(x - 1)*(y - 1)\n>>> print(pkg.other)\nx - 1")
    sources = (f"other = {other!r}\n{prints('(x - 1)*(y - 1)')}" for other in ("x - 1", "(x - 1)*(y - 1)"))
    assert triage(text, *sources)["verdict"] in ("fixed", "inconclusive")


def test_a_block_that_is_called_wrong_is_no_wish(triage):
    text = "The example below is wrong, as we should have one factor.\n"
    text += fenced(">>> import pkg\n>>> pkg.value()\n[2, 3]")
    assert found(triage(text, returns([2, 3]), returns([6]))) == ("fixed", None, "1.1")


@pytest.mark.parametrize(
    "words",
    [
        "The following call is wrong, it should be:\n" + pasted("[1, 2, 3]"),
        "I would expect `[1, 2, 3]` to not lose an item.",
    ],
)
def test_a_wish_stays_one_beside_words_of_blame(triage, words):
    result = triage(f"pkg 1.1\n{PRINTS}{words}", returns([1, 2, 3]), returns([1, 2]))
    assert found(result) == ("regression", "1.1", None)


def test_an_older_refusal_is_no_better_message(triage):
    text = "# Confusing error\npkg 1.1\n" + fenced("import pkg\npkg.value('cubic')")
    text += pasted("ValueError: the shapes do not fit at all")
    result = triage(text, raises("unknown method 'cubic'"), raises("the shapes do not fit at all"))
    assert result["first_bad"] is None


@pytest.mark.parametrize("source", [WRONG, RIGHT])
def test_code_that_uses_only_another_library_says_nothing_of_the_package(triage, project, source):
    Path("wheelhound.toml").write_text('[triage]\nallow = ["scipy"]')
    project.release("1.0", {"scipy/__init__.py": source}, name="scipy")
    text = "pkg 1.0\n" + fenced("import scipy\nprint(scipy.value())")
    result = triage(f"{text}I get `1 hour and 60 minutes`, but it should be `2 hours`.", GOOD, GOOD)
    assert (result["verdict"], result["versions"][0]["outcome"]["status"]) == ("inconclusive", "pass")


@pytest.mark.parametrize(
    ("warns", "expected"),
    [
        ("the table has no valid column names", ("fixed", None, "1.1")),
        ("an old tool is in use here", UNDECIDED),
    ],
)
def test_a_warning_that_is_pasted_without_its_type(triage, warns, expected):
    text = f"pkg 1.0\n{PRINTS}It raises a warning:\n{pasted('the table has no valid column names')}"
    source = f"import warnings\ndef value():\n    warnings.warn({warns!r})"
    assert found(triage(text, source, GOOD)) == expected


def test_a_file_that_is_typed_into_cat(triage):
    text = pasted("$ cat > units.txt", "no such unit", "^D") + PRINTS.replace(
        "value()", "value(pkg.read('units.txt'))"
    )
    sources = (
        f"read = open\ndef value(file):\n    {step}(file.read().strip())"
        for step in ("raise KeyError", "return len")
    )
    assert found(triage(text + ERROR, *sources)) == ("fixed", None, "1.1")


def test_words_in_a_sentence_do_not_show_a_space_that_is_complained_of(triage):
    text = "# Trailing whitespace\n" + fenced(
        ">>> import pkg\n>>> print(pkg.value())\ngrouped by name \n2 groups"
    )
    text += 'The first line of output is "grouped by name ".'
    sources = (
        prints("grouped by name ", "2 groups"),
        prints("grouped by name", "2 groups"),
        prints("<Groups>"),
    )
    assert triage(text, *sources)["fixed_in"] == "1.1"
