#!/usr/bin/env python3
"""Play random worlds with a known truth through `watch`, and count what it gets wrong.

    python benchmarks/worlds.py [--worlds 200] [--ticks 40] [--first 0]

A world has four tests in two environments, and up to four commits between ticks. A break fails some tests at one
of three lines, or on import, and an earlier line hides a later one. There are fixes, breaks that come back, a
flaky test, drifts, wheels that are late or never come, force-pushes, and ticks that are killed.
"""

import argparse
import random
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from stage import Stage

from wheelhound._core.journal import Journal
from wheelhound._core.model import Failure, Outcome
from wheelhound.trackers.folder import Folder

TESTS, ENVIRONMENTS = ["a", "b", "c", "d"], ("cpu", "gpu")
MISTAKES = (
    "missed",
    "filed twice",
    "innocent named",
    "range lacks it",
    "wrong fix",
    "left open",
    "flake filed",
)


class Killed(BaseException):
    pass


@dataclass(frozen=True)
class Break:
    name: str
    line: int  # 0: on import
    tests: tuple[str, ...]
    environments: tuple[str, ...] = ENVIRONMENTS
    pr: int = 0  # 0: no commit's

    def outcome(self, test):
        site = f"test_{test}.py:{self.line}"
        failure = Failure(
            kind="exception", name=self.name, message=f"{self.name}: no", site=site, on_import=not self.line
        )
        return Outcome(test=test, status="fail", failure=failure, text=self.name)


FLAKE = Break("Flake", 2, ("d",))


class World(Stage):
    def __init__(self, folder, seed):
        super().__init__(folder, TESTS, ENVIRONMENTS)
        self.seed, self.rng, self.luck = seed, random.Random(seed), random.Random(f"runs {seed}")
        self.now, self.prs, self.drift, self.steps_left = 0, 100, None, None
        self.flakiness = self.rng.choice([0, 0.1, 0.3])
        self.changes, self.active, self.arrival = {}, {None: ()}, {}  # by commit
        self.breaks, self.fixers, self.last_active = [], {}, {}
        self.seen, self.mistakes, self.counts = set(), {}, Counter()
        self.land((99, None, None), may_lack_wheel=False)

    def land(self, change, may_lack_wheel=True):
        pr, adds, removes = change
        before = self.active[self.tip]
        sha = self.commit(pr)
        self.changes[sha] = change
        self.active[sha] = tuple(each for each in (*before, adds) if each and each != removes)
        for environment in ENVIRONMENTS:
            lacks = may_lack_wheel and self.rng.random() < 0.1
            self.arrival[environment, sha] = self.now + self.rng.choice([2, 999]) if lacks else 0

    def new_change(self):
        rng, active = self.rng, self.active[self.tip]
        self.prs += 1
        if active and rng.random() < 0.12 * len(active):
            return self.fix(rng.choice(active))
        if rng.random() > 0.15:
            return self.prs, None, None
        name, tests = f"Error{self.prs}", tuple(rng.sample(TESTS, rng.randint(1, 2)))
        new = Break(name, rng.randint(1, 3), tests, rng.choice([ENVIRONMENTS] * 3 + [("gpu",)]), self.prs)
        gone = [each for each in self.breaks if self.last_active[each.name] < self.now - 8]
        if rng.random() < 0.2:
            new = Break(name, 0, tuple(TESTS), ENVIRONMENTS, self.prs)
        elif gone and rng.random() < 0.15:
            old = rng.choice(gone)
            new = Break(old.name, old.line, old.tests, old.environments, self.prs)
        self.breaks.append(new)
        self.last_active[new.name] = self.now
        return self.prs, new, None

    def fix(self, broken):
        self.fixers.setdefault(broken.name, set()).add(self.prs)
        return self.prs, None, broken

    def force_push(self):
        """Drop the last commits, and put some of them back under new hashes."""
        dropped = []
        while self.parents[self.tip] and len(dropped) < 4 and (not dropped or self.rng.random() < 0.6):
            dropped.insert(0, self.changes[self.tip])
            self.rewind(self.parents[self.tip])
        for change in dropped:
            if self.rng.random() < 0.5:
                self.land(change)
        self.counts["force-pushes"] += 1

    def has_wheel(self, environment, commit):
        return self.arrival[environment, commit] <= self.now

    def cause(self, environment, commit, test, *more):
        causes = [*self.active[commit], *filter(None, (self.drift, *more))]
        own = [each for each in reversed(causes) if test in each.tests and environment in each.environments]
        return min(own, key=lambda each: each.line, default=None)

    def outcomes(self, environment, commit, tests):
        self.step()
        flake = FLAKE if self.luck.random() < self.flakiness else None
        causes = {test: self.cause(environment, commit, test, flake) for test in tests}
        return [c.outcome(test) if c else Outcome(test=test, status="pass") for test, c in causes.items()]

    def step(self):
        if self.steps_left is not None:
            self.steps_left -= 1
            if self.steps_left < 0:
                raise Killed

    def killed_tick(self):
        """Die before some run, or just before or after some write to the journal or the tracker."""

        def mortal(method):
            def call(*arguments, **options):
                self.step()
                value = method(*arguments, **options)
                self.step()
                return value

            return call

        self.steps_left = self.rng.randrange(self.rng.choice([20, 100]))
        writes = [
            (Journal, "put_all"),
            *((Folder, name) for name in ("create", "edit", "comment", "set_closed")),
        ]
        with ExitStack() as stack, suppress(Killed):
            for owner, name in writes:
                stack.enter_context(mock.patch.object(owner, name, mortal(getattr(owner, name))))
            self.tick()
        self.counts["kills"] += self.steps_left < 0
        self.steps_left = None

    def play(self, ticks):
        rng = self.rng
        self.tick()
        for self.now in range(1, ticks - 1):
            if rng.random() < 0.06:
                self.force_push()
            for _ in range(rng.randint(0, 4)):
                self.land(self.new_change())
            if self.drift and rng.random() < 0.4:
                self.drift = None
            elif not self.drift and rng.random() < 0.05:
                self.drift = Break(f"Drift{self.now}", rng.randint(1, 3), tuple(rng.sample(TESTS, 2)))
            if rng.random() < 0.2:
                self.killed_tick()
            self.judged_tick()
        self.drift = None
        for broken in self.active[self.tip]:
            self.prs += 1
            self.land(self.fix(broken), may_lack_wheel=False)
        self.land((self.prs + 1, None, None), may_lack_wheel=False)
        self.flakiness = 0
        self.judged_tick()
        self.tally()

    def wrong(self, kind, what):
        self.mistakes.setdefault((kind, what), f"world {self.seed}, tick {self.now}: {kind}: {what}")

    def judged_tick(self):
        if incomplete := self.tick().incomplete:
            raise AssertionError(f"world {self.seed}, tick {self.now}: {incomplete}")
        issues, shown = self.issues(), {}
        for environment in ENVIRONMENTS:
            head = self.head(environment)
            self.last_active |= {each.name: self.now for each in self.active[head] + self.active[self.tip]}
            for test in TESTS:
                shown[f"{environment} / all / {test}"] = self.cause(environment, head, test)
        for key, cause in shown.items():
            if cause:
                self.seen.add(cause)
                tracking = [f for issue, f in issues if not issue.closed and key in f.failing]
                if not any(cause.name in _names(f) for f in tracking):
                    self.wrong("missed", cause.name)
        for issue, filing in issues:
            is_red = any(shown[key] for key in filing.failing)
            if not issue.closed and not is_red:
                self.wrong("left open", issue.title)
            self.judge_names(issue, filing)

    def judge_names(self, issue, filing):
        names, finding = _names(filing), filing.finding
        if FLAKE.name in names:
            self.wrong("flake filed", issue.title)
        for name in names if finding else ():
            guilty = {each.pr for each in self.breaks if each.name == name}
            if not guilty & {suspect.pr for suspect in finding.suspects}:
                kind = "innocent named" if finding.culprit else "range lacks it"
                self.wrong("hidden, then doubted" if finding.doubts else kind, f"{name}: {issue.title}")
        for note in (remark[0] for remark in filing.remarks if remark[0].code == "fix_by"):
            if not any(int(note.values["by"].split()[0][1:]) in self.fixers.get(name, ()) for name in names):
                self.wrong("wrong fix", f"{issue.title}: {note.values['by']}")

    def tally(self):
        issues = self.issues()
        filed = Counter(name for _, filing in issues for name in _names(filing))
        for name, count in filed.items():
            if count > len({each.pr for each in self.breaks if each.name == name} or {0}):
                self.wrong("filed twice", name)
        findings = [filing.finding for _, filing in issues if filing.finding]
        self.counts += Counter(kind for kind, _ in self.mistakes)
        self.counts += {
            "breaks seen": sum(bool(cause.pr) for cause in self.seen),
            "drifts seen": sum(not cause.pr for cause in self.seen),
            "issues": len(issues),
            "with a PR": sum(bool(each.culprit and not each.doubts) for each in findings),
            "with a PR and a doubt": sum(bool(each.culprit and each.doubts) for each in findings),
            "with a range": sum(not each.culprit for each in findings),
            "with no cause": sum(filing.kind == "unexplained" for _, filing in issues),
            "runs": self.runs,
        }


def _names(filing):
    return {case.after.failure.name for case in filing.cases}


def play(seed, ticks=40):
    """Return a world's counts and its mistakes."""
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder), seed)
        world.play(ticks)
        return world.counts, list(world.mistakes.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for flag, default in {"--worlds": 200, "--ticks": 40, "--first": 0}.items():
        parser.add_argument(flag, type=int, default=default)
    args, total = parser.parse_args(), Counter(dict.fromkeys(MISTAKES, 0))
    with ProcessPoolExecutor() as pool:
        seeds = range(args.first, args.first + args.worlds)
        for counts, mistakes in pool.map(play, seeds, [args.ticks] * args.worlds):
            total.update(counts)
            print(*mistakes, sep="\n", end="\n" if mistakes else "", flush=True)
    print(*(f"{name}: {count}" for name, count in total.items()), sep="\n")


if __name__ == "__main__":
    main()
