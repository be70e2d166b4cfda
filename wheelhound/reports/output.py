"""Any saved result in each of its forms."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wheelhound._core.home import mark_as_output, write_whole
from wheelhound._core.results import Comparison, Event, Result, Tick, Triage
from wheelhound._core.secrets import redact
from wheelhound.reports import bisection, comparison, triage
from wheelhound.reports.explanation import Why
from wheelhound.reports.render import as_page
from wheelhound.reports.words import Words


def describe_events(events: list[Event], dry_run: bool, t: Words) -> str:
    lines = []
    for event in events:
        would = t("watch.dry_run") if dry_run else ""
        lines += [f"{would}{t('watch.' + event.action)}{t('colon')}{event.title} {event.url or ''}".rstrip()]
        if event.text:
            lines.append(event.text)
    return redact("\n".join(lines))


@dataclass(frozen=True)
class Output:
    """A result as JSON, Markdown, HTML, or a few lines for the terminal."""

    result: Result
    lang: str | None = None

    def json(self) -> str:
        return self.result.public_json(indent=2)

    @property
    def _words(self) -> Words:
        return Words(self.lang or (self.result.lang if isinstance(self.result, Triage) else None))

    def headline(self) -> str:
        result, t = self.result, self._words
        if isinstance(result, Triage):
            return triage.headline(result, t)
        if isinstance(result, Comparison):
            return comparison.headline(result, t)
        return next((view.title for view in bisection.views(result, t)), t("no_finding"))

    def verdict(self) -> str:
        result, t = self.result, self._words
        if isinstance(result, Triage):
            return self.markdown().rstrip()
        if isinstance(result, Tick):  # empty when nothing happened, so that cron sends no mail
            said = describe_events(result.events, result.dry_run, t)
            return redact("\n".join(filter(None, (said, result.incomplete))))
        return redact(
            comparison.verdict(result, t) if isinstance(result, Comparison) else bisection.verdict(result, t)
        )

    def markdown(self) -> str:
        result, t = self.result, self._words
        if isinstance(result, Triage):
            return triage.markdown(result, t)
        return (
            comparison.markdown(result, t)
            if isinstance(result, Comparison)
            else bisection.markdown(result, t)
        )

    def html(self) -> str:
        if isinstance(self.result, Triage | Comparison):
            return as_page(self.headline(), self.markdown().partition("\n")[2], self._words)
        return bisection.html(self.result, self._words)

    def write(self, folder: Path, logs: Path) -> None:
        if folder.absolute() != Path.cwd():
            mark_as_output(folder)
        write_whole(folder / "report.md", self.markdown())
        write_whole(folder / "report.html", self.html())
        write_whole(folder / "result.json", self.json() + "\n")
        for number, finding in enumerate(self.result.findings, 1):
            for fold in Why(finding, self._words).folds:
                if fold.file:
                    write_whole(folder / f"{number}-{fold.file}", redact(fold.text))
        (folder / "logs").mkdir(exist_ok=True)
        for name in self.result.logs():
            with suppress(FileNotFoundError):  # old logs are trimmed
                shutil.copyfile(logs / name, folder / "logs" / name)
