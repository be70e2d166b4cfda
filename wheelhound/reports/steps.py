"""The shell lines that show a finding on another machine."""

import os
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from wheelhound._core.model import SETUP, Build, Outcome
from wheelhound._core.results import MOST_RERUNS, Case, Finding, Setting
from wheelhound.reports.words import Words

_PYTESTS_OWN = ("pytest==", "pluggy==", "iniconfig==")  # they come with it, and tell the reader nothing
_CHANGES_THE_SHELL = re.compile(r"\b(cd|pushd|export|set|exit|exec|source)\b")
_TREE_URL = re.compile(r"(https?://.+?)(?:/-)?/(?:tree|src/branch|src/commit)/([^/]+)(?:/(.*?))?/?")


@dataclass(frozen=True)
class Steps:
    """For one suite in one environment."""

    finding: Finding
    setting: Setting
    t: Words

    @cached_property
    def cases(self) -> list[Case]:
        place = self.setting.environment, self.setting.suite
        return [case for case in self.finding.cases if (case.environment, case.suite) == place]

    @property
    def is_of_sets(self) -> bool:
        """Whether there was no package under test, but only dependencies."""
        return "--dependencies" in self.setting.options

    def _failing(self, case: Case) -> Outcome:
        return case.before if self.finding.kind == "fix" else case.after

    def _option(self, flag: str) -> str | None:
        options = self.setting.options
        return options[options.index(flag) + 1] if flag in options else None

    @cached_property
    def _origin(self) -> tuple[str, str, str] | None:
        """The tests' repository, their revision and their folder in it."""
        source, page = self.setting.source, _TREE_URL.fullmatch(self.setting.suite_url or "")
        if source and (url := source.url or (page and page[1])):
            return url, source.commit, os.path.relpath(self.setting.cwd, source.root)
        return (page[1], unquote(page[2]), unquote(page[3] or ".")) if page else None

    @property
    def tests_url(self) -> str | None:
        """Where to read the tests."""
        if self.setting.suite_url or not self._origin:
            return self.setting.suite_url
        url, revision, folder = self._origin
        if not url.startswith("https://github.com/"):
            return url
        return f"{url.removesuffix('.git')}/tree/{revision}/{folder}".removesuffix("/.")

    @property
    def is_unpublished(self) -> bool:
        """Whether the clone may lack something that the tests had here."""
        return bool(self._origin and self.setting.source and not self.setting.source.is_published)

    def portable(self, text: str) -> str:
        """Return text with the paths of the tests' checkout made relative to the suite's folder."""
        source, cwd = self.setting.source, self.setting.cwd
        for place in [cwd, *([source.root] if source else [])] if self._origin and len(cwd) > 1 else []:
            text = re.sub(rf"(?<![\w./]){re.escape(place)}(?![\w.-])", os.path.relpath(place, cwd), text)
        return text

    def _join(self, words: list[str]) -> str:
        return shlex.join(map(self.portable, words))

    @property
    def entering(self) -> str | None:
        """The command that starts the image."""
        if not (image := self.setting.container or self.setting.image) or " " in image:
            return None
        gpus = [] if self.setting.facts.get("GPU", "none") == "none" else ["--gpus", "all"]
        wheels = [w for case in self.cases[:1] for w in (case.before_wheel, case.after_wheel) if w]
        local = [
            unquote(wheel.removeprefix("file://")) for wheel in wheels if wheel.startswith(("/", "file:"))
        ]
        shared = dict.fromkeys([*([] if self._origin else [self.setting.cwd]), *local])
        mounts = [word for path in shared for word in ("-v", f"{path}:{path}")]
        return shlex.join(["docker", "run", "--rm", "-it", *gpus, *mounts, image, "bash"])

    def _fetching(self) -> list[str]:
        if not self._origin:
            return [shlex.join(["cd", self.setting.cwd])]
        url, revision, folder = self._origin
        name = url.rstrip("/").rpartition("/")[2].removesuffix(".git")
        return [
            f"{shlex.join(['git', 'clone', url])} && {shlex.join(['git', '-C', name, 'checkout', '-q', revision])}",
            shlex.join(["cd", os.path.normpath(f"{name}/{folder}")]),
        ]

    def _installable(self, build: Build, wheel: str | None) -> str | None:
        url, folder = self.setting.repo_url, self._option("--subdirectory")
        if wheel or not (url and build.commit) or self._option("--builder"):
            return wheel
        return f"git+{url}@{build.commit}" + (f"#subdirectory={folder}" if folder else "")

    def _testing(self) -> list[str]:
        setup = [self.portable(self.setting.setup)] if self.setting.setup else []
        # In a shell of its own, as it ran here.
        setup = [
            shlex.join(["sh", "-c", line]) if _CHANGES_THE_SHELL.search(line) else line for line in setup
        ]
        if any(case.test == SETUP for case in self.cases):
            return setup
        alone = [line for case in self.cases if (line := self._failing(case).details.get("rerun"))]
        if not alone:
            return [*setup, self._join(self.setting.command)]
        more = [f"# {self.t('more', count=len(alone) - MOST_RERUNS)}"] if alone[MOST_RERUNS:] else []
        return [*setup, *map(self.portable, alone[:MOST_RERUNS]), *more]

    @cached_property
    def by_hand(self) -> str | None:
        """With git and pip alone. None where only Wheelhound can make the build or run the suite."""
        setting, case, side = self.setting, self.cases[0], 0 if self.finding.kind == "fix" else 1
        wheel = self._installable(self.finding.sides(case)[side], (case.before_wheel, case.after_wheel)[side])
        # In the package's own checkout, Python would import the source in the wheel's place.
        is_shadowed = setting.source and (self._option("--repo") or "").rstrip("/") == setting.source.root
        if not ((wheel or self.is_of_sets) and setting.command) or is_shadowed:
            return None
        indexes = [word for pin in case.pins if pin[0] == "-" for word in pin.split(" ", 1)]
        if "://" in (index := self._option("--index-url") or ""):
            indexes += ["--extra-index-url", index]
        pins = [self._local(pin) for pin in case.pins if pin[0] != "-"]
        runner = [pin for pin in pins if pin.startswith("pytest==")]
        if runner and not self.finding.changed_dependencies:
            pins = [pin for pin in pins if not pin.startswith(_PYTESTS_OWN)]
        python = shlex.quote(setting.interpreter or f"python{setting.python}")
        variables = [f"{key}={shlex.quote(self.portable(value))}" for key, value in setting.env.items()]
        return "\n".join(
            [
                *self._fetching(),
                f'venv=$(mktemp -d) && {python} -m venv "$venv" && . "$venv/bin/activate"',
                *(self._join(["python", "-m", "pip", "install", pin]) for pin in runner),
                self._join(
                    [
                        "python",
                        "-m",
                        "pip",
                        "install",
                        "--no-deps",
                        *filter(None, [wheel]),
                        *pins,
                        *(indexes if pins else []),
                    ]
                ),
                *([f"export {' '.join(variables)}"] if variables else []),
                *self._testing(),
            ]
        )

    def _local(self, pin: str) -> str:
        """pip takes a relative path only without a name before it."""
        path = unquote(pin.partition(" @ file://")[2])
        return self.portable(path) if path and self.portable(path) != path else pin

    @property
    def with_wheelhound(self) -> str:
        finding, setting, case = self.finding, self.setting, self.cases[0]
        (before, after), options, lines = finding.sides(case), list(setting.options), self._fetching()
        if (
            "--repo" in options
            and setting.repo_url
            and self.portable(repo := self._option("--repo") or "") == repo
        ):
            options[options.index("--repo") + 1] = setting.repo_url
        if self.is_of_sets:
            suite = ["--", *setting.command] if setting.command else ["--suite", setting.suite]
            return "\n".join([*lines, self._join(["wheelhound", "bisect", *options, *suite])])
        if not setting.command:
            ends = [before.ref, after.ref][:: -1 if finding.kind == "fix" else 1]
            arguments = ["--base", ends[0], "--head", ends[1], "--suite", setting.suite, "--test", case.test]
            return "\n".join([*lines, self._join(["wheelhound", "compare", *options, *arguments])])
        for build, outcome in ((after, case.after), (before, case.before)):
            run = self._join(["wheelhound", "run", *options, build.ref, "--", *setting.command])
            lines.append(f"{run}  # {self.t('failed' if outcome.failure else 'passed')}")
        return "\n".join(lines)
