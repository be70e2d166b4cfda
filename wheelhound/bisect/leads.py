"""Guess which commits to try first, from the names that a test uses. A lead orders runs, and never replaces one."""

import builtins
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path, PurePosixPath

from wheelhound._core.errors import MachineError
from wheelhound._core.model import Outcome
from wheelhound.builds.timeline import CommitTimeline, Timeline
from wheelhound.builds.wheel import Outline
from wheelhound.runners.runner import Runner
from wheelhound.runners.venvs.dependencies import pin_changes

_MOST_COMMITS = 5000  # git lists their paths in seconds
_MOST_TESTS = 20
_READ_CHARACTERS = 100_000
_IMPORT = re.compile(r"(?m)^[ \t]*import (\w+)[\w.]*(?: as (\w+))?")
_USE = re.compile(r"(def |class )?(\.?[A-Za-z_][\w.]*)(\()?")
_DEFINITIONS = re.compile(r"def (\w+)\("), re.compile(r"class (\w+)[(:]")  # one pattern is five times slower
_TEST_FILE = re.compile(r"(?:^|/)(?:tests?/|test_)")


def used_names(code: str, modules: Sequence[str]) -> set[str]:
    """Return what code or a traceback calls or looks up, less what it takes from other packages and from Python."""
    foreign = {alias or module for module, alias in _IMPORT.findall(code) if module not in modules}
    names = set()
    for defines, chain, calls in _USE.findall(code):
        root, name = chain.partition(".")[0], chain.rpartition(".")[2]
        is_used = root not in foreign if "." in chain else calls and not hasattr(builtins, name)
        if is_used and not defines:
            names.add(name)
    return names - {"", "py"}


def file_name(path: str) -> str:
    """Return a file's name with its folder. The repository, the wheel and the compiler each have another root."""
    return "/".join(PurePosixPath(path).parts[-2:])


def _names_of(path: str, source: str) -> set[str]:
    """masked_fill_kernel.cu stands for `masked_fill`, and a Python file for what it defines too."""
    words = PurePosixPath(path).name.partition(".")[0].lower().split("_")[:12]
    runs = {"_".join(words[start:stop]) for stop in range(1, len(words) + 1) for start in range(stop)}
    defined = (name for pattern in _DEFINITIONS for name in pattern.findall(source))
    return runs | set(map(str.lower, (file_name(path), *defined)))


class Changes:
    """Which steps of a range touch each name. Step n leads from position n - 1 to position n."""

    def __init__(self, paths_by_step: Mapping[int, Iterable[str]], read: Callable[[str], str]) -> None:
        """`read` gives the text of a Python file, if it is in the package."""
        steps_by_path = defaultdict(set)
        for step, paths in paths_by_step.items():
            for path in paths:
                steps_by_path[path].add(step)
        self._steps: dict[str, set[int]] = defaultdict(set)
        for path, steps in steps_by_path.items():
            is_source = path.endswith(".py") and not _TEST_FILE.search(path)
            for name in _names_of(path, read(path) if is_source else ""):
                self._steps[name] |= steps

    def suspicion(self, names: Iterable[str]) -> dict[int, float]:
        """Return shares that add up to 1, or none. Each name has one vote, split among the steps that touch it."""
        votes = [self._steps[name] for name in sorted(set(map(str.lower, names)) & self._steps.keys())]
        shares: dict[int, float] = defaultdict(float)
        for steps in votes:
            for step in steps:
                shares[step] += 1 / len(steps) / len(votes)
        return dict(shares)


class Leads:
    """For one search, whose bad end has run."""

    def __init__(self, runner: Runner, timeline: Timeline) -> None:
        self._runner, self._timeline = runner, timeline

    def suspicion(self, at_bad_end: Iterable[Outcome]) -> dict[int, float]:
        """Return `Conditions.leads`, from the outcomes of the tests that are sought."""
        if self._timeline.points[0].pins is not None:
            return self._among_dependencies(at_bad_end)
        if not self._changes:
            return {}
        at_bad_end = list(at_bad_end)
        # In a suite of many tests, most of the code is about other things.
        is_command = any(self._runner.suite.is_command(outcome.test) for outcome in at_bad_end)
        code, names = [self._scripts] if is_command else [], set[str]()
        failed = ((outcome, outcome.failure) for outcome in at_bad_end if outcome.failure)
        for outcome, failure in islice(failed, _MOST_TESTS):
            code += [outcome.test, outcome.text]
            names |= {*re.findall(r"\btest_(\w+)", outcome.test), *failure.frames, failure.operator}
            names |= set(map(file_name, failure.paths))
        return self._changes.suspicion(names - {""} | used_names("\n".join(code), self._wheel.modules))

    def _among_dependencies(self, at_bad_end: Iterable[Outcome]) -> dict[int, float]:
        """Suspect the packages that a failure's message or its traceback names."""
        said = " ".join(f"{f.message} {' '.join(f.paths)}" for o in at_bad_end if (f := o.failure))
        sets = pairwise(point.pins or () for point in self._timeline.good_first)
        moved = {
            step: [name.replace("-", "_") for name in pin_changes(*pair)] for step, pair in enumerate(sets, 1)
        }
        return Changes(moved, lambda path: "").suspicion(re.findall(r"\w+", said))

    @cached_property
    def _wheel(self) -> Outline:
        return self._runner.outline(self._timeline.good_first[-1].build)

    @cached_property
    def _scripts(self) -> str:
        """A command's own code."""
        suite, texts = self._runner.suite, []
        for path in suite.named_paths():
            with suppress(OSError):
                if path.endswith(".py"):
                    texts.append(Path(path).read_text(encoding="utf-8", errors="replace")[:_READ_CHARACTERS])
        return "\n".join(texts)

    @cached_property
    def _changes(self) -> Changes | None:
        timeline = self._timeline
        if not (isinstance(timeline, CommitTimeline) and 2 < len(timeline.entries) <= _MOST_COMMITS):
            return None
        entries = timeline.entries
        try:
            changed = timeline.repository.changed_paths(entries[0].sha, entries[-1].sha)
        except MachineError:  # a clone without trees, and no network: the search does without
            return None
        # From the bad end's wheel, since our clones hold no files.
        paths = {path for each in changed.values() for path in each if path.endswith(".py")}
        in_wheel = {path: inner for path in paths if (inner := self._in_wheel(path))}
        texts = self._runner.sources(timeline.good_first[-1].build, sorted(in_wheel.values()))
        steps = entries[:0:-1] if timeline.fix else entries[1:]
        by_step = {step: changed.get(entry.sha, ()) for step, entry in enumerate(steps, 1)}
        return Changes(by_step, lambda path: texts.get(in_wheel.get(path, ""), ""))

    def _in_wheel(self, path: str) -> str | None:
        parts = path.split("/")
        inner = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((each for each in inner if each in self._wheel.files), None)
