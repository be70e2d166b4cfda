"""A build and a suite make a run; a run yields one outcome per test."""

import operator
import re
from enum import IntEnum, StrEnum
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

WHOLE_RUN = "*"  # the outcome of a suite that fails for a reason which is none of its tests'
SETUP = "(setup)"  # the outcome of a set-up that failed


class Record(BaseModel):
    """A value that can be stored and sent."""

    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="strings")

    def but(self, **changes: object) -> Self:
        """Return a copy with these fields changed."""
        return self.model_copy(update=changes)


class Commit(Record):
    """A commit as reports name it."""

    commit: str
    pr: int | None = None  # the one that merged it
    subject: str = ""
    author: str = ""  # of the original PR, where there is one
    email: str = ""
    url: str | None = None  # of the PR, else of the commit
    hint: int = 0  # how many of its changed paths are in the failure's traceback
    original_pr: int | None = None  # the one that a backport or a merged branch carries
    original_url: str | None = None

    @property
    def leading_pr(self) -> int | None:
        """The PR to send people to."""
        return self.original_pr or self.pr


Span = tuple[int, int, int, int]  # a range of a file's lines, and the range of another's that takes its place
Parts = dict[str, list[Span]]  # by path; with no span, the whole file or its absence


class Checkout(Record):
    """How to build from source: a repository, and maybe one submodule moved to another commit."""

    repo: str
    commit: str | None  # None: the working tree
    submodule: tuple[str, str] | None = None
    tools_of: str | None = None  # ISO time; the build's own requirements resolve as of then
    taken: tuple[str, Parts] | None = Field(default=None, exclude_if=operator.not_)  # from another commit


class Mix(Record):
    """A wheel with some parts of another in the place of its own."""

    base: "Build"
    donor: "Build"
    parts: Parts


class Build(Record):
    """One version of the package under test, and where its wheel comes from."""

    ref: str
    commit: str | None = None
    wheel: str | None = None  # a wheel, or a folder or page that lists it
    sha256: str | None = None
    released: str | None = None  # ISO time; dependencies resolve as of then
    checkout: Checkout | None = None
    over: "Build | None" = None  # nothing is built: the checkout's Python is laid over this build's wheel
    mix: Mix | None = Field(default=None, exclude_if=operator.not_)
    # For a mix or a set of dependencies, `ref` is a digest, and people are shown a title.
    title: str | None = Field(default=None, exclude_if=operator.not_)
    is_empty: bool = Field(default=False, exclude_if=operator.not_)  # there is no package under test

    @property
    def name(self) -> str:
        if self.title:
            return self.title
        return self.ref[:10] if re.fullmatch("[0-9a-f]{40,64}", self.ref) else self.ref

    @property
    def takes_a_build(self) -> bool:
        """Whether it is built from source, unless a server has its wheel."""
        return bool(self.checkout and not self.over)

    @property
    def is_from_source(self) -> bool:
        return self.takes_a_build and not self.wheel

    @property
    def is_mix(self) -> bool:
        """Whether it is code that nobody wrote."""
        return bool(self.mix or (self.checkout and self.checkout.taken))


class Failure(Record):
    """A failure's signature. `message` is for people; the other fields tell failures apart."""

    kind: Literal["exception", "tolerance", "signal", "hang", "exit", "output", "metric", "untestable"]
    name: str = ""
    message: str = ""
    error_class: str = ""
    operator: str = ""
    frames: list[str] = []  # the innermost functions of the package under test
    site: str = ""  # the line of the test itself
    paths: list[str] = []
    on_import: bool = False


Authority = Literal["numpy", "suite", "differences"]  # of a reference


class Values(Record):
    """An array that a built-in suite computed, to be compared with the good build's."""

    name: str
    shape: list[int]
    dtype: str
    sample: str  # base64 of little-endian float64
    atol: float
    rtol: float = 0.0
    layer: bool = False  # an inner result: it explains a difference, and never is one
    recipe: int = 0  # only values of one recipe have the same inputs and samples
    # Only in a reference's values:
    slack: str = Field(
        default="", exclude_if=operator.not_
    )  # as `sample`: the error that is no build's fault
    source: Authority | None = Field(default=None, exclude_if=operator.not_)


class Fault(StrEnum):
    """A way in which the machine, and not the build, ends a run."""

    OUT_OF_MEMORY = "out_of_memory"
    NO_GPU = "no_gpu"
    OLD_DRIVER = "old_driver"
    WRONG_ARCHITECTURE = "wrong_architecture"
    MISSING_LIBRARY = "missing_library"
    FULL_DISK = "full_disk"
    KILLED = "killed"


class Details(TypedDict, total=False):
    """What else is known of an outcome."""

    fault: Fault
    library: str  # the missing one
    synchronous: str  # the output of a rerun with synchronous CUDA launches
    call: str  # the smallest op call that fails alike
    script: str
    workaround: str
    first_layer: str
    rerun: str  # a shell line that runs only this test
    rejection: str  # why a reference calls the input invalid
    expected_to_fail: str  # pytest's xfail: it failed, and counts as a pass


class Outcome(Record):
    """What one test did in one run."""

    test: str
    status: Literal["pass", "fail", "untestable", "fault"]  # fault: the machine's, not the build's
    failure: Failure | None = None
    text: str = ""  # the end of the output
    seconds: float = 0.0
    printed: str | None = None  # standard output
    matched: bool | None = None
    metric: float | None = None
    values: list[Values] = []
    details: Details = {}
    holds_tests: bool = Field(default=False, exclude_if=operator.not_)  # a command's, which may start tests

    @property
    def summary(self) -> str:
        if self.failure:
            return self.failure.message
        if self.status == "pass":
            return "pass"
        return self.text.rsplit("\n", 1)[-1] or self.status

    @property
    def brief(self) -> "Outcome":
        """The outcome as results keep it."""
        return self.but(values=[], printed=None, holds_tests=False)


class Isolation(IntEnum):
    """Which of the files that earlier runs left behind a run must not rest on."""

    NONE = 0
    CACHES = 1  # those of other builds, unless they look like downloads
    ALL = 2


class Run(Record):
    """One suite, run once on one build."""

    build: Build
    outcomes: list[Outcome]
    asked: list[str] | None = None  # None: the whole suite
    version: str = ""
    key: str = ""  # a digest of all that the outcomes depend on; they are reused under no other
    pins: list[str] = []
    seconds: float = 0.0
    log: str = ""  # file name under the home's logs
    coverage: str = ""  # coverage.py's XML report, when asked for
    imported: bool = True  # whether the package under test was imported at all
    isolation: Isolation = Isolation.NONE
    confirms: bool = False  # made to confirm a change, and never reused
    hidden: list[str] = []  # leftovers that the suite reads, and that were kept from this run
    own_temp: bool = False  # leftovers in the temporary folder were kept from it
    borrowed: list[str] = []  # leftovers that it read all the same

    @property
    def is_all_faults(self) -> bool:
        """Whether the machine kept every test from a verdict."""
        return {outcome.status for outcome in self.outcomes} == {"fault"}
