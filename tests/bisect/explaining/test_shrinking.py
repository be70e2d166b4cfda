"""Shrinking a script, with Python itself as the two builds."""

import ast
import traceback

import pytest

from wheelhound.bisect.explaining import edits
from wheelhound.bisect.explaining.shrinking import SHORT, length, shrunk


def failing_lines(source, value):
    """None if it passes, and the error's type if that is no AssertionError."""
    try:
        exec(compile(source, "script", "exec"), {"mean": lambda: value, "std": lambda: value})
    except AssertionError as error:
        return [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "script"
        ]
    except Exception as error:
        return type(error)
    return None


def shortest(source):
    def shows(text):
        lines = failing_lines(text, 2)
        return lines if isinstance(lines, list) and failing_lines(text, 1) is None else None

    source = ast.unparse(ast.parse(source))
    return shrunk(source, shows(source), shows)[-1]


def test_it_keeps_to_the_first_of_two_bugs():
    check = "def check(got):\n    assert got == 1\n"
    assert shortest(f"{check}a = 1\ncheck(mean())\ncheck(std())").endswith("\ncheck(mean())")


def test_a_chain_of_functions_is_written_out():
    steps = "".join(f"def f{i}(x, unused):\n    y = f{i + 1}(x, unused)\n    return y\n" for i in range(8))
    script = shortest(f"{steps}def f8(x, unused):\n    return mean() * x\ny = f0(1, 5)\nassert y == 1")
    assert length(script) <= SHORT
    assert failing_lines(script, 2)


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("def f():\n    a = 1\ndef g():\n    return a", {"a"}),
        ("def f():\n    global a\n    a = 1\nprint(a)", set()),
        ("import os.path\nclass A:\n    x = [os for _ in b]", {"b"}),
    ],
)
def test_unbound_names(source, names):
    assert edits.unbound(source) == names


def test_only_definitions_are_pruned():
    source = "import os, sys\nimport re\nN = 1\nM = N\ndef f():\n    return re\nx = sys.exit()"
    assert edits.pruned(source) == "import os, sys\nx = sys.exit()"
