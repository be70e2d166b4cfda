"""Run a report's reproducer on releases, and decide what kind of bug it is."""

import re
from typing import Literal

from packaging.version import Version

from wheelhound import projects
from wheelhound._core import notes
from wheelhound._core.errors import NoBuild, UsageError
from wheelhound._core.model import Build, Failure, Outcome
from wheelhound._core.results import Finding, Triage, VersionRow
from wheelhound._core.signatures import reads_alike, same
from wheelhound.bisect.orchestrator import bisect_suite
from wheelhound.bisect.question import Question
from wheelhound.bisect.search.labels import printed_lines
from wheelhound.builds.timeline import Point
from wheelhound.runners import machine
from wheelhound.runners.runner import Runner
from wheelhound.runners.workspace import Workspace
from wheelhound.workflows.triage.reading import Report

Shows = Literal["bug", "fine", "other"]
_INCOMPLETE = ("NameError", "ModuleNotFoundError", "FileNotFoundError", "SyntaxError", "URLError", "EOFError")
_TRIES = 3  # for a failure that does not show every time
_NEAREST_OLDER = 4


def _pattern(snippet: str) -> str:
    """Matches the text however it is spaced, but not inside a longer word or number."""
    return r"(?<![\w.])" + r"\s*".join(map(re.escape, re.findall(r"[\w.]+|\S", snippet))) + r"(?![\w.]*\w)"


class Investigation:
    """Used once. `result` is what reading the report gave."""

    def __init__(self, workspace: Workspace, runner: Runner, report: Report, result: Triage) -> None:
        self._workspace, self._runner, self._catalogue = (
            workspace,
            runner,
            workspace.catalogue(runner.environment),
        )
        self._report, self._result = report, result.model_copy(deep=True)
        self._seen: dict[str, Outcome] = {}
        self._failure: Failure | None = None
        self._actual: str | None = None
        self._expected: str | None = None
        self._bad_lines: list[str] | None = None  # None when they vary from run to run

    def _run(self, build: Build, again: bool = False, runner: Runner | None = None) -> Outcome:
        if again or runner or build.ref not in self._seen:
            self._workspace.check_time()
            try:
                outcome = (runner or self._runner).run(Point.of(build)).outcomes[0]
            except NoBuild as error:
                outcome = Outcome(test="", status="untestable", text=str(error))
            if runner:
                return outcome
            self._seen[build.ref] = outcome
        return self._seen[build.ref]

    def _lines(self, build: Build) -> list[str]:
        return printed_lines(self._run(build).printed or "", build.ref)

    def _is_reported(self, failure: Failure) -> bool:
        name, message = self._report.error or ("", "")
        if name in ("crash", "hang"):
            return failure.kind == ("signal" if name == "crash" else "hang")
        if name:
            return failure.name == name and reads_alike(failure.message, f"{name}: {message}")
        return failure.name not in _INCOMPLETE and not failure.on_import and failure.kind != "hang"

    def _reproduces(self, bad: Build) -> bool:
        """Learn what the bug looks like here."""
        report = self._report
        for attempt in range(_TRIES):
            outcome = self._run(bad, again=attempt > 0)
            if outcome.failure and self._is_reported(outcome.failure):
                self._failure = outcome.failure
                return True
            if outcome.status != "pass":
                return False
            if not report.error:
                break
        else:
            return False

        def shown(snippets: list[str], present: bool) -> str | None:
            patterns = (_pattern(snippet) for snippet in snippets if 0 < len(snippet.strip()) < 2000)
            return next((p for p in patterns if bool(re.search(p, outcome.printed or "")) == present), None)

        self._actual, self._expected = shown(report.actual, True), shown(report.expected, False)
        if report.expected and not (self._expected or self._actual):
            return False
        first = self._lines(bad)
        self._run(bad, again=True)
        self._bad_lines = first if first == self._lines(bad) else None
        return True

    def _shows(self, build: Build) -> Shows:
        outcome = self._run(build)
        if self._failure:
            if outcome.failure and same(outcome.failure, self._failure):
                return "bug"
            return "fine" if outcome.status == "pass" else "other"
        if outcome.status != "pass":
            return "other"
        if self._expected:
            return "fine" if re.search(self._expected, outcome.printed or "") else "bug"
        if self._actual:
            return "bug" if re.search(self._actual, outcome.printed or "") else "fine"
        lines = self._lines(build)
        if self._bad_lines is not None:
            return "bug" if lines == self._bad_lines else "fine"
        self._run(build, again=True)  # the bug prints garbage, so a build that is steady is fine
        return "fine" if lines == self._lines(build) else "bug"

    def _row(self, build: Build, role: str, shows: Shows, outcome: Outcome | None = None) -> Shows:
        outcome = outcome or self._run(build)
        kept = outcome.brief.but(text=outcome.printed or "") if outcome.status == "pass" else outcome.brief
        self._result.versions.append(VersionRow(version=build.ref, role=role, shows=shows, outcome=kept))
        return shows

    def _release(self, claimed: str) -> Build | None:
        """`2.3` may mean 2.3.1, when 2.3.0 cannot be had."""
        try:
            return self._catalogue.releases.build(claimed)
        except UsageError:
            self._result.notes.append(notes.no_release(version=claimed))
            return next(
                (b for b in self._catalogue.releases.listed() if b.ref.startswith(f"{claimed}.")), None
            )

    def decide(self) -> Triage:
        """Return the result with its verdict, its table of versions and its findings."""
        self._decide()
        return self._result

    def _decide(self) -> None:
        report, result = self._report, self._result
        releases = self._catalogue.releases.listed()
        newest = releases[-1]
        reported = self._release(report.bad or "")
        bad, role = (reported, "reported") if reported else (newest, "newest")
        if not self._reproduces(bad):
            self._unreproduced(bad, role, newest)
            return
        good = self._release(report.good) if report.good else None
        older = [build for build in releases if Version(build.ref) < Version(bad.ref)]
        self._check_expectation([*filter(None, [good]), newest, *older[-_NEAREST_OLDER:]])
        # With no error and no quoted output to go by, only the claimed good version can show that this is the bug.
        anchored = self._failure or self._actual or self._expected or (report.expected and not report.actual)
        if not anchored and (self._shows(good) != "fine" if good else report.actual):
            self._unreproduced(bad, role, newest)
            return
        self._row(bad, role, "bug")
        if self._only_on_gpu(bad):
            result.verdict = "device_specific"
        if good and good != bad and self._row(good, "claimed_good", self._shows(good)) != "fine":
            result.notes.append(notes.claim_wrong(version=good.ref))
            older, good = [b for b in older if Version(b.ref) < Version(good.ref)], None
        mended = good if good and Version(good.ref) > Version(bad.ref) else None
        has_newer = Version(newest.ref) > Version(bad.ref)
        if has_newer and self._row(newest, "newest", self._shows(newest)) == "fine":
            mended = mended or newest
        if good in (None, mended, bad):
            good = self._step_back(older)
        if anchored or good or mended:
            self._conclude(good, bad, mended)
        else:  # every release prints the same, and nothing says that it is wrong
            result.verdict = "not_reproduced"

    def _check_expectation(self, witnesses: list[Build]) -> None:
        """The expected text may be worded otherwise than any release prints it. Then go by something else."""
        has_alternative = self._actual or self._bad_lines is not None
        if (
            self._expected
            and has_alternative
            and not any(self._shows(build) == "fine" for build in witnesses)
        ):
            self._expected = None

    def _conclude(self, good: Build | None, bad: Build, mended: Build | None) -> None:
        result = self._result
        # Only a bisection shows that an end's pass was not a flake's luck.
        broke = self._bisect(good, bad, fix=False) if good else []
        fixed = self._bisect(mended, bad, fix=True) if mended else []
        result.findings = broke + fixed
        if result.verdict != "device_specific":
            result.verdict = "fixed" if fixed else "regression" if broke else "always_failed"
        if (good and not broke) or (mended and not fixed):
            result.notes.append(notes.FLAKY)

    def _unreproduced(self, bad: Build, role: str, newest: Build) -> None:
        result, outcome = self._result, self._run(bad)
        self._row(bad, role, "fine" if outcome.status == "pass" else "other")
        result.verdict = "not_reproduced"
        if outcome.failure and outcome.failure.name in _INCOMPLETE:
            result.verdict, result.missing = "needs_info", ["files"]
            result.notes.append(notes.incomplete_code(error=outcome.summary))
        elif outcome.status == "fault":
            result.notes.append(notes.cannot_run(reason=outcome.summary))
        elif outcome.failure:
            result.notes.append(notes.OTHER_FAILURE)
        if result.verdict == "not_reproduced" and newest != bad:
            latest = self._run(newest)
            is_bug = latest.failure and self._is_reported(latest.failure)
            self._row(newest, "newest", "bug" if is_bug else "fine" if latest.status == "pass" else "other")

    def _only_on_gpu(self, bad: Build) -> bool:
        runner, source = self._runner, self._runner.environment
        if not machine.gpus() or projects.cpu_variant(source.package or "") == source.package:
            return False
        hidden = source.but(env=source.env | {"CUDA_VISIBLE_DEVICES": ""})
        on_gpu = self._seen[bad.ref]
        self._seen[bad.ref] = self._run(
            bad, runner=self._workspace.runner("cpu", hidden, runner.suite, runner.sandbox)
        )
        shows = self._row(bad, "on_cpu", self._shows(bad))
        self._seen[bad.ref] = on_gpu
        return shows == "fine"

    def _step_back(self, older: list[Build]) -> Build | None:
        strides = [2**power for power in range(len(older).bit_length())]
        last_run = None
        for build in {older[-back].ref: older[-back] for back in [*strides, len(older)] if older}.values():
            shows = self._shows(build)
            last_run = (build, shows) if shows != "other" else last_run
            if shows == "fine":
                break
        if last_run:
            self._row(last_run[0], "older", last_run[1])
        if older and not (last_run and (last_run[1] == "fine" or last_run[0] == older[0])):
            self._row(older[0], "older", "other")
            self._result.notes.append(notes.OLDER_UNTESTABLE)
        return last_run[0] if last_run and last_run[1] == "fine" else None

    def _bisect(self, good: Build, bad: Build, fix: bool) -> list[Finding]:
        match = None
        if not self._failure:
            match = rf"\A(?![\s\S]*{self._expected})" if self._expected else self._actual
        runner = self._runner.of(self._runner.suite.but(match=match))
        found = bisect_suite(self._workspace, runner, self._catalogue, (good.ref, bad.ref), Question())
        self._result.settings = found.settings
        self._result.incomplete = found.incomplete or self._result.incomplete
        # Other failures and other output may lie between. The fix ends the bug; the regression starts it.
        wanted = [finding for finding in found.findings if (finding.kind == "fix") == fix]
        return wanted[-1:]
