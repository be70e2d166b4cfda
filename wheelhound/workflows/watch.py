"""`watch`: one tick. A tick that is killed or runs out of time is continued by the next."""

import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from wheelhound._core.config import Config
from wheelhound._core.errors import MachineError, UsageError, WheelhoundError
from wheelhound._core.journal import now
from wheelhound._core.results import Event, Tick
from wheelhound._core.text import digest, plain
from wheelhound._core.watching import SuiteState, TickLog, suite_key
from wheelhound.bisect.catalogue import Catalogue
from wheelhound.reports import dashboard, trackers
from wheelhound.reports.filings import Filings
from wheelhound.reports.output import Output
from wheelhound.reports.trackers.base import Tracker, comment_once
from wheelhound.reports.words import Words
from wheelhound.runners import sandbox
from wheelhound.runners.plan import Plan
from wheelhound.runners.runner import OutOfTime
from wheelhound.runners.workspace import Workspace
from wheelhound.workflows import triage
from wheelhound.workflows.bisection import merge_findings
from wheelhound.workflows.watch_suite import SuiteWatch


def identity(config: Config) -> str:
    """Not the configuration's path, so that a watch survives a move to another folder."""
    sources = {(e.repo or e.package, e.branch) for e in config.environments.values()}
    return digest(sorted(map(str, sources)))


def open_filings(workspace: Workspace) -> Filings:
    return Filings(
        workspace.journal, trackers.connect(workspace.config.tracker), Words(workspace.config.lang)
    )


def lock_name(config: Config) -> str:
    return f"watch-{digest(trackers.connect(config.tracker).name)}"


def tick(workspace: Workspace, plans: list[Plan], environments: list[str], dry_run: bool = False) -> Tick:
    if dry_run:
        workspace.journal.rehearse()
    lock = workspace.home.lock(lock_name(workspace.config))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return Tick(skipped=True)
    try:
        return _Tick(workspace, plans, dry_run).run(environments)
    finally:
        lock.release()


class _Tick:
    def __init__(self, workspace: Workspace, plans: list[Plan], dry_run: bool) -> None:
        self._workspace, self._config, self._journal = workspace, workspace.config, workspace.journal
        self._plans, self._id = plans, identity(workspace.config)
        self._filings, self._result = open_filings(workspace), Tick(dry_run=dry_run)
        self._errors: list[WheelhoundError] = []
        last = next(map(TickLog.model_validate, self._journal.latest(f"tick {self._id}", 1).values()), None)
        self._log = (
            last if last and not last.finished else TickLog(number=last.number + 1 if last else 0, at=now())
        )

    def _save_log(self) -> None:
        self._journal.put(f"tick {self._id}", str(self._log.number), self._log)

    def _failed(self, place: str, error: WheelhoundError) -> None:
        self._log.errors[place] = str(error)
        self._errors.append(error)

    def run(self, environments: list[str]) -> Tick:
        workspace, result, log = self._workspace, self._result, self._log
        if budget := self._config.watch.budget:
            workspace.deadline = time.monotonic() + budget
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
        log = self._log
        try:
            catalogue = Catalogue(self._workspace, environment)
            head = None
            with suppress(UsageError):  # the commit of an unfinished tick may have been pushed away
                head = catalogue.build(log.heads[environment]) if environment in log.heads else None
            head = head or catalogue.build(None)
        except WheelhoundError as error:
            self._failed(environment, error)
            return
        log.heads[environment] = head.ref
        self._save_log()
        muted = list(self._journal.latest(f"mute {self._id}"))
        for plan in self._plans:
            key = suite_key(environment, plan.name)
            if key in log.suites:
                continue
            stored = self._journal.get(f"suite {self._id}", key)
            state = SuiteState.model_validate(stored or {})
            try:
                when = (self._id, log.number)
                watch = SuiteWatch(
                    self._workspace, environment, plan, catalogue, head, when, state, self._filings
                )
                log.suites[key] = watch.run(muted)
            except OutOfTime:
                raise
            except WheelhoundError as error:
                self._failed(key, error)
                continue
            # Filings first: adding one twice is harmless, and losing one is not.
            for finding, result in watch.findings:
                if self._filings.add(finding, result, head.ref):
                    self._result.findings.append(finding)
                    self._result.settings += [s for s in result.settings if s not in self._result.settings]
                    self._result.branch = result.branch
            self._journal.put(f"suite {self._id}", key, state)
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
        sandbox.require()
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
        journal, source = self._journal, next(iter(self._config.environments.values()))
        ticks = [
            TickLog.model_validate(log)
            for log in journal.latest(f"tick {self._id}", dashboard.SHOWN_TICKS).values()
        ]
        states = {
            key: SuiteState.model_validate(state)
            for key, state in sorted(journal.latest(f"suite {self._id}").items())
        }
        name = source.package or Path(source.repo or "").stem
        dashboard.write(
            Path(self._config.watch.site),
            " ".join(filter(None, (name, source.branch))),
            ticks,
            journal.get("success", self._id),
            states,
            list(self._filings.all.values()),
            Words(self._config.lang),
        )
