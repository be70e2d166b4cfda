"""One tick. A tick that is killed or runs out of time is continued by the next."""

from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from wheelhound import trackers
from wheelhound._core.config import Config
from wheelhound._core.errors import MachineError, OutOfTime, UsageError, WheelhoundError
from wheelhound._core.journal import now
from wheelhound._core.results import Event, Tick
from wheelhound._core.text import digest, plain
from wheelhound._core.watching import SuiteState, TickLog, suite_key
from wheelhound.reports import dashboard
from wheelhound.reports.output import Output
from wheelhound.reports.words import Words
from wheelhound.runners.suites.choose import BUILT_IN
from wheelhound.runners.suites.suite import Suite
from wheelhound.runners.workspace import Workspace
from wheelhound.trackers.base import Tracker, comment_once
from wheelhound.workflows.bisect import merge_findings
from wheelhound.workflows.triage import job as triage
from wheelhound.workflows.watch.filings import Filings
from wheelhound.workflows.watch.moving import follow_tracker, identity
from wheelhound.workflows.watch.posting import Poster
from wheelhound.workflows.watch.probe import past_corrupt_wheels
from wheelhound.workflows.watch.suite import Seen, SuiteWatch


def open_filings(workspace: Workspace) -> tuple[Filings, Poster]:
    tracker = trackers.connect(workspace.config.tracker)
    follow_tracker(workspace.journal, tracker)
    filings = Filings(workspace.journal, tracker.name)
    return filings, Poster(filings, tracker, Words(workspace.config.lang))


def lock_name(config: Config) -> str:
    return f"watch-{digest(trackers.connect(config.tracker).name)}"


def tick(workspace: Workspace, suites: list[Suite], environments: list[str]) -> Tick:
    """Test the newest build in these environments, and bring the issues and the dashboard up to date."""
    lock = workspace.home.lock(lock_name(workspace.config))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return Tick(skipped=True)
    try:
        return _Tick(workspace, suites).run(environments)
    finally:
        lock.release()


class _Tick:
    def __init__(self, workspace: Workspace, suites: list[Suite]) -> None:
        self._workspace, self._config, self._journal = workspace, workspace.config, workspace.journal
        self._suites, self._id = suites, identity(workspace)
        (self._filings, self._poster), self._result = open_filings(workspace), Tick(dry_run=workspace.dry_run)
        self._errors: list[WheelhoundError] = []
        last = next(iter(self._ticks(1)), None)
        self._log = (
            last if last and not last.finished else TickLog(number=last.number + 1 if last else 0, at=now())
        )

    @property
    def _all_suites(self) -> list[str]:
        """The suites that this tick or another may run. The built-in ones need no configuration."""
        return list(dict.fromkeys([*self._config.suites, *BUILT_IN]))

    def _ticks(self, count: int) -> list[TickLog]:
        return list(self._journal.records(f"tick {self._id}", TickLog, count).values())

    def _save_log(self) -> None:
        self._journal.put(f"tick {self._id}", str(self._log.number), self._log)

    def _failed(self, place: str, error: WheelhoundError) -> None:
        self._log.errors[place] = str(error)
        self._errors.append(error)

    def run(self, environments: list[str]) -> Tick:
        workspace, result, log = self._workspace, self._result, self._log
        log.errors = {}
        try:
            for environment in environments:
                self._watch(environment)
            log.finished = True
            keys = [
                suite_key(name, suite) for name in self._config.environments for suite in self._all_suites
            ]
            self._filings.close_unwatched(keys)
            self._triage()
        except OutOfTime as error:
            self._failed("budget", error)
        self._save_log()
        self._post()
        self._save_log()
        if not log.errors:
            self._journal.put("success", self._id, now())
        if not result.dry_run:
            self._write_dashboard()
        result.findings = merge_findings(result.findings)
        result.incomplete = "\n".join(f"{place}: {error}" for place, error in log.errors.items()) or None
        result.exit_code = min((error.exit_code for error in self._errors), default=0)
        result.stats = workspace.stats()
        if result.findings and not result.dry_run:
            result.id = self._journal.save("watch", result)
        return result

    def _watch(self, environment: str) -> None:
        """A fault in one environment or suite does not hold up the others."""
        log, settings = self._log, self._config.environments[environment]
        try:
            catalogue = self._workspace.catalogue(settings)
            head = None
            with suppress(UsageError):  # the commit of an unfinished tick may have been pushed away
                head = catalogue.build(log.heads[environment]) if environment in log.heads else None
            head = head or past_corrupt_wheels(lambda: catalogue.build(None))
        except WheelhoundError as error:
            self._failed(environment, error)
            return
        log.heads[environment] = head.ref
        self._save_log()
        muted = self._journal.keys(f"mute {self._id}")
        for suite in self._suites:
            key = suite_key(environment, suite.name)
            if key in log.suites:
                continue
            stored = self._journal.record(f"suite {self._id}", key, SuiteState)
            try:
                runner = self._workspace.runner(environment, settings, suite)
                watch = SuiteWatch(
                    self._workspace, runner, catalogue, head, (self._id, log.number), self._filings
                )
                seen = watch.run(stored or SuiteState(), muted, lambda: self._ticks(dashboard.SHOWN_TICKS))
            except OutOfTime:
                raise
            except WheelhoundError as error:
                self._failed(key, error)
                continue
            self._take_in(key, seen)
            if stored is None:
                self._result.events.append(Event(action="baseline", title=f"{key}, {head.name}"))

    def _take_in(self, key: str, seen: Seen) -> None:
        """Store what was seen of a suite, all or nothing. Raise OutOfTime if that cut it short."""
        log, result = self._log, self._result
        result.notes += [note for note in seen.notes if note not in result.notes]
        for finding, found_in in seen.findings:
            result.findings.append(finding)
            result.settings += [s for s in found_in.settings if s not in result.settings]
            result.branch = found_in.branch
        if seen.snapshot:
            log.suites[key] = seen.snapshot
        self._filings.commit(
            (f"suite {self._id}", key, seen.state), (f"tick {self._id}", str(log.number), log)
        )
        for error in seen.errors:
            if isinstance(error, OutOfTime):
                raise error
            self._failed(key, error)

    def _triage(self) -> None:
        """Answer each labelled issue once. The reply is stored first, so a lost post is only posted again."""
        if not (label := self._config.watch.triage_label):
            return
        tracker = trackers.connect(self._config.tracker)
        kind, place = f"triaged {digest(tracker.name)}", "triage"
        try:
            for issue in tracker.issues(label=label):
                record, place = self._journal.get(kind, str(issue.number)) or {}, f"triage of {issue.url}"
                if record.get("posted"):
                    continue
                if self._result.dry_run:
                    self._result.events.append(Event(action="triaged", title=issue.title, url=issue.url))
                    continue
                if not record:
                    record = {"reply": self._reply(tracker, issue.number, place)}
                    self._journal.put(kind, str(issue.number), record)
                if record["reply"]:
                    comment_once(tracker, issue.number, "triage", record["reply"])
                    self._result.events.append(
                        Event(action="triaged", title=plain(issue.title), url=issue.url)
                    )
                self._journal.put(kind, str(issue.number), {"posted": True})
        except WheelhoundError as error:
            self._failed(place, error)

    def _reply(self, tracker: Tracker, number: int, place: str) -> str | None:
        triage.require_sandbox(self._config)
        try:
            result = triage.triage(self._workspace, triage.from_tracker(tracker, number))
        except UsageError as error:  # this report's own fault, which must not block the next one
            self._failed(place, error)
            return None
        if result.incomplete:
            raise MachineError(result.incomplete)
        return Output(result, self._config.lang).markdown()

    def _post(self) -> None:
        if self._result.dry_run:
            self._result.events += self._poster.planned()
            return
        for filing in list(self._filings.all.values()):
            try:
                self._poster.post(filing, self._result.events)
            except WheelhoundError as error:
                self._failed("tracker", error)
                if isinstance(error, MachineError):  # it is down for the others too
                    return

    def _write_dashboard(self) -> None:
        journal, source = self._journal, self._config.first[1]
        states = dict(sorted(journal.records(f"suite {self._id}", SuiteState).items()))
        name = source.package or Path(source.repo or "").stem
        watched = dashboard.Watched(
            title=" ".join(filter(None, (name, source.branch))),
            environments=list(self._config.environments),
            suites=self._all_suites,
            ticks=self._ticks(dashboard.SHOWN_TICKS),
            last_success=journal.get("success", self._id),
            overdue=self._config.watch.overdue,
            states=states,
            filings=list(self._filings.all.values()),
        )
        dashboard.write(Path(self._config.watch.site), watched, Words(self._config.lang))
