"""What the referee says of a built-in test that differs between an older build, the base, and a newer, the head."""

from typing import Literal

from wheelhound._core.model import Authority, Record

Referee = Literal["head_wrong", "base_wrong", "both_wrong", "undecided"]
# worse: both are wrong, and the head far more so. rejected: one build refuses an input, as the reference does.
Verdict = Literal[
    "head_wrong", "worse", "undecided", "both_wrong", "base_wrong", "rejected", "rounding", "dtype"
]
_REFEREES: dict[Verdict, Referee] = {
    "head_wrong": "head_wrong",
    "worse": "both_wrong",
    "undecided": "undecided",
    "both_wrong": "both_wrong",
    "base_wrong": "base_wrong",
}


class Ruling(Record):
    """`base`, `head` and `reference` are the three values at the `place` that shows the verdict best."""

    verdict: Verdict
    source: Authority | None = None
    place: str = ""
    base: str = ""
    head: str = ""
    reference: str = ""
    remark: str = ""  # why the reference rejects the input, or could not be asked

    @property
    def referee(self) -> Referee | None:
        return _REFEREES.get(self.verdict)

    @property
    def may_be_regression(self) -> bool:
        return self.verdict in ("head_wrong", "worse", "undecided")

    @property
    def is_unproven(self) -> bool:
        """Whether a change is reported although nothing shows that it broke what was right."""
        return self.verdict in ("worse", "undecided")
