"""What `watch` remembers from one tick to the next. These are stored in the journal."""

from typing import Literal

from wheelhound._core.model import Build, Failure, Outcome, Record
from wheelhound._core.notes import Note
from wheelhound._core.results import Case, Finding, Result
from wheelhound._core.symptoms import Symptom, presence

# Why a red test has no issue. Each one's sentence is under [unfiled] in the templates.
Unfiled = Literal[
    "older",
    "flaky",
    "muted",
    "unmatched",
    "not_run",
    "fault",
    "error",
    "no_metric",
    "both_wrong",
    "rejected",
    "harmless",
]


class Known(Record):
    """A failure that needs no more explaining, and how large its error was then."""

    failure: Failure
    sizes: dict[str, float] = {}


class TestState(Record):
    """A test's history, as far as it is explained."""

    __test__ = False  # not one of pytest's

    status: Literal["pass", "fail"] = "pass"
    good: str | None = None  # the last build that passed
    failures: list[Known] = []  # those since then, the latest last
    at: str | None = None  # the last build that showed that one
    reference: Outcome | None = None  # a built-in suite's last good values
    pace: str | None = None  # the build that its metric is held against
    flaky: bool = False
    flake: Failure | None = None
    flaked: int = 0  # the tick in which it last did
    streak: int = 0  # failing ticks in a row
    since: int = 0  # the tick that first ran it
    unfiled: Unfiled | None = None


class SuiteState(Record):
    tests: dict[str, TestState] = {}
    pins: list[str] = []
    facts: dict[str, str] = {}
    files: dict[str, str] = {}
    head: str | None = None  # the build of its last tick


class Snapshot(Record):
    """One suite in one tick. Tests that are not listed passed."""

    build: Build
    others: dict[str, str] = {}
    errors: dict[str, tuple[float, float | None]] = {}
    messages: dict[str, str] = {}
    filings: dict[str, str] = {}  # by test, the id of the one that explains it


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
    kind: Literal["culprit", "range", "drift", "unexplained"]
    result: Result = Result()  # with the finding of the present cause, where there is one
    drifted: list[Case] = []  # the cases, where there is none
    differences: list[Note] = []
    causes: list[str] = []  # the commits blamed, later ones after a return
    failing: dict[str, str] = {}  # each case that still fails, and the last build on which it did
    symptoms: dict[str, list[Symptom]] = {}  # by case
    eclipsed: list[str] = []  # cases that ended in another failure, and may lie hidden behind it
    credited: dict[str, Note] = {}  # by test, what was said of its end
    wheels: dict[
        str, list[str]
    ] = {}  # by suite, the commits inside the range that had one when it was searched
    since: str | None = None  # when the present cause was found
    closed: bool = False
    wrong: bool = False  # it is withdrawn
    intended: bool = False  # and that, because the change was meant
    remarks: list[list[Note]] = []  # comments, oldest first

    attempted_at: str | None = None
    number: int | None = None
    url: str | None = None
    posted_text: str = ""  # a digest
    posted_remarks: int = 0
    people_of: str | None = None  # the commit whose author and reviewers the tracker was asked for
    posted_closed: bool = False
    changing_state: bool = False  # a request to close or reopen may have arrived
    left_alone: bool = False  # a person closed, moved or deleted it

    @property
    def cases(self) -> list[Case]:
        return self.drifted or [case for finding in self.result.findings for case in finding.cases]

    @property
    def finding(self) -> Finding | None:
        return self.result.findings[0] if self.result.findings else None

    def symptoms_of(self, key: str) -> list[Symptom]:
        """Return how a case fails. Release 0.1.0 kept only its outcome, and after a return not even that."""
        if key in self.symptoms or len(self.causes) > 1:
            return self.symptoms.get(key, [])
        return [
            Symptom(failure=c.after.failure) for c in self.cases if c.after.failure and case_key(c) == key
        ]

    def is_slowdown(self, key: str) -> bool:
        return any(symptom.failure.kind == "metric" for symptom in self.symptoms.get(key, ()))

    def explains(self, key: str, outcome: Outcome) -> bool:
        """Tell whether this outcome of a case is the failure that was filed."""
        return bool(presence(self.symptoms_of(key), outcome))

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
