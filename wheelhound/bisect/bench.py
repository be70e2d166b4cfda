"""The runs of one search: replayed from the journal, and appended to it as they end."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from wheelhound._core import process
from wheelhound._core.errors import NoBuild
from wheelhound._core.model import WHOLE_RUN, Build, Outcome, Run
from wheelhound._core.text import digest
from wheelhound.runners.inputs import Inputs
from wheelhound.runners.lab import LocalLab
from wheelhound.runners.runner import Runner

ABSENT = "the test does not exist on this build"


class Sheet:
    """A run, with its outcomes looked up by test."""

    def __init__(self, run: Run, replayed: bool = False) -> None:
        self.run, self.replayed = run, replayed
        self._outcomes = {outcome.test: outcome for outcome in run.outcomes}
        self._asked = None if run.asked is None or WHOLE_RUN in run.asked else set(run.asked)

    @property
    def whole(self) -> bool:
        return self._asked is None

    def outcome(self, test: str) -> Outcome | None:
        """A test that never started shares the fate of its file, or of the whole run."""
        if self._asked is not None and test not in self._asked:
            return None
        for name in (test, test.partition("::")[0], WHOLE_RUN):
            if found := self._outcomes.get(name):
                return found if name == test else found.model_copy(update={"test": test})
        if test == WHOLE_RUN:
            return Outcome(test=test, status="pass")
        return Outcome(test=test, status="untestable", text=ABSENT)


def tests_in(runs: list[Run]) -> list[str]:
    names = dict.fromkeys(outcome.test for run in runs for outcome in run.outcomes)
    files = {name.partition("::")[0] for name in names if "::" in name}
    died_last = any(len(run.outcomes) > 1 and run.outcomes[-1].test == WHOLE_RUN for run in runs)
    return [
        name for name in names if name not in files and (name != WHOLE_RUN or died_last or len(names) == 1)
    ]


class Bench:
    def __init__(self, runner: Runner, question: object, builds: list[Build], fresh: bool = False) -> None:
        """Asking the same `question` again, with the same files, goes on where it stopped."""
        self.runner, self._journal = runner, runner.workspace.journal
        self.gaps: dict[str, str] = {}
        self._key, self._inputs = digest(runner.identity(), question), Inputs(runner.plan)
        earlier = self._journal.get("inputs", self._key) or {"round": 0, "files": None}
        killed = bool(self._journal.get("inputs", f"{self._key} running"))
        same = not fresh and earlier["files"] is not None and self._inputs.continues(earlier["files"], killed)
        self._round = earlier["round"] + (not same)
        self._series = f"{self._key}-{self._round}"
        self._remember_inputs()
        self._journal.forget("inputs", f"{self._key} running")
        by_ref = {build.ref: build for build in builds}
        self.sheets = [
            Sheet(run, replayed=True)
            for run in self._journal.runs(self._series)
            if run.build.ref in by_ref and self._still_holds(run, by_ref[run.build.ref])
        ]
        for sheet in self.sheets:
            runner.selection.remember(sheet.run)
        runner.workspace.reused_runs += len(self.sheets)
        runner.workspace.tested.update((runner.name, sheet.run.build.ref) for sheet in self.sheets)

    def _remember_inputs(self) -> None:
        self._journal.put("inputs", self._key, {"round": self._round, "files": self._inputs.contents})

    def forget(self) -> None:
        """The next search starts afresh."""
        self._journal.put("inputs", self._key, {"round": self._round, "files": None})

    def _still_holds(self, run: Run, build: Build) -> bool:
        if not self.is_cached(build):
            return True
        with suppress(NoBuild):
            return (self.runner.lab.wheel(build).content, self.runner.pins(build)) == (run.content, run.pins)
        return False

    def is_cached(self, build: Build) -> bool:
        return isinstance(self.runner.lab, LocalLab) and self.runner.lab.has(build)

    def _run(self, build: Build, tests: list[str] | None) -> None:
        runner = self.runner
        try:
            run = runner.run(build, tests)
        except NoBuild as error:
            self.gaps[build.ref] = str(error)
            runner.workspace.progress.say(f"{build.name}: stepped over, {str(error).splitlines()[0]}")
            return
        self.sheets.append(Sheet(run))
        if not run.outcomes or any(outcome.status != "fault" for outcome in run.outcomes):
            self._journal.append(self._series, runner.name, runner.plan.name, run)

    def run(self, jobs: list[tuple[Build, list[str] | None]], width: int = 1) -> None:
        self._journal.put("inputs", f"{self._key} running", True)
        try:
            if width == 1 or len(jobs) == 1:
                for job in jobs:
                    self._run(*job)
            else:
                self._run_together(jobs, width)
        finally:
            if self._inputs.notice_outputs():
                self._remember_inputs()
            self._journal.forget("inputs", f"{self._key} running")

    def _run_together(self, jobs: list[tuple[Build, list[str] | None]], width: int) -> None:
        try:
            with ThreadPoolExecutor(width) as pool:
                try:
                    list(pool.map(lambda job: self._run(*job), jobs))
                except KeyboardInterrupt:
                    process.interrupted.set()
                    raise
        finally:
            process.interrupted.clear()

    def whole_run(self, build: Build) -> Sheet | None:
        """A run of the whole suite on this build, made now unless there is one."""

        def known() -> Sheet | None:
            return next((s for s in self.sheets if s.run.build.ref == build.ref and s.whole), None)

        if not known() and build.ref not in self.gaps:
            self.run([(build, None)])
        return known()
