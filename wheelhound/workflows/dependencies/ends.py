"""From a date or a file of pins to a set of dependencies."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from wheelhound import projects
from wheelhound._core.errors import NoBuild, UsageError
from wheelhound._core.text import half_width
from wheelhound.bisect.dependencies.sets import Mixer, PinSet, name_in
from wheelhound.bisect.dependencies.trials import End
from wheelhound.builds.git import parse_date
from wheelhound.runners.runner import Runner
from wheelhound.runners.venvs.pin_files import PinFiles
from wheelhound.workflows.dependencies.project import project_in

TODAY = "today"
_STEPS_BACK = [2**power for power in range(11)]  # in days, or in changes of a file


def date_of(ref: str | None) -> datetime | None:
    return parse_date(half_width(ref).strip()) if ref and not Path(ref).is_file() else None


def _is_file(ref: str | None) -> bool:
    return ref not in (None, TODAY) and not date_of(ref)


def _iso(moment: datetime | None) -> str | None:
    return (moment and f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}") or None


class Ends:
    """For one suite. `own` are the pins that install the project itself."""

    def __init__(self, runner: Runner, files: PinFiles, good: str | None, bad: str | None) -> None:
        self._files, self._refs = files, (good, bad)
        self._asked = [line.replace("-e ", "", 1) for line in runner.resolver.requested]
        project = None if self._asked else project_in(Path.cwd())
        self._implied, self._url = project.requirements if project else [], project and project.url
        self.stated = project.stated if project else self._asked
        self._constraints = tuple(project.constraints if project else ())
        self._needs, self._mixer, self.own = runner.suite.needs, Mixer(runner.executor, ()), list[str]()
        if self._url:
            pins = self._resolved("The project", self._mixer, self._implied).pins
            name = next(name for name, pin in pins.items() if pin.rstrip("/").endswith(f" @ {self._url}"))
            self._mixer, self.own = replace(self._mixer, own=name), [pins[name]]

    @property
    def asker(self) -> str:
        return self._mixer.own or "the project"

    def mixer(self) -> Mixer:
        """Return what makes the sets between the two ends. A file of pins overrules the folder's own requirements."""
        has_files, dates = any(map(_is_file, self._refs)), list(map(date_of, self._refs))
        until = max(filter(None, dates)) if dates[1] and not has_files and self._refs[0] != TODAY else None
        roots = self._asked or ([] if has_files else self._implied)
        constraints = () if has_files else self._constraints
        return replace(self._mixer, roots=tuple(roots), until=_iso(until), constraints=constraints)

    def _resolved(
        self,
        what: str,
        mixer: Mixer,
        lines: list[str],
        beside: PinSet | None = None,
        as_of: str | None = None,
    ) -> PinSet:
        undeclared = [need for line in lines for need in projects.of(name_in(line)).undeclared]
        mixer = replace(mixer, roots=(*lines, *undeclared, *self._needs))
        try:
            return mixer.resolve(preferred=beside.pins.values() if beside else (), as_of=as_of)
        except NoBuild as error:
            reason = str(error).partition("\n")[2]
            raise UsageError(
                f"{what} does not resolve:\n{reason}\nMend the requirements, or give another REF or --python."
            ) from None

    def end(self, ref: str | None, other: End | None = None) -> End:
        """Return a REF's set. What a file leaves open is as in the `other` end."""
        if ref and _is_file(ref):
            file = self._files.read(ref)
            lines = [*(line for line in file.lines if not self._is_own(line)), *self._asked]
            beside = other.pins if other and not file.written else None
            return End(ref, self._resolved(ref, self._mixer, lines, beside, file.written))
        mixer = replace(self._mixer, until=_iso(date_of(ref)), constraints=self._constraints)
        lines = [*self._project(), *self._beside_project]
        return End(ref or TODAY, self._resolved(f"As of {ref or TODAY}, the project", mixer, lines))

    @cached_property
    def _beside_project(self) -> list[str]:
        """What a file at the other end lists and nothing in it requires, such as a tool installed by hand."""
        listed = []
        for ref in filter(None, filter(_is_file, self._refs)):
            pins = self.end(ref).pins
            listed += [
                name if "==" in pin else pin for name, pin in pins.pins.items() if not pins.via.get(name)
            ]
        return listed

    def _is_own(self, line: str) -> bool:
        egg = "".join(re.findall(r"[#&]egg=([\w.-]+)", line))
        is_folder = line.partition("[")[0].rstrip("/.") in (self._url, str(Path.cwd()))
        return bool(self.own) and (is_folder or self._mixer.own in (name_in(line), name_in(egg)))

    def _project(self) -> list[str]:
        """Return its requirements; or else what the file at the other end lists, in any release."""
        if lines := self._asked or self._implied:
            return lines
        for ref in filter(None, filter(_is_file, self._refs)):
            return [re.sub(r"^([^;=]*)==[^\s;]+", r"\1", line) for line in self._files.read(ref).lines]
        raise UsageError(
            "There is no pyproject.toml, setup.py or requirements.txt here that lists dependencies. "
            "Name them with --requirements FILE or --with NAME."
        )

    def before(self, bad: End) -> Iterator[End]:
        """Yield ever earlier ends: from the history of the bad end's file, or else by date."""
        if _is_file(bad.name) and len(history := self._files.earlier(bad.name)) > 1:
            refs = [history[at] for at in (0, *_STEPS_BACK) if at < len(history) - 1] + history[-1:]
        else:
            start = date_of(bad.name) or datetime.now(UTC)
            refs = [f"{start - timedelta(days):%Y-%m-%d}" for days in _STEPS_BACK]
        seen, refusal = [bad.pins], None
        for ref in refs:
            try:
                end = self.end(ref, bad)
            except UsageError as error:
                refusal = refusal or error
                continue
            if end.pins not in seen:
                seen.append(end.pins)
                yield end
        if refusal and len(seen) == 1:
            raise refusal
