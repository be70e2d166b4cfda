"""What `watch` remembers from one tick to the next. These are stored in the journal."""

from typing import Literal

from wheelhound._core.model import Build, Outcome, Record
from wheelhound._core.notes import Note
from wheelhound._core.results import Case, Result


class TestState(Record):
    __test__ = False  # not one of pytest's

    status: Literal["pass", "fail"] = "pass"
    good: str | None = None  # the last build that passed, while a failure since then is unexplained
    reference: Outcome | None = None  # a built-in suite's last good values
    flaky: bool = False
    streak: int = 0  # failing ticks in a row
    since: int = 0  # the tick that first ran it


class SuiteState(Record):
    tests: dict[str, TestState] = {}
    pins: list[str] = []
    facts: dict[str, str] = {}
    files: dict[str, str] = {}


class Snapshot(Record):
    """One suite in one tick. Tests that are not listed passed."""

    build: Build
    others: dict[str, str] = {}
    errors: dict[str, tuple[float, float | None]] = {}


class TickLog(Record):
    number: int
    at: str
    heads: dict[str, str] = {}  # by environment
    suites: dict[str, Snapshot] = {}
    errors: dict[str, str] = {}
    finished: bool = False


class Filing(Record):
    """One issue: what it should say, and how much of that the tracker has."""

    id: str
    nonce: str
    kind: Literal["culprit", "range", "drift"]
    result: Result = Result()  # with one finding, unless this is a drift
    drifted: list[Case] = []
    differences: list[Note] = []
    causes: list[str] = []  # the commits blamed, later ones after a return
    failing: dict[str, str] = {}  # each case that still fails, and the last build on which it did
    closed: bool = False
    wrong: bool = False
    remarks: list[list[Note]] = []  # comments, oldest first

    attempted_at: str | None = None
    number: int | None = None
    url: str | None = None
    posted_text: str = ""  # a digest
    posted_remarks: int = 0
    posted_closed: bool = False
    changing_state: bool = False  # a request to close or reopen may have arrived
    left_alone: bool = False  # a person closed it

    @property
    def cases(self) -> list[Case]:
        return self.drifted or [case for finding in self.result.findings for case in finding.cases]

    @property
    def is_open(self) -> bool:
        return not (self.closed or self.left_alone)

    @property
    def is_done(self) -> bool:
        """Whether its issue needs no more visits."""
        all_said = self.posted_remarks == len(self.remarks) and self.posted_closed
        return self.left_alone or bool(self.closed and self.number and all_said)


def suite_key(environment: str, suite: str) -> str:
    return f"{environment} / {suite}"


def case_key(case: Case) -> str:
    return f"{suite_key(case.environment, case.suite)} / {case.test}"
