"""Progress on stderr, and results on stdout."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wheelhound._core.config import Config
from wheelhound._core.errors import UsageError
from wheelhound._core.home import Home
from wheelhound._core.progress import Progress
from wheelhound._core.results import Result, Triage
from wheelhound._core.secrets import redact
from wheelhound.cli.options import Out
from wheelhound.runners.workspace import Workspace

_QUIET_SECONDS = 15  # between two lines about one run


class Lines(Progress):
    def __init__(self) -> None:
        self._last_word: dict[str, float] = {}  # on each run in progress

    def say(self, line: str) -> None:
        sys.stderr.write(redact(line) + "\n")

    def download(self, name: str, done: int, total: int) -> None:
        if done == total and done >= 1e6:
            self.say(f"{name}: fetched {done / 1e6:.0f} MB")

    def tests(self, name: str, done: int, total: int) -> None:
        now = time.monotonic()
        if done == total:
            self._last_word.pop(name, None)
        elif now - self._last_word.setdefault(name, now) >= _QUIET_SECONDS:
            self._last_word[name] = now
            self.say(f"{name}: {done:,} of {total:,} tests done")


class Bars(Progress):
    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        self.display = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[size]}"),
            console=Console(stderr=True, highlight=False),
            transient=True,
            redirect_stdout=False,
        )
        self._search = self.display.add_task("preparing", total=None, size="")
        self._bars: dict[str, Any] = {}
        self._most_builds = 1
        self._lock = threading.Lock()

    def say(self, line: str) -> None:
        self.display.console.print(redact(line), markup=False, emoji=False)

    def download(self, name: str, done: int, total: int) -> None:
        self._show(f"fetching {name}", done, total, f"{done / 1e6:.0f}/{total / 1e6:.0f} MB")

    def tests(self, name: str, done: int, total: int) -> None:
        self._show(f"testing {name}", done, total, f"{done:,}/{total:,}")

    def _show(self, label: str, done: int, total: int, size: str) -> None:
        with self._lock:
            if label not in self._bars:
                self._bars[label] = self.display.add_task(label, size="")
            self.display.update(self._bars[label], completed=done, total=total, size=size)
            if done == total:
                self.display.remove_task(self._bars.pop(label))

    def stop(self) -> None:
        self.display.stop()

    def remaining(self, builds: int, seconds: float) -> None:
        self._most_builds = max(self._most_builds, builds + 1)
        time = f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"
        text = f"about {builds} builds and {time} left" if builds else f"confirming, about {time} left"
        self.display.update(
            self._search, description=text, total=self._most_builds + 1, completed=self._most_builds - builds
        )


@contextmanager
def workspace(
    config: Config,
    output: Out | None = None,
    quiet: bool = False,
    budget: float | None = None,
    dry_run: bool = False,
) -> Iterator[Workspace]:
    """Open a workspace that reports on stderr. `quiet` shows progress on a terminal only."""
    if output and output.out:
        try:  # now, and not after an hour's search
            output.out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"Cannot make the folder {output.out}: {error.strerror}. Choose another --out."
            ) from None
    if not sys.stderr.isatty():
        with Workspace(config, Progress() if quiet else Lines(), budget, dry_run) as opened:
            yield opened
        return
    bars = Bars()
    with bars.display, Workspace(config, bars, budget, dry_run) as opened:
        yield opened


def deliver(result: Result, output: Out, lang: str | None, home: Home) -> None:
    """Print a result in the form that was asked for, and write its files."""
    from wheelhound.reports.output import Output

    forms = Output(result, lang)
    if output.out:
        forms.write(output.out, home.logs)
    if text := forms.json() if output.json else forms.verdict():
        print(text)
    if text and not output.json and (output.out or result.id):
        where = output.out / "report.md" if output.out else f"wheelhound report {result.id}"
        # Triage's verdict is a reply, to be pasted or piped whole.
        print(f"Report: {where}", file=sys.stderr if isinstance(result, Triage) else sys.stdout)
