"""The runs of one search: each is journaled as it ends, and reused when the same is asked again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from wheelhound._core.errors import WheelhoundError
from wheelhound._core.model import Isolation
from wheelhound._core.run_results import RunResults
from wheelhound._core.text import digest
from wheelhound.builds.timeline import Point
from wheelhound.runners.files.inputs import Inputs, listing
from wheelhound.runners.files.run_times import RunTimes
from wheelhound.runners.runner import Runner
from wheelhound.runners.workspace import Workspace


@dataclass(frozen=True)
class Request:
    """A run that is wanted. One that `confirms` is always made anew, and alone."""

    point: Point
    tests: list[str] | None = None  # None: all
    isolation: Isolation = Isolation.CACHES
    confirms: bool = False


@dataclass(frozen=True)
class Answer:
    results: RunResults
    reused: bool = False  # an earlier command made it


class RunLog:
    """A stored run, or one made ahead, is handed out only when it is asked for, and only once.

    So a search sees the same runs in the same order, whatever the journal holds and however many jobs there are.
    """

    def __init__(self, workspace: Workspace, runner: Runner, question: object, fresh: bool = False) -> None:
        """Runs are shared with earlier commands that had the same `question`, unless it is asked `fresh`."""
        self._journal, self._check_time, self._runner = workspace.journal, workspace.check_time, runner
        self._key, suite = digest(runner.identity, question), runner.suite
        named, folders = suite.named_paths(), suite.input_folders()
        given, left = listing(named, folders, RunTimes(workspace.home).read().within(suite.cwd))
        place = digest(named, folders)
        earlier = self._journal.get("files", place) or {}
        self.inputs = Inputs(given, left, earlier)
        if self.inputs.marks != earlier:
            self._journal.put("files", place, self.inputs.marks, durable=False)
        self._round = self._journal.get("round", self._key) or 0
        self._waiting: dict[str, list[Answer]] = defaultdict(list)  # by ref
        if fresh:
            self.forget()
        for run in self._journal.runs(self._series):
            if not run.confirms:
                self._waiting[run.build.ref].append(Answer(RunResults(run), reused=True))

    @property
    def _series(self) -> str:
        return f"{self._key}-{self._round}"

    def forget(self) -> None:
        """Reuse none of the runs so far, now or later."""
        self._round += 1
        self._journal.put("round", self._key, self._round, durable=False)
        self._waiting.clear()

    def answer(self, request: Request, ahead: Sequence[Request] = (), jobs: int = 1) -> Answer:
        """Return a run for the request, or raise NoBuild.

        If one must be made, then up to `jobs` are made at once: the others are for the first requests of `ahead`
        that have no run waiting.
        """
        if request.confirms:
            # A time budget must not cut these short, or a tick with room for two runs would never finish.
            return self._make(request)
        if waiting := self._fitting(request):
            self._waiting[request.point.build.ref].remove(waiting[0])
            if not waiting[0].reused:
                return waiting[0]
            run = waiting[0].results.run
            run = run.but(build=run.build.but(title=request.point.build.title))  # it had another name then
            self._runner.reuse(run)
            return Answer(RunResults(run), reused=True)
        self._check_time()
        extra = self._lacking(ahead)[: jobs - 1]
        if not extra:
            return self._make(request)
        with ThreadPoolExecutor(1 + len(extra)) as pool:
            try:
                wanted = pool.submit(self._make, request)
                for each, answer in zip(extra, pool.map(self._make_ahead, extra), strict=True):
                    if answer:
                        self._waiting[each.point.build.ref].append(answer)
                wanted.exception()
            except BaseException:
                self._runner.cancel()
                raise
        return wanted.result()

    def _fitting(self, request: Request) -> list[Answer]:
        alike = [
            answer
            for answer in self._waiting[request.point.build.ref]
            if answer.results.run.isolation == request.isolation and answer.results.covers(request.tests)
        ]
        if not alike:
            return []
        key = digest(self._runner.key(request.point), self.inputs.digest())
        return [answer for answer in alike if answer.results.run.key == key]

    def _lacking(self, requests: Sequence[Request]) -> list[Request]:
        lacking, asked = [], Counter[str]()
        for request in requests:
            asked[request.point.build.ref] += 1
            with suppress(WheelhoundError):
                if len(self._fitting(request)) < asked[request.point.build.ref]:
                    lacking.append(request)
        return lacking

    def _make_ahead(self, request: Request) -> Answer | None:
        # If the run is needed after all, its error comes up again then.
        with suppress(WheelhoundError):
            return self._make(request)
        return None

    def _make(self, request: Request) -> Answer:
        runner, files = self._runner, self.inputs.digest()
        run = runner.run(request.point, request.tests, request.isolation)
        run = run.but(key=digest(run.key, files), confirms=request.confirms)
        if not run.is_all_faults:
            self._journal.append(self._series, runner.name, runner.suite.name, run)
        return Answer(RunResults(run))
