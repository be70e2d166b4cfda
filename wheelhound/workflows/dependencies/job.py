"""One suite in one environment, from two dates or files of pins to a result."""

from wheelhound._core import notes
from wheelhound._core.config import Environment
from wheelhound._core.model import Build
from wheelhound._core.results import Finding, Result
from wheelhound.bisect import findings
from wheelhound.bisect.dependencies.search import Search
from wheelhound.bisect.dependencies.trials import End, Trials
from wheelhound.bisect.orchestrator import on_releases
from wheelhound.bisect.question import Question
from wheelhound.bisect.run_log import Answer
from wheelhound.bisect.step_back import step_back
from wheelhound.builds.timeline import Timeline
from wheelhound.runners.runner import Runner
from wheelhound.runners.suites.suite import Suite
from wheelhound.runners.venvs.pin_files import PinFiles
from wheelhound.runners.workspace import Workspace
from wheelhound.workflows.dependencies.ends import TODAY, Ends, date_of

_NOTHING = Build(ref="nothing", is_empty=True)


def runner_for(workspace: Workspace, name: str, environment: Environment, suite: Suite) -> Runner:
    """Return a runner with no package under test. Where builds come from matters only once a package is named."""
    bare = environment.but(package=None, repo=None, branch=None, wheel_url=None, build=False, builder=None)
    return workspace.runner(name, bare, suite)


def bisect_dependencies(
    workspace: Workspace, runner: Runner, good: str | None, bad: str | None, question: Question, fresh: bool
) -> Result:
    """Find the packages that changed the suite's tests between two REFs. Either may be left to be found."""
    files = PinFiles(workspace.home, workspace.local_executor(runner.environment).python())
    ends = Ends(runner, files, good, bad)
    trials = Trials(workspace, runner, _NOTHING, ends.own, question, "dependencies", fresh)
    last, known, remarks = ends.end(bad), dict[str, Answer](), list[notes.Note]()
    if good:
        first = ends.end(good, last)
    else:
        first, known = _stepped_back(trials, [*reversed(list(ends.before(last))), last])
        remarks = [notes.stepped_back(first.name)] if first is not last else []
    setting = runner.setting(_NOTHING)
    setting = setting.but(
        options=[*setting.options, "--dependencies", "--good", first.name, "--bad", last.name]
    )
    result = Result(good=Build(ref=first.name), bad=Build(ref=last.name), settings=[setting], notes=remarks)
    if first.pins == last.pins:
        return result.but(notes=[notes.SAME_SETS])
    good_date, bad_date = date_of(good), date_of(bad)
    is_fix = bool(bad_date and (good == TODAY or (good_date and good_date > bad_date)))
    until = good_date if is_fix else bad_date
    search = Search(trials, ends.mixer(), on_releases(workspace, fresh=fresh), ends.asker, until, ends.stated)
    found, whole = search.findings(first, last, known), trials.bisections[0]
    result = result.but(
        findings=list(map(_as_fix, found)) if is_fix else found,
        set_aside=findings.set_aside(whole, runner.name),
        gaps={name: why for each in trials.bisections for name, why in findings.gaps(each).items()},
        incomplete=next(filter(None, map(findings.widening_fault, trials.bisections)), None),
    )
    if found:
        return result
    if all(verdict.settled.reason != "budget" for verdict in whole.verdicts.values()):
        trials.forget()  # the user will now mend something, perhaps where no key can see
    runs = findings.trials(whole, list(whole.verdicts), runner.name)
    return result.but(trials=runs, notes=remarks + findings.remarks_on_no_finding(whole))


def _stepped_back(trials: Trials, ends: list[End]) -> tuple[End, dict[str, Answer]]:
    """Return the latest of these that is free of the last one's failures, and the runs that it took."""
    if len(ends) == 1:
        return ends[0], {}
    trials.ends = ends
    points = tuple(trials.point(end.pins) for end in ends)
    log = trials.log("back from", points[-1].build.ref)
    timeline, known = step_back(log, Timeline(points=points), trials.question, doubling=False)
    return ends[points.index(timeline.points[0])], known


def _as_fix(finding: Finding) -> Finding:
    """Return a finding for ends of which the good one is the later."""
    cases = [case.but(before=case.after, after=case.before) for case in finding.cases]
    last = max(trial.position for trial in finding.trials)
    runs = [trial.but(position=last - trial.position) for trial in finding.trials]
    return finding.but(kind="fix", before=finding.after, after=finding.before, cases=cases, trials=runs)
