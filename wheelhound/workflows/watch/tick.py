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
from wheelhound.runners.launchers import bubblewrap
from wheelhound.runners.suites.suite import Suite
from wheelhound.runners.workspace import Workspace
from wheelhound.trackers.base import Tracker, comment_once
from wheelhound.workflows.bisect import merge_findings
from wheelhound.workflows.triage import job as triage
from wheelhound.workflows.watch.filings import Filings
from wheelhound.workflows.watch.suite import SuiteWatch


def identity(config: Config) -> str:
    """Return what tells this watch from others. It is not the configuration's path, since folders get moved."""
    sources = {(e.repo or e.package, e.branch) for e in config.environments.values()}
    return digest(sorted(map(str, sources)))


def open_filings(workspace: Workspace) -> Filings:
    return Filings(
        workspace.journal, trackers.connect(workspace.config.tracker), Words(workspace.config.lang)
    )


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
        self._suites, self._id = suites, identity(workspace.config)
        self._filings, self._result = open_filings(workspace), Tick(dry_run=workspace.dry_run)
        self._errors: list[WheelhoundError] = []
        last = next(iter(self._ticks(1)), None)
        self._log = (
            last if last and not last.finished else TickLog(number=last.number + 1 if last else 0, at=now())
        )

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
            head = head or catalogue.build(None)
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
            log.suites[key] = seen.snapshot
            self._result.notes += [note for note in seen.notes if note not in self._result.notes]
            # Filings first: adding one twice is harmless, and losing one is not.
            for finding, result in seen.findings:
                if self._filings.add(finding, result, head.ref):
                    self._result.findings.append(finding)
                    self._result.settings += [s for s in result.settings if s not in self._result.settings]
                    self._result.branch = result.branch
            self._journal.put(f"suite {self._id}", key, seen.state)
            self._save_log()
            if stored is None:
                self._result.events.append(Event(action="baseline", title=f"{key}, {head.name}"))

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
        bubblewrap.require()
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
            self._result.events += self._filings.planned()
            return
        for filing in list(self._filings.all.values()):
            try:
                self._filings.post(filing, self._result.events)
            except WheelhoundError as error:
                self._failed("tracker", error)
                if isinstance(error, MachineError):  # it is down for the others too
                    return

    def _write_dashboard(self) -> None:
        journal, source = self._journal, self._config.first[1]
        states = dict(sorted(journal.records(f"suite {self._id}", SuiteState).items()))
        name = source.package or Path(source.repo or "").stem
        dashboard.write(
            Path(self._config.watch.site),
            " ".join(filter(None, (name, source.branch))),
            self._ticks(dashboard.SHOWN_TICKS),
            journal.get("success", self._id),
            states,
            list(self._filings.all.values()),
            Words(self._config.lang),
        )
