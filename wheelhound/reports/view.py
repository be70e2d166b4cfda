"""What the issue and the page say about one finding."""

import shlex
from collections import Counter, defaultdict
from functools import cached_property

from wheelhound import projects
from wheelhound._core import notes
from wheelhound._core.model import SETUP, WHOLE_RUN, Build, Commit, Outcome
from wheelhound._core.results import Case, Finding, Setting
from wheelhound.reports.cases import Group, groups, line_of
from wheelhound.reports.explanation import Why
from wheelhound.reports.names import release_name, title_names
from wheelhound.reports.plots import kind_of
from wheelhound.reports.rulings import sentence
from wheelhound.reports.steps import Steps
from wheelhound.reports.words import Words

_MOST_PINS = 40


class View:
    def __init__(self, finding: Finding, settings: list[Setting], branch: str | None, t: Words) -> None:
        self.finding, self._branch, self._t = finding, branch, t
        used = {(case.environment, case.suite) for case in finding.cases}
        self.settings = [setting for setting in settings if (setting.environment, setting.suite) in used]
        self.steps = [Steps(finding, setting, t) for setting in self.settings]
        self.environments = list(dict.fromkeys(case.environment for case in finding.cases))

    @property
    def headings(self) -> tuple[str, ...]:
        """Those of Paddle's bug form, in both languages, where that is the form."""
        bilingual = self._t.lang == "zh" or any(projects.of(s.package).bilingual_form for s in self.settings)
        return tuple(Words("zh" if bilingual else "en")(key) for key in ("describe", "supplementary"))

    def _failing(self, case: Case) -> Outcome:
        return case.before if self.finding.kind == "fix" else case.after

    @cached_property
    def _symptom(self) -> str:
        if self.finding.is_unproven:
            return self._t("symptoms.unproven")
        if notes.WORSE in self.finding.notes:
            return self._t("symptoms.worse")
        if any(note.code == "ratio" for note in self.finding.notes):
            return self._t("symptoms.slower")
        if all(case.before.failure and case.after.failure for case in self.finding.cases):
            return self._t("symptoms.changed")
        kinds = Counter(
            failure.kind for case in self.finding.cases if (failure := self._failing(case).failure)
        )
        return self._t(f"symptoms.{kinds.most_common(1)[0][0] if kinds else 'exit'}")

    @cached_property
    def title(self) -> str:
        finding, t = self.finding, self._t
        shown = [case.test for case in finding.cases if not (case.ruling and case.ruling.is_unproven)]
        tests = title_names(
            shown if shown and any(case.ruling for case in finding.cases) else finding.tests, t
        )
        kind = "change" if finding.is_unproven else finding.kind
        culprit = finding.culprit
        if finding.dependency and (self._is_of_sets or not culprit):
            by = release_name(finding.dependency, t, is_fix=finding.kind == "fix")
            by = t("title.release_by", release=by, by=self._by(culprit)) if culprit else by
            return t(f"title.{kind}", tests=tests, symptom=self._symptom, by=by, branch="")
        if not culprit:
            key = "dependency" if finding.cause == "dependency" else f"{kind}_range"
            ends = {"before": finding.before.name, "after": finding.after.name}
            return t(f"title.{key}", tests=tests, symptom=self._symptom, **ends)
        by = self._by(culprit)
        many = len(self.environments) > 1
        branch = (
            t("title.branch_many" if many else "title.branch", branch=self._branch) if self._branch else ""
        )
        return t(f"title.{kind}", tests=tests, symptom=self._symptom, by=by, branch=branch)

    def _by(self, culprit: Commit) -> str:
        number = culprit.leading_pr
        return (
            self._t("title.pr", number=number)
            if number
            else self._t("title.commit", commit=culprit.commit[:10])
        )

    @property
    def _is_of_sets(self) -> bool:
        """Whether only dependencies were searched."""
        return any(steps.is_of_sets for steps in self.steps)

    @property
    def role(self) -> str:
        """What the commit is called."""
        if self.finding.is_unproven:
            return self._t("changed_by")
        return self._t("fixed_by" if self.finding.kind == "fix" else "culprit")

    @cached_property
    def why(self) -> Why:
        return Why(self.finding, self._t)

    def ruling(self, case: Case) -> str:
        return sentence(case.ruling, self._t) if case.ruling else ""

    def _describe(self, build: Build) -> str:
        if build.commit in (None, build.ref):
            return build.name
        return f"{build.ref} ({self._t('commit')} {build.commit[:10]})"

    @property
    def confidence(self) -> str:
        finding = self.finding
        percent = f"{int(finding.confidence * 1000) / 10}%"
        return self._t(
            f"stopped_{finding.stopped}", percent=percent, runs=len(finding.trials), builds=len(self.tally)
        )

    @property
    def summary(self) -> list[tuple[str, str]]:
        finding, t = self.finding, self._t
        package = f"{finding.package} " if self._is_of_sets and finding.package else ""
        rows = [
            (t("range"), f"{package}{self._describe(finding.before)} → {self._describe(finding.after)}"),
            (t("symptom"), self._symptom),
            (t("confidence"), self.confidence),
        ]
        if len(self.environments) > 1:
            rows.append((t("environments"), t("separator").join(self.environments)))
        return rows + [(t("suite_url"), url) for url in dict.fromkeys(s.tests_url for s in self.steps) if url]

    @property
    def lacks_repository(self) -> bool:
        """Whether --repo is all that it would take to list commits."""
        is_given = any("--repo" in setting.options for setting in self.settings)
        return not (self.finding.suspects or is_given) and self.finding.cause == "code"

    @cached_property
    def ranked(self) -> list[Commit]:
        return sorted(self.finding.suspects, key=lambda suspect: -suspect.hint)

    @cached_property
    def files(self) -> list[str]:
        """The files in the traceback come first."""
        traced = {p for case in self.finding.cases if (f := self._failing(case).failure) for p in f.paths}
        return sorted(self.finding.changed_files, key=lambda path: path not in traced)

    @cached_property
    def groups(self) -> list[Group]:
        return groups(self.finding)

    def _steps_of(self, case: Case) -> Steps | None:
        place = case.environment, case.suite
        return next((s for s in self.steps if (s.setting.environment, s.setting.suite) == place), None)

    def name(self, test: str, case: Case) -> str:
        """Return a test's id; or the command that it stands for, if it is the set-up or the suite as a whole."""
        if steps := self._steps_of(case):
            own = {SETUP: steps.setting.setup, WHOLE_RUN: shlex.join(steps.setting.command)}
            return steps.portable(own.get(test) or test)
        return test

    def shown(self, text: str, case: Case) -> str:
        """Return a case's output without the paths of this machine, where the tests' repository is known."""
        steps = self._steps_of(case)
        return steps.portable(text) if steps else text

    def line(self, outcome: Outcome, case: Case) -> str:
        return self.shown(line_of(outcome), case)

    def sides(self, case: Case) -> list[tuple[str, Outcome, str]]:
        """Label, outcome and build, the failing side first."""
        t, (before, after) = self._t, (side.name for side in self.finding.sides(case))
        if self.finding.is_unproven:
            sides = [(t("later_output"), case.after, after), (t("earlier_output"), case.before, before)]
            return sides[::-1] if self.finding.kind == "fix" else sides
        if self.finding.kind == "fix":
            return [(t("output_before_fix"), case.before, before), (t("normal_output"), case.after, after)]
        earlier = t("earlier_output" if case.before.failure else "normal_output")
        return [(t("failing_output"), case.after, after), (earlier, case.before, before)]

    def facts(self, steps: Steps) -> list[tuple[str, str]]:
        t, setting, case, finding = self._t, steps.setting, steps.cases[0], self.finding
        before, after = finding.sides(case)
        version = after.name + (f" ({self._branch})" if self._branch and after.commit else "")
        image = setting.container or setting.image
        verdict = t("failed" if case.before.failure else "passed")
        place = [(t("image"), image)] if image else []
        if steps.is_of_sets:
            return [*place, *setting.facts.items()]
        return [
            *place,
            (setting.package, version),
            *setting.facts.items(),
            (
                t("passing_wheel" if finding.kind == "fix" else "failing_wheel"),
                case.after_wheel or self._made(after),
            ),
            (t("previous_wheel", verdict=verdict), case.before_wheel or self._made(before)),
        ]

    def packages(self, steps: Steps) -> str:
        pins = steps.cases[0].pins
        return steps.portable(", ".join(pins[:_MOST_PINS])) + (" …" if pins[_MOST_PINS:] else "")

    def _made(self, build: Build) -> str:
        return self._t("laid_over", wheel=build.over.name) if build.over else self._t("from_source")

    @cached_property
    def tally(self) -> list[tuple[object, ...]]:
        """The runs of each build, oldest first: how many passed, failed and gave no verdict, and the worst error."""
        by_build = defaultdict(list)
        for trial in sorted(self.finding.trials, key=lambda trial: (trial.environment, trial.position)):
            by_build[trial.build, trial.environment].append(trial)
        rows: list[tuple[object, ...]] = []
        for names, trials in by_build.items():
            kinds, errors = Counter(map(kind_of, trials)), [t.error for t in trials if t.error is not None]
            rows.append(
                (*names, kinds["pass"], kinds["fail"], kinds["skip"], f"{max(errors):.4g}" if errors else "")
            )
        return rows
