"""What a title calls some tests: their models or files, and a function only where its name says something."""

import re
from collections.abc import Iterable

from wheelhound._core.model import SETUP, WHOLE_RUN
from wheelhound._core.results import Dependency, Move
from wheelhound._core.text import shortened
from wheelhound.guest.protocol import unnumbered
from wheelhound.reports.words import Words

_MOST_NAMES = 3
# Words that say how a thing is tested, and not what.
_HOW = r"(?:trt|tensorrt|[cgxn]pu|mkldnn|onednn|ort|cinn|pir|[bf]+p?\d+|int\d+|b[sz]\d*|more|multi|thread|batch|\d+)"
_SAYS_NOTHING = re.compile(
    rf"(?:_?(?:{_HOW}|test|run|main|case|check|output|grad|op|api|model|infer|predict|config|base|it|all|[a-z])"
    r"(?![a-z]))+",
    re.IGNORECASE,
)


def _of_command(test: str) -> str:
    words = (word.strip("'") for word in test.split(" "))
    scripts = [word.rpartition("/")[2] for word in words if word.endswith((".py", ".sh"))]
    return (scripts or [test.partition("(")[0].partition("\n")[0]])[0]


def _of_file(path: str) -> str:
    """test_AFQMC_base_trt_fp32.py is about AFQMC_base_trt_fp32. A single word reads better as a file."""
    name = path.rpartition("/")[2]
    subject = re.sub(r"^test_|(_test)?\.py$", "", name)
    return subject if "_" in subject else name


def _names(tests: list[str], t: Words) -> list[str]:
    if SETUP in tests:
        return [t("the_setup")]
    inner = [unnumbered(test) for test in tests if "::" in test.split(" ")[0]]
    others = [
        t("the_suite") if test == WHOLE_RUN else _of_command(test)
        for test in tests
        if "::" not in test.split(" ")[0]
    ]
    files = list(dict.fromkeys(test.partition("::")[0] for test in inner))
    if len(files) == 1:
        functions = dict.fromkeys(map(_function, inner))
        if len(functions) < _MOST_NAMES and all(functions):
            return [f"{files[0].rpartition('/')[2]}::{name}" for name in functions]
    names = list(dict.fromkeys(map(_of_file, files)))
    if len(names) > _MOST_NAMES:  # one model on many back ends
        names = [re.sub(rf"(?<=\w\w)(_{_HOW})+$", "", name) for name in names]
    return names or others


def _function(test: str) -> str:
    """Return the test's function or else its class, whichever says what is tested; or nothing."""
    path, bracket, parameters = test.partition("[")
    *classes, function = path.split("::")[1:]
    if bracket or not _SAYS_NOTHING.fullmatch(function):
        return function + bracket + parameters
    return classes[-1] if classes else ""


def title_names(tests: Iterable[str], t: Words) -> str:
    """Return a few names for these tests, with the number of the rest."""
    names = [shortened(name, 60) for name in dict.fromkeys(_names(list(tests), t))]
    shown = t("separator").join(names[:_MOST_NAMES])
    return t("tests_and_more", tests=shown, count=len(names) - _MOST_NAMES) if names[_MOST_NAMES:] else shown


def release_name(dependency: Dependency, t: Words, is_fix: bool = False) -> str:
    """Return what a title calls the release that changed the tests, with any that it takes too."""

    def named(move: Move) -> str:
        version = move.last_good if is_fix else move.first_bad
        return t("title.release" if version else "title.release_gone", package=move.package, version=version)

    said = named(dependency)
    if dependency.untested:
        ends = [dependency.last_good, dependency.first_bad][:: -1 if is_fix else 1]
        said = t("title.release_range", package=dependency.package, good=ends[0], version=ends[1])
    for other in dependency.together:
        said = t("title.release_with", one=said, other=named(other))
    return said
