"""A build and a suite make a run; a run yields one outcome per test."""

import re
from typing import Literal

from pydantic import BaseModel, ConfigDict

WHOLE_RUN = "*"  # the outcome of a suite that died before any of its tests


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="strings")


class Commit(Record):
    commit: str
    pr: int | None = None
    subject: str = ""
    author: str = ""
    email: str = ""
    url: str | None = None  # of the PR, else of the commit
    hint: int = 0  # how many of its changed paths are in the failure's traceback


class Checkout(Record):
    """How to build from source: a repository, and maybe one submodule moved to another commit."""

    repo: str
    commit: str | None  # None: the working tree
    submodule: tuple[str, str] | None = None


class Build(Record):
    ref: str
    commit: str | None = None
    wheel: str | None = None  # a wheel, or a folder or page that lists it
    sha256: str | None = None
    released: str | None = None  # ISO time; dependencies resolve as of then
    checkout: Checkout | None = None

    @property
    def name(self) -> str:
        return self.ref[:10] if re.fullmatch("[0-9a-f]{40,64}", self.ref) else self.ref


class Failure(Record):
    """A failure's signature. `message` is for people; the other fields tell failures apart."""

    kind: Literal["exception", "tolerance", "signal", "hang", "exit", "output", "metric"]
    name: str = ""
    message: str = ""
    error_class: str = ""
    operator: str = ""
    frames: list[str] = []  # the innermost functions of the package under test
    site: str = ""  # the line of the test itself
    paths: list[str] = []
    on_import: bool = False


class Values(Record):
    """An array that a built-in suite computed, to be compared with the good build's."""

    name: str
    shape: list[int]
    dtype: str
    sample: str  # base64 of little-endian float64
    atol: float
    rtol: float = 0.0
    layer: bool = False  # an inner result: it explains a difference, and never is one


class Outcome(Record):
    test: str
    status: Literal["pass", "fail", "untestable", "fault"]  # fault: the machine's, not the build's
    failure: Failure | None = None
    text: str = ""  # the end of the output
    seconds: float = 0.0
    printed: str | None = None  # standard output
    matched: bool | None = None
    metric: float | None = None
    values: list[Values] = []
    details: dict[str, str] = {}  # script, workaround, first_layer, synchronous, command

    @property
    def summary(self) -> str:
        if self.failure:
            return self.failure.message
        if self.status == "pass":
            return "pass"
        return self.text.rsplit("\n", 1)[-1] or self.status


class Run(Record):
    build: Build
    outcomes: list[Outcome]
    asked: list[str] | None = None  # None: the whole suite
    version: str = ""
    content: str = ""  # a digest of the wheel's files
    pins: list[str] = []
    seconds: float = 0.0
    log: str = ""  # file name under the home's logs
    coverage: str = ""  # coverage.py's XML report, when asked for
    imported: bool = True  # whether the package under test was imported at all
