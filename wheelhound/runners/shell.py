"""Start commands in one assembled venv, and keep their log."""

import os
import shlex
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wheelhound import projects
from wheelhound._core import process, secrets
from wheelhound._core.config import Environment, is_url
from wheelhound._core.errors import UsageError
from wheelhound._core.home import empty_folder
from wheelhound._core.text import plain, tail
from wheelhound.builds.wheel import Outline
from wheelhound.runners.files.view import View
from wheelhound.runners.launchers.launcher import Launch, Launcher

_LOG_CHARACTERS = 32 << 20


def variables_for(environment: Environment, package: str, launcher: Launcher) -> dict[str, str]:
    """Return the variables that a test of this package gets, apart from those of its venv."""
    ours = {"PYTHONUNBUFFERED": "1", "PYTHONNOUSERSITE": "1", "PYTHONUTF8": "1"}
    return {**ours, **projects.of(package).env, **launcher.inherited(), **environment.env}


@dataclass(frozen=True)
class Site:
    """Where and how one run's commands start."""

    venv: Path
    cwd: str
    named: Sequence[str]  # the other files and folders that the suite uses
    rooms: Sequence[str]  # where the build's set-up ran
    view: View
    launcher: Launcher
    timeout: float  # for each test
    gpu: Mapping[str, str]  # the variables that confine it to one
    cancel: threading.Event
    count: Callable[[int, int], None]  # is told how many tests are done, and of how many


class Shell:
    """For one run. `exchange` is an empty folder that it shares with `guest`."""

    def __init__(self, site: Site, environment: Environment, wheel: Outline) -> None:
        self._site, self.package, self.modules, self.timeout = site, wheel.name, wheel.modules, site.timeout
        self.path, self.cwd, self.view_root = site.view.path, site.cwd, site.view.root
        self.count, self.version = site.count, wheel.version
        self.exchange = site.venv.parent / "exchange"
        self._log: list[str] = []
        secrets.register(environment.env)
        empty_folder(self.exchange)
        (self.exchange / "proof").touch()
        local = [environment.repo] if environment.repo and not is_url(environment.repo) else []
        checkouts = [os.path.realpath(root + repo) for repo in local for root in ("", site.view.root)]
        (self.exchange / "watched").write_bytes(os.fsencode("\0".join([*checkouts, *wheel.modules])))
        env = variables_for(environment, wheel.name, site.launcher)
        self.variables = {name: self._seen(value) if name != "PATH" else value for name, value in env.items()}
        self.variables |= {
            "PATH": f"{site.venv}/bin{os.pathsep}{env['PATH']}",
            "VIRTUAL_ENV": str(site.venv),
            **site.gpu,
        }
        if site.view.temp:
            self.variables["TMPDIR"] = site.view.temp

    def _seen(self, word: str) -> str:
        """Lead a word such as `/a/b`, `--out=/a/b` or `/a:/b` into the view."""
        option, equals, paths = word.rpartition("=")
        return option + equals + ":".join(map(self.path, paths.split(":")))

    def seen(self, argv: list[str]) -> list[str]:
        """Return a command line as its process gets it."""
        return list(map(self._seen, argv))

    @property
    def log(self) -> str:
        """Every command so far with its output, fit for a person."""
        return secrets.redact("".join(self._log))

    def note(self, output: str) -> None:
        """Add output that the last command did not get to pass on."""
        if output:
            self._log.append(f"{self.tidy(output)}\n")

    def tidy(self, output: str) -> str:
        """Return output as it would read in any venv and any view."""
        output = plain(output).replace(str(self._site.venv), "<venv>")
        view = self._site.view
        output = output.replace(view.root, "") if view.root else output
        return output.replace(view.temp, os.path.dirname(view.temp)) if view.temp else output

    def start(
        self,
        argv: list[str],
        variables: Mapping[str, str] = {},
        heartbeat: Callable[[], object] = lambda: None,
        attached: bool = False,
        folder: Path | None = None,
    ) -> process.Exit:
        """Run a command to its end, in `folder` or the suite's. Its timeout restarts whenever `heartbeat` changes."""
        site = self._site
        launch = Launch(
            argv=self.seen(argv),
            env={**self.variables, **variables},
            cwd=folder or Path(self.path(site.cwd)),
            venv=site.venv,
            shared=[site.cwd, *site.named],
            own=[str(site.venv.parent), *site.rooms, *filter(None, [site.view.root])],
            timeout=site.timeout,
            heartbeat=heartbeat,
            cancel=site.cancel,
            attached=attached,
        )
        try:
            ended = site.launcher.run(launch)
        except OSError as error:
            if error.filename != launch.argv[0]:
                raise
            raise UsageError(f"Cannot start {argv[0]}: {error.strerror}. Check its first line.") from None
        if ended.overstepped:
            ended = replace(ended, stderr=f"{ended.stderr}\nMemoryError: past the sandbox's limits")
        self.imported()
        how = "timed out" if ended.timed_out else f"exit {ended.code}"
        entry = f"$ {shlex.join(argv)}\n{self.tidy(ended.output)}\n[{how} after {ended.seconds:.2f} s]\n"
        self._log.append(entry if sum(map(len, self._log)) < _LOG_CHARACTERS else tail(entry) + "\n")
        return ended

    def imported(self) -> bool:
        """Tell whether the package was imported. Raise UsageError if it came from outside the venv."""
        places = os.fsdecode((self.exchange / "proof").read_bytes()).splitlines()
        if shadow := next(filter(None, places), None):
            raise UsageError(
                f"The test imported {self.tidy(shadow)}, which shadows the wheel under test. Run it from a folder "
                "outside the source tree (`pytest --pyargs PACKAGE` for tests that ship in the wheel), or, if "
                "the tests lie outside the package's folder, give that tree as --repo."
            )
        return bool(places) or self._site.launcher.is_sealed or not self.package
