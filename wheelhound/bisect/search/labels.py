"""Turn one test's outcomes into the search's labels: by failure, by printed output, or by a number."""

import difflib
import math
import re
import statistics
from collections import Counter
from dataclasses import dataclass, field, replace

from wheelhound._core.model import Failure, Outcome, Run
from wheelhound._core.signatures import ACCURACY_LINE, same
from wheelhound._core.symptoms import Symptom, skip_as_failure
from wheelhound._core.text import digest, shortened, tail
from wheelhound.bisect.search.decision import PASS, SKIP, Probe, Settled
from wheelhound.bisect.search.values import against

_SOUGHT = "sought"
_MOST_OUTPUTS = 5
_MOST_FRUITLESS = 5  # requests in a row, after which a build counts as untestable
_FAILURES_TO_BELIEVE, _IMPORT_FAILURES_TO_BELIEVE = 4, 2
_METRIC_SAMPLES = range(3, 13)
# Welch's t. The usual 2 would cry wolf, because it is looked at after every pair of runs.
_METRIC_T = 5.0
_LEAST_SLOWDOWN = 0.05
# Any other number in hex may be a result, such as a checksum.
ADDRESS = (
    r"(?i:(?:\bat|@|ptr|pointer)\W{0,3}0x[0-9a-f]{6,}| 0x[0-9a-f]{6,}(?=>)"
    r"|\b0x(?:0000)?(?:5[5-9a-f]|7[0-9a-f]|aaaa|ffff)[0-9a-f]{8,10}\b(?<=[0-9a-f]{12}))"  # a Linux process's memory
)
_HEX = re.compile(r"\b0x[0-9a-f]{6,}")
_ALWAYS_VARIES = re.compile(rf"{ADDRESS}|/(?:tmp|var/folders)/\S+|\b\d\d:\d\d:\d\d\.\d+ +\d+ ")
_TIMING = re.compile(r"\d ?(?:[mµun]?s|secs?|seconds?|it/s)\b|(?i:elapsed|took)")


@dataclass(frozen=True)
class Sighting:
    """One test's outcome in one run."""

    position: int
    run: Run
    outcome: Outcome
    label: str = SKIP
    reused: bool = False  # the run is an earlier command's


@dataclass
class Labeller:
    """For one test. It numbers the failures that it meets, and keeps to those numbers."""

    last: int  # the bad end's position
    by_metric: bool = False
    is_wall_time: bool = False
    by_match: bool = False
    scan: bool = False
    normal: Failure | None = None  # a failure that the good end has too, and that counts as a pass
    verdicts_only: bool = False
    sought: Symptom | None = None  # the one failure that counts; any outcome that is free of it is a pass
    reference: Outcome | None = None  # the right values, in place of the good end's
    _failures: list[Failure] = field(default_factory=list)

    def label(self, seen: list[Sighting]) -> list[Sighting] | Probe | Settled:
        """Label the sightings, or say what must be run before that is possible."""
        labelled = self._label(seen)
        fruitless: dict[int, list[bool]] = {}
        for s in labelled if isinstance(labelled, list) else seen:
            lacks = s.outcome.metric is None if self.by_metric else s.outcome.status != "pass"
            fruitless.setdefault(s.position, []).append(
                s.label == SKIP if isinstance(labelled, list) else lacks
            )
        # Otherwise the search would ask for ever about a build that once answered and does no more.
        given_up = {
            at for at, runs in fruitless.items() if runs[-_MOST_FRUITLESS:] == [True] * _MOST_FRUITLESS
        }
        if not given_up:
            return labelled
        last = {s.position: s for s in seen}
        return self._label([s for s in seen if s.position not in given_up or s is last[s.position]])

    def _label(self, seen: list[Sighting]) -> list[Sighting] | Probe | Settled:
        if self.by_metric:
            return self._by_metric(seen)
        reference = next((s.outcome for s in seen if s.position == 0 and s.outcome.status == "pass"), None)
        seen = [replace(s, outcome=against(s.outcome, self.reference or reference)) for s in seen]
        if self.sought:
            labelled = _without_interruptions([_by_symptom(s, self.sought) for s in seen])
            return _look_again(labelled, self.last) or labelled
        good = [s for s in seen if s.position == 0 and s.outcome.status == "pass"]
        telling = seen if self.scan else [s for s in seen if s.position in (0, self.last)]
        only_prints = (
            good and good[0].outcome.printed is not None and not any(s.outcome.failure for s in telling)
        )
        if only_prints and not self.verdicts_only and (by_output := self._by_output(seen, good)):
            return by_output
        at_bad = [s.outcome.failure for s in seen if s.position == self.last and s.outcome.failure]
        return [replace(s, label=self._by_failure(s.outcome, at_bad)) for s in seen]

    def _by_failure(self, outcome: Outcome, at_bad: list[Failure]) -> str:
        failure = outcome.failure
        if failure is None:
            return PASS if outcome.status == "pass" else SKIP
        if self.normal and same(failure, self.normal):
            return PASS
        if outcome.matched is not None:
            return "match" if outcome.matched else SKIP
        if failure.on_import and not any(same(failure, other) for other in at_bad):
            return SKIP
        for number, known in enumerate(self._failures):
            if same(failure, known):
                return f"failure {number}"
        self._failures.append(failure)
        return f"failure {len(self._failures) - 1}"

    def _by_output(
        self, seen: list[Sighting], good: list[Sighting]
    ) -> list[Sighting] | Probe | Settled | None:
        passing = [s for s in seen if s.outcome.printed is not None]
        lines = {id(s): _lines(s, good[0]) for s in passing}
        if self.by_match and not good[0].outcome.matched:
            prints = {id(s): "match" if s.outcome.matched else "" for s in passing}
        else:
            # The numbers on a line that varies between runs of the good build say nothing. Hex ones are addresses.
            if any(_HEX.search(line) for line in _varied([lines[id(s)] for s in good])):
                lines = {key: [_HEX.sub("…", line) for line in text] for key, text in lines.items()}
            noisy = {_shape(line) for line in _varied([lines[id(s)] for s in good])}
            prints = {
                key: digest([_shape(x) if _shape(x) in noisy else x for x in text])
                for key, text in lines.items()
            }
        normal = prints[id(good[0])]
        changed = [s for s in passing if prints[id(s)] != normal]
        if not any(self.scan or s.position == self.last for s in changed):
            return None
        if len(good) < 3:
            return Probe(0)
        if any(s.position == 0 for s in changed):
            return None
        kinds = {prints[id(s)] for s in changed}
        # Garbage that differs from run to run is one kind of wrong.
        garbage = len({(s.position, prints[id(s)]) for s in changed}) > len({s.position for s in changed})
        if len(kinds) >= _MOST_OUTPUTS and not garbage:
            repeated = any(a is not b and a.position == b.position for a in changed for b in changed)
            return Settled("restless") if repeated else Probe(changed[0].position)

        def labelled(s: Sighting) -> Sighting:
            if id(s) not in prints or prints[id(s)] == normal:
                return replace(s, label=PASS if id(s) in prints else SKIP)
            outcome = _output_failure(s.outcome, lines[id(good[0])], lines[id(s)])
            return replace(s, outcome=outcome, label="output" if garbage else f"output {prints[id(s)]}")

        return [labelled(s) for s in seen]

    def _by_metric(self, seen: list[Sighting]) -> list[Sighting] | Probe | Settled:
        ends = [[s.outcome.metric for s in seen if s.position == end] for end in (0, self.last)]
        good, bad = ([number for number in end if number is not None] for end in ends)
        if any(end and not numbers for end, numbers in zip(ends, (good, bad), strict=True)):
            return Settled("untestable")
        for count in _METRIC_SAMPLES:
            if min(len(good), len(bad)) < count:
                return Probe(0 if len(good) <= len(bad) else self.last)
            # From the first samples only, so that the line never moves under the search.
            low, high = statistics.median(good[:count]), statistics.median(bad[:count])
            spread = math.sqrt((statistics.variance(good[:count]) + statistics.variance(bad[:count])) / count)
            least = _LEAST_SLOWDOWN * min(low, high) if self.is_wall_time else 0
            if abs(high - low) > max(_METRIC_T * spread, least):
                return [_beyond(s, low, high) for s in seen]
            if spread == 0:
                break
        return Settled("passes")


def _by_symptom(s: Sighting, sought: Symptom) -> Sighting:
    outcome = skip_as_failure(s.outcome)
    if sought.shows_in(outcome):
        return replace(s, outcome=outcome, label=_SOUGHT)
    return replace(s, label=PASS if sought.is_absent_from(outcome) else SKIP)


def _without_interruptions(seen: list[Sighting]) -> list[Sighting]:
    """Where a build mostly shows the sought failure, another one now and then is no sign of its absence."""
    lead = Counter[int]()
    for s in seen:
        if s.label == _SOUGHT or (s.label == PASS and s.outcome.failure):
            lead[s.position] += 1 if s.label == _SOUGHT else -1
    return [
        replace(s, label=SKIP) if s.label == PASS and s.outcome.failure and lead[s.position] > 0 else s
        for s in seen
    ]


def _look_again(seen: list[Sighting], last: int) -> Probe | None:
    """Ask again where another failure, which may be a flake, hid the sought one or took its place at the bad end."""
    at_bad_end = [s for s in seen if s.position == last]
    if 0 < len(at_bad_end) < 2 * _FAILURES_TO_BELIEVE and all(
        s.outcome.failure and s.label != _SOUGHT for s in at_bad_end
    ):
        return Probe(last)
    judged = {s.position for s in seen if s.label != SKIP}
    for s in seen:
        hider = s.outcome.failure
        if s.position >= 0 and s.position not in judged and hider:
            runs = sum(other.position == s.position for other in seen)
            enough = _IMPORT_FAILURES_TO_BELIEVE if hider.on_import else _FAILURES_TO_BELIEVE
            if runs < (2 * enough if s.position == 0 else enough):  # without its ends there is no search
                return Probe(s.position)
    return None


def _beyond(s: Sighting, good: float, bad: float) -> Sighting:
    number = s.outcome.metric
    if number is None:
        return s
    if abs(number - good) <= abs(number - bad):
        return replace(s, outcome=s.outcome.but(status="pass", failure=None), label=PASS)
    failure = Failure(kind="metric", message=f"{number:.6g}, against {good:.6g} on the good build")
    return replace(s, outcome=s.outcome.but(status="fail", failure=failure), label="metric")


def _varied(outputs: list[list[str]]) -> set[str]:
    return {line for lines in outputs for line in set(lines) ^ set(outputs[0])}


def _shape(line: str) -> str:
    return re.sub(r"[-+]?\d[\d.,]*(?:e[-+]?\d+)?\s*", "#", line)


def printed_lines(text: str, *own: str | None) -> list[str]:
    """Return what a run printed, less its `own` version and commit, addresses, timings and accuracy figures."""
    for name in filter(None, own):
        text = re.sub(rf"(?<![\w.]){re.escape(name)}(?!\.?\w)", "<build>", text)
    lines = _ALWAYS_VARIES.sub("…", text).splitlines()
    return [_shape(line) if _TIMING.search(line) or ACCURACY_LINE.search(line) else line for line in lines]


def _lines(s: Sighting, reference: Sighting) -> list[str]:
    # A result may look like a version by chance: "1.0" on 1.0 and on 1.1 is no change.
    run = (reference if s.outcome.printed == reference.outcome.printed else s).run
    return printed_lines(s.outcome.printed or "", run.version, run.build.commit)


def _output_failure(outcome: Outcome, normal: list[str], printed: list[str]) -> Outcome:
    changes = list(difflib.unified_diff(normal, printed, n=0, lineterm=""))[2:]
    now, was = (next((line[1:] for line in changes if line[0] == sign), "nothing") for sign in "+-")
    failure = Failure(
        kind="output", message=f"prints {shortened(now, 200)} in place of {shortened(was, 200)}"
    )
    return outcome.but(status="fail", failure=failure, text=tail(outcome.printed or ""))
