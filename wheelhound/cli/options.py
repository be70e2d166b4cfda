"""Groups of options that mean the same in every command."""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from wheelhound._core.errors import UsageError

if TYPE_CHECKING:
    from wheelhound._core.config import Config

ConfigFile = Annotated[Path | None, Option("--config", metavar="FILE", help="Default: ./wheelhound.toml.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on stdout.")]
Lang = Annotated[str | None, Option(metavar="en|zh", help="The report's language.")]
Command = Annotated[
    list[str] | None, Argument(metavar="[-- COMMAND...]", help="Exit 0 passes, 125 is untestable.")
]
Suites = Annotated[list[str] | None, Option("--suite", metavar="NAME", help="A suite to run. Repeatable.")]
Tests = Annotated[
    list[str] | None, Option("--test", metavar="ID", help="Only this test of the suite. Repeatable.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would be posted; post and remember nothing.")]
Explain = Annotated[bool, Option("--explain", help="Go on to the lines, the op and a small reproducer.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Test this many builds at once.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Send runs to this Dask scheduler.")]


@dataclass(frozen=True)
class Builds:
    """Where builds come from, and what they run in."""

    package: Annotated[str | None, Option(metavar="NAME", help="Use this package's releases.")] = None
    index_url: Annotated[str | None, Option(metavar="URL", help="Default: uv's or pip's index.")] = None
    pre: Annotated[bool, Option("--pre", help="Include pre-releases and nightlies.")] = False
    repo: Annotated[str | None, Option(metavar="PATH|URL", help="The git repository. It is only read.")] = (
        None
    )
    branch: Annotated[str | None, Option(metavar="NAME", help="For dates and the newest commit.")] = None
    wheel_url: Annotated[
        str | None,
        Option(metavar="TEMPLATE", help="Each commit's wheel or its folder, with {commit} or {short}."),
    ] = None
    build: Annotated[bool, Option("--build", help="Build from source where there is no wheel.")] = False
    builder: Annotated[
        str | None, Option(metavar="COMMAND", help="A shell command that builds the wheel in a checkout.")
    ] = None
    subdirectory: Annotated[
        str | None, Option(metavar="DIR", help="The package's folder in the repository. Default: found.")
    ] = None
    preset: Annotated[
        str | None, Option(metavar="NAME", help="A known pipeline, such as paddle-cuda118.")
    ] = None
    verify_wheels: Annotated[
        bool, Option("--verify-wheels", help="Download whole wheels, and check the index's hashes.")
    ] = False
    python: Annotated[str | None, Option(metavar="X.Y", help="The builds' Python, 3.7 and up.")] = None
    container: Annotated[
        str | None, Option(metavar="IMAGE", help="Run set-up and tests in this Podman or Docker image.")
    ] = None
    setup: Annotated[
        str | None, Option(metavar="COMMAND", help="A shell command to run once for each build, in its venv.")
    ] = None
    with_: Annotated[list[str] | None, Option("--with", metavar="REQUIREMENT", help="Install this too.")] = (
        None
    )
    requirements: Annotated[list[str] | None, Option(metavar="FILE", help="Install these too.")] = None
    env: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="Set a variable for tests. KEY alone passes yours on."),
    ] = None
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="For each test. Default: 1800.")] = None
    environment: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this configured environment. Repeatable.")
    ] = None
    config: ConfigFile = None

    def load(self, **more: object) -> "Config":
        from wheelhound._core import config

        flags = {key: value for key, value in vars(self).items() if value is not False}
        flags["env"] = dict(map(_variable, self.env or ()))
        del flags["environment"], flags["config"]
        loaded = config.load(self.config, flags | more)
        return loaded.but(environments=loaded.chosen(self.environment))


def _variable(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not name or (not equals and name not in os.environ):
        raise UsageError(f"--env {name} is not KEY=VALUE, and no variable of that name is set.")
    return name, value if equals else os.environ[name]


@dataclass(frozen=True)
class Out:
    json: Json = False
    out: Annotated[Path | None, Option(metavar="DIR", help="Write the reports, JSON and logs here.")] = None
    lang: Lang = None


def expand(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each group in place of the group."""
    own = inspect.signature(command).parameters.values()
    groups = {p.name: p.annotation for p in own if p.annotation in (Builds, Out)}
    shown = [p for p in own if p.name not in groups]
    shown += [p for group in groups.values() for p in inspect.signature(group).parameters.values()]

    @functools.wraps(command)
    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(
                **{field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            )
        command(**values)

    call.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in shown])  # type: ignore[attr-defined]
    call.__annotations__ = {p.name: p.annotation for p in shown}
    return call
