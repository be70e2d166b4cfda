"""From a report's text to its verdict."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name

from wheelhound import projects, trackers
from wheelhound._core import notes
from wheelhound._core.config import Config, Environment, TrackerSettings, is_url
from wheelhound._core.errors import UsageError
from wheelhound._core.faults import ASYNC_CUDA_ERROR, faults_in
from wheelhound._core.journal import Journal
from wheelhound._core.results import Claims, Known, Triage, Verdict
from wheelhound._core.secrets import is_secret
from wheelhound._core.signatures import first_group, read_failure, reads_alike, same
from wheelhound._core.text import read_text
from wheelhound.builds.git import parse_date
from wheelhound.reports import bisection
from wheelhound.reports.output import Output
from wheelhound.reports.words import Words
from wheelhound.runners import machine
from wheelhound.runners.launchers import bubblewrap
from wheelhound.runners.workspace import Workspace
from wheelhound.trackers.base import Tracker, comment_once
from wheelhound.trackers.rest import Gitea, GitHub
from wheelhound.workflows.triage import reading
from wheelhound.workflows.triage.investigation import Investigation
from wheelhound.workflows.triage.reading import Report
from wheelhound.workflows.triage.reading.scripts import Reproducer, script
from wheelhound.workflows.triage.trials import Trials

_SEARCHED_RESULTS = 200
_LABELS = {
    "regression": ["type/bug-report", "regression"],
    "fixed": ["type/bug-report", "status/fixed"],
    "always_failed": ["type/bug-report"],
    "not_reproduced": ["status/need-more-info", "cannot-reproduce"],
    "environment": ["type/build", "environment"],
    "device_specific": ["type/bug-report", "NVIDIA"],
    "needs_info": ["status/need-more-info"],
}


@dataclass(frozen=True)
class Source:
    """A report's text, and its issue if it has one."""

    text: str
    tracker: Tracker | None = None
    number: int = 0
    written: datetime | None = None
    reproducer: Reproducer | None = None  # in place of the report's own code


def from_tracker(tracker: Tracker, number: int) -> Source:
    issue = tracker.issue(number)
    if issue is None:
        raise UsageError(f"{tracker.name} has no issue {number}. Check the URL.")
    comments = [c.body for c in tracker.comments(number) if not c.body.startswith("<!-- wheelhound")]
    text = "\n\n".join([f"# {issue.title}", issue.body, *comments])
    return Source(text[: reading.MAX_REPORT_BYTES], tracker, number, parse_date(issue.created))


def supplied(path: Path) -> Reproducer:
    """Read a reproducer that someone wrote for a report."""
    found = script(read_text(path, "a reproducer", reading.MAX_REPORT_BYTES), {})
    if not found:
        raise UsageError(f"{path} is empty, or is not Python. Give --repro a script that runs as it stands.")
    return replace(found, is_supplied=True, undefined=[], files=[])


def load(location: str, config: Config) -> Source:
    """Read a file, or an issue's thread by its URL."""
    if not is_url(location):
        return Source(read_text(Path(location), "a bug report", reading.MAX_REPORT_BYTES))
    parts = re.fullmatch(r"(https?://.+)/([\w.-]+/[\w.-]+)/issues/(\d{1,9})/?(?:[#?].*)?", location)
    if not parts:
        raise UsageError(
            f"{location} is not an issue's URL. Give https://HOST/OWNER/REPO/issues/NUMBER, or a file."
        )
    site, repo, number = parts[1], parts[2], int(parts[3])
    ours = config.tracker
    if ours.kind != "folder" and urlsplit(ours.url or "https://github.com")[:2] == urlsplit(site)[:2]:
        return from_tracker(trackers.connect(ours.model_copy(update={"repo": repo})), number)
    if site == "https://github.com":
        return from_tracker(GitHub(TrackerSettings(kind="github", repo=repo)), number)
    # A token goes only to the host that it was given for.
    settings = TrackerSettings(kind="gitea", url=site, repo=repo)
    gitea, enterprise = Gitea(settings), GitHub(settings)
    gitea.forget_token()
    enterprise.forget_token()
    try:
        return from_tracker(gitea, number)
    except UsageError:
        return from_tracker(enterprise, number)


def read(source: Source, config: Config) -> tuple[Report, Triage]:
    """Return what the report says, and what its log alone shows."""
    package = config.first[1].package
    report = reading.read(source.text, package and package.partition("[")[0])
    if source.reproducer:
        report.actual += [value for each in report.readings[:1] for value in each.shown]
        report.readings, report.kind = [source.reproducer], "bug"
        report.missing = [name for name in report.missing if name not in ("reproducer", "files")]
    code = report.reproducer
    result = Triage(
        lang=config.lang or report.lang,
        kind=report.kind,
        package=report.package,
        reported=Claims(good=report.good, bad=report.bad),
        repro=code.code if code else None,
        argv=code.argv if code else [],
        error=": ".join(filter(None, report.error)) if report.error else None,
        environment=report.environment,
        missing=report.missing,
    )
    if code and "files" in report.missing:
        lacking = ", ".join([*code.files, *code.undefined][:8])
        result.notes.append(notes.not_self_contained(lacking=lacking) if lacking else notes.NEVER_CALLED)
    faults = list(faults_in(report.log, report.package))
    result.notes += [notes.log_shows(fault) for fault in faults]
    if ASYNC_CUDA_ERROR.search(report.log):
        op = first_group(projects.behind(source.text, report.package).logs.operator, report.log)
        result.notes.append(notes.log_asynchronous_op(op) if op else notes.LOG_ASYNCHRONOUS)
        result.notes.append(notes.RUN_NEXT)
    if not report.is_about_a_bug:
        result.verdict = "inconclusive"
    elif not any(map(_is_worth_a_run, report.readings)):
        result.verdict = _without_runs(result, bool(faults))
    return report, _labelled(result)


def _is_worth_a_run(each: Reproducer) -> bool:
    """Even a script that lacks something may fail in the reported way first."""
    return not (each.never_called and (each.undefined or each.files)) or "def test" in each.code


def _without_runs(result: Triage, has_faults: bool) -> Verdict:
    if has_faults:
        return "environment"
    if {"reproducer", "files"} & set(result.missing):
        return "needs_info"
    result.notes.append(notes.OTHER_CODE)
    return "inconclusive"


def _labelled(result: Triage) -> Triage:
    return result.but(labels=_LABELS.get(result.verdict or "", []))


def _environment(config: Config, report: Report) -> Environment:
    """Return the environment that the reproducer runs in. It installs only what the configuration allows."""
    base, allowed = config.first[1], set(map(canonicalize_name, config.triage.allow))
    package = base.package or report.package
    if not package or not (base.package or {package, projects.cpu_variant(package)} & allowed):
        raise UsageError(
            f"The report seems to be about {package or 'no package'}, and nothing is installed on a report's word. "
            "Give --package, or list the name under `allow` in [triage]."
        )
    if not base.package and not machine.gpus():
        package = projects.cpu_variant(package)
    imported = {projects.distribution(module) for each in report.readings for module in each.imports}
    wanted = imported - projects.spellings(package)
    return base.but(
        package=package,
        setup=None,  # it belongs to the suites' folders
        with_=base.with_ + sorted(wanted & allowed),
        env={"MPLBACKEND": "Agg"}
        | {key: value for key, value in base.env.items() if not is_secret(key, value)},
        timeout=base.timeout if "timeout" in base.model_fields_set else config.triage.timeout,
    )


def require_sandbox(config: Config) -> None:
    """Raise UsageError unless a stranger's code can be confined here."""
    if not config.first[1].container:
        bubblewrap.require()


def triage(workspace: Workspace, source: Source, confined: bool = True) -> Triage:
    """Read a report, run its reproducer, save the result, and return it. Unless `confined`, there is no sandbox."""
    config = workspace.config
    report, result = read(source, config)
    if result.verdict is None:
        try:
            if confined:
                require_sandbox(config)
            environment = _environment(config, report)
        except UsageError:
            if not {"files", "reproducer"} & set(report.missing):
                raise
            result.verdict = _without_runs(result, any(faults_in(report.log, report.package)))
        else:
            with workspace.home.scratch() as scratch, workspace.limited(config.triage.budget):
                memory = config.triage.memory if confined else None
                trials = Trials(workspace, environment, scratch, memory, report.complaint)
                report.package = result.package = environment.package
                result = Investigation(trials, report, result, source.written).decide()
    result = _labelled(result).but(known=_known(workspace.journal, report, result), stats=workspace.stats())
    return result.but(id=workspace.journal.save("triage", result))


def _known(journal: Journal, report: Report, result: Triage) -> list[Known]:
    """Return earlier findings in the same package whose failure this is."""
    seen = (row.outcome.failure for row in result.versions if row.shows == "bug")
    failure = next(seen, None) or (read_failure(report.log, package=report.package) if report.error else None)
    if failure is None or failure.kind == "exit":
        return []
    failure, found = failure.but(site=""), {}
    names = projects.spellings(result.package or "")
    for saved in journal.results(_SEARCHED_RESULTS):
        earlier = saved.result
        if saved.command == "triage" or not any(setting.package in names for setting in earlier.settings):
            continue
        for view in bisection.views(earlier, Words(result.lang)):
            failures = (case.after.failure or case.before.failure for case in view.finding.cases)
            if any(f and same(f, failure) and reads_alike(f.message, failure.message) for f in failures):
                culprit = view.finding.culprit
                found[view.title] = Known(
                    run=saved.id, title=view.title, url=culprit.url if culprit else None
                )
    return list(found.values())[:5]


def post(tracker: Tracker, number: int, result: Triage) -> None:
    """Put the reply on the issue, or update the one that is there."""
    comment_once(tracker, number, "triage", Output(result).markdown())
