"""What `--explain` adds to a finding. Each part rests on runs, and none changes the finding."""

from typing import Literal

from wheelhound._core.model import Commit, Record
from wheelhound._core.notes import Note
from wheelhound._core.rulings import Ruling

Part = Literal["lines", "op", "reproducer", "newest"]
# Each has its sentence under [left_out] in the templates.
Reason = Literal[
    "out_of_time",
    "error",
    "dependency",
    "not_mended",
    "entangled",
    "not_paddle",
    "built_in",
    "not_alone",
    "no_calls",
    "too_many_calls",
    "not_when_traced",
    "no_call_differs",
    "not_the_cause",
    "a_number",
    "no_normal",
    "no_script",
    "short",
    "no_sandbox",
    "not_in_sandbox",
    "not_smaller",
    "is_a_fix",
    "has_a_fix",
    "not_later",
]


class LeftOut(Exception):
    """A part cannot be given."""

    def __init__(self, reason: Reason, **values: object) -> None:
        self.note = Note(code=reason, values={key: str(value) for key, value in values.items()})


class Lines(Record):
    """The part of a change that decides the tests. Its text is the finding's `patch`."""

    files: list[str] = []  # those in the patch
    binaries: list[str] = []  # compiled libraries and other files that are needed too, and have no lines
    generated: list[str] = []  # those in the patch that the repository does not have as the wheels do
    hunks: int = 0
    changed_lines: int = 0
    of_files: int  # so many differ in all
    is_fewest: bool = True  # False if the time ran out first
    leads: list[Commit] = []  # those of several suspects that changed these lines; none of them was run


class GuiltyCall(Record):
    """The call of Paddle at which two sides part, as a replay of it alone has shown."""

    api: str
    place: str  # the caller's file and line
    code: str  # that line's text
    how: Literal["values", "gradients", "fails", "fails_backward", "accepts"]  # on the failing side
    detail: str
    line: str | None = None  # for a list of op calls, which has shapes and no data
    script: str  # it fails on the failing side, and passes on the other
    ruling: Ruling | None = None
    is_cause: bool | None = None  # of the test's failure. None: that could not be tried, or there is none


class Reproducer(Record):
    script: str
    path: str  # it takes the place of this file
    command: str
    lines: int
    of_lines: int


class Newest(Record):
    """What the newest build does about a regression."""

    build: str
    shows: Literal["passes", "fails", "other"]
    is_mended_by_patch: bool | None = None  # None: it does not apply there, or was not tried
    fixed_in: str | None = None  # a release, or else a commit's build
    fixed_by: Commit | None = None
    pin: str | None = None  # the last release before the failure


class Explanation(Record):
    lines: Lines | None = None
    op: GuiltyCall | None = None
    reproducer: Reproducer | None = None
    newest: Newest | None = None
    left_out: dict[Part, Note] = {}
