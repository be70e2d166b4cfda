"""What the issue and the page say about one finding."""

import shlex
from collections import Counter
from functools import cached_property

from wheelhound import projects
from wheelhound._core import notes
from wheelhound._core.model import Build, Commit, Outcome
from wheelhound._core.results import Case, Finding, Setting
from wheelhound._core.signatures import accuracy
from wheelhound._core.text import shortened
from wheelhound.reports.words import Words

_MOST_PINS = 40


def short_name(test: str) -> str:
    """A test as a title names it: its function, or the script that a command runs."""
    words = test.split(" ")
    if "::" in words[0]:
        return shortened(test.rpartition("::")[2], 60)
    scripts = [
        word.strip("'").rpartition("/")[2] for word in words if word.strip("'").endswith((".py", ".sh"))
    ]
    return shortened((scripts or [test.partition("(")[0].partition("\n")[0]])[0], 60)


class View:
    def __init__(self, finding: Finding, settings: list[Setting], branch: str | None, t: Words) -> None:
        self.finding, self._branch, self._t = finding, branch, t
        used = {(case.environment, case.suite) for case in finding.cases}
        self.settings = [setting for setting in settings if (setting.environment, setting.suite) in used]

    @property
    def headings(self) -> tuple[str, ...]:
        """Those of Paddle's bug form, in both languages, where that is the form."""
        bilingual = self._t.lang == "zh" or any(projects.of(s.package).bilingual_form for s in self.settings)
        return tuple(Words("zh" if bilingual else "en")(key) for key in ("describe", "supplementary"))

    def _failing(self, case: Case) -> Outcome:
        return case.before if self.finding.kind == "fix" else case.after

    @cached_property
    def _symptom(self) -> str:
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
        names = list(dict.fromkeys(map(short_name, finding.tests)))
        tests = t("separator").join(names[:3])
        tests = t("tests_and_more", tests=tests, count=len(names) - 3) if names[3:] else tests
        culprit = finding.culprit
        if not culprit:
            key = "dependency" if finding.cause == "dependency" else f"{finding.kind}_range"
            ends = {"before": finding.before.name, "after": finding.after.name}
            return t(f"title.{key}", tests=tests, symptom=self._symptom, **ends)
        number = culprit.leading_pr
        by = t("title.pr", number=number) if number else t("title.commit", commit=culprit.commit[:10])
        many = len({case.environment for case in finding.cases}) > 1
        branch = (
            t("title.branch_many" if many else "title.branch", branch=self._branch) if self._branch else ""
        )
        return t(f"title.{finding.kind}", tests=tests, symptom=self._symptom, by=by, branch=branch)

    def _describe(self, build: Build) -> str:
        return (
            f"{build.ref} ({self._t('commit')} {build.commit})"
            if build.commit not in (None, build.ref)
            else build.ref
        )

    @property
    def confidence(self) -> str:
        finding = self.finding
        builds = len({(trial.environment, trial.build) for trial in finding.trials})
        percent = f"{int(finding.confidence * 1000) / 10}%"
        return self._t(f"stopped_{finding.stopped}", percent=percent, runs=len(finding.trials), builds=builds)

    @property
    def summary(self) -> list[tuple[str, str]]:
        finding, t = self.finding, self._t
        rows = [
            (t("range"), f"{self._describe(finding.before)} → {self._describe(finding.after)}"),
            (t("symptom"), self._symptom),
            (t("confidence"), self.confidence),
        ]
        return rows + [
            (t("suite_url"), url) for url in dict.fromkeys(s.suite_url for s in self.settings) if url
        ]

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

    def _figures(self, case: Case) -> tuple[str, ...] | None:
        before, after = accuracy(case.before.text), accuracy(case.after.text)
        failure = self._failing(case).failure
        line = before if self.finding.kind == "fix" else after
        if not (line and failure and failure.kind == "tolerance"):
            return None
        counts = " → ".join(f"{side.count}/{side.total}" if side else "0" for side in (before, after))
        largest = " → ".join(side.largest if side else f"≤ {line.delta}" for side in (before, after))
        return case.test, case.environment, counts, largest, line.delta

    @cached_property
    def figures(self) -> list[tuple[str, ...]]:
        return [row for case in self.finding.cases if (row := self._figures(case))]

    @cached_property
    def plain_cases(self) -> list[Case]:
        return [case for case in self.finding.cases if not self._figures(case)]

    def sides(self, case: Case) -> list[tuple[str, Outcome, str]]:
        """Label, outcome and build, the failing side first."""
        t, (before, after) = self._t, (side.name for side in self.finding.sides(case))
        if self.finding.kind == "fix":
            return [(t("output_before_fix"), case.before, before), (t("normal_output"), case.after, after)]
        earlier = t("earlier_output" if case.before.failure else "normal_output")
        return [(t("failing_output"), case.after, after), (earlier, case.before, before)]

    def _case(self, setting: Setting) -> Case:
        return next(
            c for c in self.finding.cases if (c.environment, c.suite) == (setting.environment, setting.suite)
        )

    def facts(self, setting: Setting) -> list[tuple[str, str]]:
        t, case, finding = self._t, self._case(setting), self.finding
        before, after = finding.sides(case)
        version = after.name + (f" ({self._branch})" if self._branch and after.commit else "")
        rows = [(setting.package, version), *setting.facts.items()]
        if case.pins:
            rows.append(
                (t("packages"), ", ".join(case.pins[:_MOST_PINS]) + (" …" if case.pins[_MOST_PINS:] else ""))
            )
        if setting.image:
            rows.append((t("image"), setting.image))
        verdict = t("failed" if case.before.failure else "passed")
        return [
            *rows,
            (
                t("passing_wheel" if finding.kind == "fix" else "failing_wheel"),
                case.after_wheel or self._made(after),
            ),
            (f"{t('previous_wheel')} ({verdict})", case.before_wheel or self._made(before)),
        ]

    def _made(self, build: Build) -> str:
        return self._t("laid_over", wheel=build.over.name) if build.over else self._t("from_source")

    def commands(self, setting: Setting) -> str:
        finding, case = self.finding, self._case(setting)
        lines, (before, after) = [shlex.join(["cd", setting.cwd])], finding.sides(case)
        if not setting.command:
            ends = [before.ref, after.ref][:: -1 if finding.kind == "fix" else 1]
            arguments = ["--base", ends[0], "--head", ends[1], "--suite", setting.suite, "--test", case.test]
            return "\n".join([*lines, shlex.join(["wheelhound", "compare", *setting.options, *arguments])])
        for build, outcome in ((after, case.after), (before, case.before)):
            run = shlex.join(["wheelhound", "run", *setting.options, build.ref, "--", *setting.command])
            lines.append(f"{run}  # {self._t('failed' if outcome.failure else 'passed')}")
        return "\n".join(lines)

    def by_hand(self, setting: Setting) -> str | None:
        case = self._case(setting)
        wheel = case.before_wheel if self.finding.kind == "fix" else case.after_wheel
        if not (wheel and setting.command):
            return None
        variables = [f"{key}={value}" for key, value in setting.env.items()]
        return "\n".join(
            [
                shlex.join(["cd", setting.cwd]),
                f'venv=$(mktemp -d) && python{setting.python} -m venv "$venv" && . "$venv/bin/activate"',
                shlex.join(
                    [
                        "python",
                        "-m",
                        "pip",
                        "install",
                        "--no-deps",
                        wheel,
                        *(p for p in case.pins if p[0] != "-"),
                    ]
                ),
                shlex.join([*(["env", *variables] if variables else []), *setting.command]),
            ]
        )

    @property
    def tally(self) -> list[tuple[object, ...]]:
        """The runs, summed by build, oldest build first."""
        rows = []
        trials = self.finding.trials
        for environment, _, build in sorted({(t.environment, t.position, t.build) for t in trials}):
            here = [t for t in trials if (t.environment, t.build) == (environment, build)]
            counts = (sum(getattr(t, name) for t in here) for name in ("passed", "failed", "untestable"))
            errors = [t.error for t in here if t.error is not None]
            rows.append((build, environment, *counts, f"{max(errors):.4g}" if errors else ""))
        return rows
