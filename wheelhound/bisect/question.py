"""What a search is asked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import get_args

from wheelhound._core.explanations import Part
from wheelhound._core.model import Failure, Outcome
from wheelhound._core.symptoms import Symptom
from wheelhound.bisect.search.labels import Labeller
from wheelhound.runners.suites.outcomes import WALL_TIME
from wheelhound.runners.suites.suite import Suite

ALL_PARTS = frozenset[Part](get_args(Part))


@dataclass(frozen=True)
class Question:
    """What a search is for."""

    tests: list[str] | None = None  # None: all
    scan: bool = False
    verdicts_only: bool = False  # a change in printed output is no finding
    normal: Mapping[str, Failure] = field(default_factory=dict)  # by test, a failure that counts as a pass
    rough: bool = False  # the answer only guides another search
    follows_pins: bool = True  # where a dependency is the cause, go on to its release
    explains: frozenset[Part] = frozenset()
    sought: Mapping[str, Symptom] = field(default_factory=dict)  # by test, the one failure that counts
    references: Mapping[str, Outcome] = field(default_factory=dict)  # by test, the right values

    def labeller(self, test: str, suite: Suite, last: int) -> Labeller:
        """Return what labels a test's outcomes, on a timeline whose bad end is at `last`."""
        return Labeller(
            last,
            by_metric=bool(suite.metric) and test not in self.sought,
            is_wall_time=suite.metric == WALL_TIME,
            by_match=bool(suite.match),
            scan=self.scan,
            normal=self.normal.get(test),
            verdicts_only=self.verdicts_only,
            sought=self.sought.get(test),
            reference=self.references.get(test),
        )
