"""What a command concludes. These types are the JSON output and the input of every report."""

import json
import re
from typing import Literal

from pydantic import ConfigDict, Field

from wheelhound._core.explanations import Explanation, GuiltyCall
from wheelhound._core.model import Build, Commit, Outcome, Record
from wheelhound._core.notes import Note
from wheelhound._core.rulings import Referee, Ruling
from wheelhound._core.secrets import redact_data

SCHEMA = 1
MOST_RERUNS = 5  # so many tests of one finding are given a line of their own in its steps


class Document(Record):
    """What a command prints with --json."""

    model_config = ConfigDict(populate_by_name=True, serialize_by_alias=True)

    schema_version: int = Field(default=SCHEMA, alias="schema")

    def public_json(self, indent: int | None = None) -> str:
        """Return the JSON, with secrets masked."""
        return json.dumps(redact_data(json.loads(self.model_dump_json())), indent=indent, ensure_ascii=False)


class Source(Record):
    """The git checkout that holds a suite, so that someone else can get the same tests."""

    url: str | None  # to clone
    commit: str
    root: str  # on this machine
    is_published: bool  # a clone at that commit has the suite's code as it ran


class Setting(Record):
    """One environment as measured, and how to run one suite in it."""

    environment: str
    suite: str
    package: str = ""
    facts: dict[str, str] = {}
    options: list[str] = []  # what `wheelhound run` needs besides the build
    python: str = ""
    cwd: str = ""
    command: list[str] = []  # empty for a suite that is run by name
    env: dict[str, str] = {}
    image: str | None = None
    build_command: str | None = None
    suite_url: str | None = None
    source: Source | None = None
    repo_url: str | None = None  # of the package under test
    container: str | None = None
    interpreter: str | None = None  # the Python's path in the container
    setup: str | None = None


class Case(Record):
    """One test in one environment, on both sides of a change."""

    test: str
    environment: str
    suite: str
    before: Outcome
    after: Outcome
    before_wheel: str | None = None
    after_wheel: str | None = None
    pins: list[str] = []  # on the failing side
    builds: tuple[Build, Build] | None = None  # its own two sides, where they are not the finding's
    ruling: Ruling | None = None


class Trial(Record):
    """One run, as evidence."""

    build: str
    position: int
    environment: str
    passed: int = 0
    failed: int = 0
    untestable: int = 0
    error: float | None = None  # the largest difference, or the metric
    tolerance: float | None = None
    seconds: float = 0.0
    log: str = ""


class Move(Record):
    """A package's release on which the tests pass, and one on which they fail. None: it is not installed."""

    package: str
    last_good: str | None
    first_bad: str | None


class Dependency(Move):
    """The dependency behind a finding."""

    required_by: list[str] = []
    untested: list[str] = []  # releases between the two that could not be tested
    yanked: list[str] = []  # those that were not tried
    moves_with: list[Move] = []  # what cannot stay as it is, and may be the cause in its place
    together: list[Move] = []  # it fails only with these too
    held_back_by: list[Move] = []  # what makes it go back to an older release
    constraints: list[str] = []  # with these, the tests were seen to pass
    newest: str | None = None  # a later release that was run
    is_mended: bool | None = None  # by that one; None if it fails in another way
    suspects: list[Commit] = []  # in its own repository


class Finding(Record):
    """A change in some tests between two builds, with the commits that may have caused it."""

    kind: Literal["regression", "fix"]
    tests: list[str]
    before: Build
    after: Build
    suspects: list[Commit] = []
    confidence: float
    stopped: Literal["confidence", "budget"] = "confidence"
    cause: Literal["code", "dependency"] = "code"
    package: str | None = None  # the one that changed
    dependency: Dependency | None = None
    cases: list[Case] = []
    contains: list[Commit] = []  # what a merge or a submodule bump brings in
    changed_files: list[str] = []
    changed_dependencies: list[str] = []
    doubts: list[Note] = []
    notes: list[Note] = []
    mention: list[str] = []
    patch: str | None = None  # the fewest hunks of the change that decide the tests, as a unified diff
    explanation: Explanation | None = None
    trials: list[Trial] = []

    @property
    def culprit(self) -> Commit | None:
        return self.suspects[0] if len(self.suspects) == 1 else None

    @property
    def releases(self) -> tuple[str, str]:
        """The releases on its two sides, also where it went on to commits; or else the two builds."""
        among = next((note.values for note in self.notes if note.code == "releases"), {})
        return among.get("before", self.before.name), among.get("after", self.after.name)

    @property
    def is_unproven(self) -> bool:
        """Whether its tests changed, and no reference shows that one of them broke."""
        return bool(self.cases) and all(case.ruling and case.ruling.is_unproven for case in self.cases)

    @property
    def may_mention(self) -> bool:
        return not (self.doubts or self.is_unproven)

    def only(self, cases: list[Case]) -> "Finding":
        """Return the finding for some of its cases."""
        return self.but(cases=cases, tests=[case.test for case in cases])

    def noting(self, *remarks: Note) -> "Finding":
        """Return the finding with more notes."""
        return self.but(notes=[*self.notes, *remarks])

    def doubting(self, doubt: Note) -> "Finding":
        """Return the finding with one more doubt."""
        return self.but(doubts=[*self.doubts, doubt], mention=[])

    def sides(self, case: Case) -> tuple[Build, Build]:
        """Return the two builds on which a case was seen."""
        return case.builds or (self.before, self.after)

    def merged(self, other: "Finding") -> "Finding":
        """Return the finding with another sighting of the same change taken in."""
        known = {(case.environment, case.suite, case.test) for case in self.cases}
        explained = self if self.explanation else other
        return self.but(
            patch=explained.patch,
            explanation=explained.explanation,
            cases=self.cases + [c for c in other.cases if (c.environment, c.suite, c.test) not in known],
            tests=list(dict.fromkeys(self.tests + other.tests)),
            confidence=min(self.confidence, other.confidence),
            trials=self.trials + [trial for trial in other.trials if trial not in self.trials],
            notes=self.notes + [note for note in other.notes if note not in self.notes],
            doubts=self.doubts + [doubt for doubt in other.doubts if doubt not in self.doubts],
            mention=[] if self.doubts or other.doubts else list(dict.fromkeys(self.mention + other.mention)),
        )


class SetAside(Record):
    """A test that gave no finding, and why."""

    test: str
    environment: str
    reason: str
    good: Outcome | None = None
    bad: Outcome | None = None
    ruling: Ruling | None = None  # of a change that blames nobody
    between: tuple[Build, Build] | None = None  # where that lies

    @property
    def missing_module(self) -> str | None:
        """The module for want of which both ends fail."""
        said = [outcome.summary if outcome and outcome.failure else "" for outcome in (self.good, self.bad)]
        good, bad = (re.findall(r"No module named '?([\w.]+)", line)[:1] for line in said)
        return str(good[0]) if good and good == bad else None


class Stats(Record):
    builds: int = 0
    source_builds: int = 0  # those of `builds` that are real builds from source
    runs: int = 0
    reused_runs: int = 0
    bytes_downloaded: int = 0
    seconds: float = 0.0


class Check(Record):
    step: str
    status: Literal["ok", "failed", "not_run"]
    detail: str = ""


class Diagnosis(Document):
    """The result of `doctor`."""

    verdict: Literal["healthy", "no_driver", "no_device", "device_busy", "driver_fault", "framework_fault"]
    remedy: Note
    checks: list[Check]
    facts: dict[str, str]
    call: GuiltyCall | None = None  # of --script


class Result(Document):
    """The result of a bisection."""

    id: int | None = None
    findings: list[Finding] = []
    stats: Stats = Stats()
    good: Build | None = None
    bad: Build | None = None
    branch: str | None = None
    settings: list[Setting] = []
    set_aside: list[SetAside] = []
    gaps: dict[str, str] = {}
    notes: list[Note] = []
    trials: list[Trial] = []  # only when there is no finding to hold them
    incomplete: str | None = None  # a machine fault that kept the result from being sharper

    def logs(self) -> set[str]:
        trials = self.trials + [trial for finding in self.findings for trial in finding.trials]
        return {trial.log for trial in trials if trial.log}


class Event(Record):
    action: str  # baseline, filed, updated, commented, closed, reopened, triaged or unlabelled
    title: str
    url: str | None = None
    text: str = ""  # in a dry run, what would be posted


class Tick(Result):
    """The result of `watch`. Its findings are the new ones only."""

    events: list[Event] = []
    dry_run: bool = False
    skipped: bool = False  # another tick was still running
    exit_code: int = Field(default=0, exclude=True)


Change = Literal["new_failure", "fixed", "already_failing", "not_run", "passing"]


class Compared(Case):
    """`before` is the base's outcome, and `after` the head's."""

    id: str
    change: Change
    referee: Referee | None = None
    flaky: bool = False
    differently: bool = False  # both fail, but not in the same way
    command: str | None = None
    parameters: dict[str, str] = {}
    expects_error: bool = False


class FileCoverage(Record):
    path: str
    percent: float
    missed: list[int]


class Coverage(Record):
    percent: float | None = None
    lines: int = 0
    missed: int = 0
    files: list[FileCoverage] = []  # those with missed lines


class Comparison(Result):
    """The result of `compare`. Its findings are those of --upstream."""

    cases: list[Compared] = []
    base: Build | None = None
    head: Build | None = None
    base_name: str
    upstream: str | None = None
    coverage: Coverage | None = None
    run_logs: list[str] = []

    def logs(self) -> set[str]:
        return super().logs() | set(self.run_logs)


class Claims(Record):
    good: str | None = None
    bad: str | None = None


class VersionRow(Record):
    version: str
    role: str  # reported, nearest, hinted, dated, claimed_good, newest, newer, older or on_cpu
    shows: Literal["bug", "fine", "other"]
    outcome: Outcome
    python: str | None = None  # where it is not the default


class Known(Record):
    run: int
    title: str
    url: str | None = None


Verdict = Literal[
    "regression",
    "fixed",
    "always_failed",
    "not_reproduced",
    "environment",
    "device_specific",
    "needs_info",
    "inconclusive",
]
ReportKind = Literal["bug", "feature", "question"]


class Triage(Result):
    """The result of `triage`."""

    verdict: Verdict | None = None  # None in a dry run that would have to run something
    kind: ReportKind = "bug"
    first_bad: str | None = None
    fixed_in: str | None = None
    pin: str | None = None  # the last release before the bug
    reported: Claims = Claims()
    repro: str | None = None
    argv: list[str] = []
    missing: list[str] = []
    package: str | None = None
    error: str | None = None
    environment: dict[str, str] = {}
    versions: list[VersionRow] = []
    labels: list[str] = []
    known: list[Known] = []
    lang: str = "en"
