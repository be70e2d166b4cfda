"""Releases and pieces of bug reports that triage's tests are made of."""

from world import returns

RAISES = "def value():\n    raise KeyError('no such unit')\n"
WORDY = RAISES.replace("KeyError('no such unit", "ValueError('no such unit for this value")
CRASHES = "def value():\n    __import__('ctypes').string_at(0)\n"
EXITS = "def value():\n    raise SystemExit('No such unit is known')\n"
PRINTS = "```python\nimport pkg\nprint(pkg.value())\n```\n"
GOOD, BAD = returns(1), returns(2)


def fenced(code):
    return f"```python\n{code}\n```\n"


ERROR = "With pkg 1.0:\n```\nKeyError: 'no such unit'\n```\n"
WRONG, RIGHT = returns("'1 hour and 60 minutes'"), returns("'2 hours'")


def prints(*lines):
    return returns(repr("\n".join(lines)))


def pasted(*lines):
    return "```\n" + "\n".join(lines) + "\n```\n"


def found(result):
    return result["verdict"], result["first_bad"], result["fixed_in"]
