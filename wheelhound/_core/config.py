"""`wheelhound.toml`, and the flags that override it."""

import difflib
import math
import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from packaging.utils import canonicalize_name
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from wheelhound._core import secrets
from wheelhound._core.errors import UsageError
from wheelhound._core.model import Record
from wheelhound._core.text import half_width
from wheelhound._core.toml import read_toml
from wheelhound.projects import PRESETS

FILE_NAME = "wheelhound.toml"
DEFAULT_MAX_RUNS = 400
MAX_MATRIX = 10_000
Scalar = str | int | float | bool


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression ({error}); escape brackets with a backslash") from None
    return pattern


def _check_preset(name: str) -> str:
    if name not in PRESETS:
        raise ValueError(f"unknown preset; choose one of {', '.join(PRESETS)}")
    return name


def _check_python(value: object) -> object:
    if isinstance(value, float):
        raise ValueError('put the version in quotes, as in "3.10": a bare 3.10 means 3.1')
    return value


def _share(value: object) -> object:
    if isinstance(value, str) and (text := half_width(value).strip()).endswith("%"):
        return float(text[:-1]) / 100
    if isinstance(value, int | float) and value > 1:
        raise ValueError(f'write a share such as 0.1, or a percentage in quotes: "{value:g}%"')
    return value


def _words(command: str) -> list[str]:
    """Split a command as a shell would, and also at the odd spaces that come with pasted text."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace += "\xa0\u2007\u202f\u3000"
    lexer.whitespace_split, lexer.commenters = True, ""
    return list(lexer)


def _check_encoding(text: str) -> str:
    if re.search("[\\ud800-\\udfff]", text):
        raise ValueError(
            "it has bytes that are not UTF-8; set the terminal to UTF-8, or put them in a script"
        )
    return text


Name = Annotated[str, AfterValidator(lambda v: half_width(v).strip())]
Place = Annotated[str, AfterValidator(str.strip)]  # a path may well hold full-width characters
Pattern = Annotated[str, AfterValidator(_check_pattern)]
Command = Annotated[list[str], BeforeValidator(lambda v: _words(v) if isinstance(v, str) else v)]
Words = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Share = Annotated[float, Field(gt=0), BeforeValidator(_share)]
Variable = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) in (int, float) else v)]


class Table(Record):
    """A table of the configuration. It cannot be edited: `but` gives a changed copy."""

    model_config = ConfigDict(
        alias_generator=lambda name: name.rstrip("_").replace("_", "-"),
        populate_by_name=True,
        frozen=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in keys and key not in cls.model_fields:
                nearest = difflib.get_close_matches(key, keys, n=1, cutoff=0)[0]
                raise ValueError(f"unknown key `{key}`; the nearest valid key is `{nearest}`")
        return data


class Environment(Table):
    """Where builds come from and what they run in. The top level gives every environment's defaults."""

    package: Name | None = None
    index_url: Place | None = None
    pre: bool = False
    repo: Place | None = None
    branch: Place | None = None
    wheel_url: Place | None = None
    build: bool = False
    builder: Place | None = None
    subdirectory: Place | None = None
    preset: Annotated[Name, AfterValidator(_check_preset)] | None = None
    verify_wheels: bool = False
    python: Annotated[Place, BeforeValidator(_check_python)] | None = None
    container: Annotated[Name, Field(min_length=1)] | None = None
    setup: Annotated[Place, AfterValidator(_check_encoding)] | None = None
    with_: Words = []
    requirements: Words = []
    env: dict[str, Variable] = {}
    timeout: float = Field(default=1800, gt=0)
    resources: dict[str, float] = {}
    image: str | None = None
    build_command: str | None = None


Backend = Literal["cpu", "onednn", "gpu", "trt_fp32", "trt_fp16", "trt_int8"]


class SuiteSettings(Table):
    command: Command | None = None
    ops: bool | str = False  # a file of op calls, or true for the built-in ones
    accuracy: bool | str = False  # an exported model, or true for the built-in models and probes
    cwd: str = "."
    url: str | None = None
    timeout: float | None = Field(default=None, gt=0)
    match: Pattern | None = None
    metric: Pattern | None = None
    threshold: Share = 0.1
    better: Literal["lower", "higher"] | None = None
    matrix: dict[str, Annotated[list[Scalar], Field(min_length=1)]] = {}
    expect_failure: list[dict[str, Scalar]] = []
    exclude: list[dict[str, Scalar]] = []
    device: Literal["cpu", "gpu"] = "cpu"
    memory: Annotated[ByteSize, Field(gt=0)] | None = None
    references: str | None = None
    inputs: str | None = None
    backends: list[Backend] | None = None
    tolerances: dict[Backend, Annotated[float, Field(ge=0)]] = {}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.command, self.ops, self.accuracy))) != 1:
            raise ValueError("give exactly one of `command`, `ops` and `accuracy`")
        if self.command and (self.references or self.memory):
            raise ValueError("`references` and `memory` go with `ops` or `accuracy`, and not with `command`")
        if math.prod(map(len, self.matrix.values())) > MAX_MATRIX:
            raise ValueError(f"the matrix is over the limit of {MAX_MATRIX:,} cases; split the suite")
        for rules, extra in ((self.expect_failure, "match"), (self.exclude, "reason")):
            for key, value in (pair for rule in rules for pair in rule.items()):
                if key == extra == "match":
                    _check_pattern(str(value))
                elif key != extra and value not in self.matrix.get(key, ()):
                    raise ValueError(
                        f"`{key} = {value!r}` is not in the matrix; a rule takes its values and `{extra}`"
                    )
        return self


class TrackerSettings(Table):
    kind: Literal["folder", "github", "gitea", "forgejo"] = "folder"
    folder: str = "wheelhound-issues"
    url: str | None = Field(default=None, pattern="^https?://")
    repo: str | None = Field(default=None, pattern=r"^[\w.-]+/[\w.-]+$")
    token_env: str | None = None
    token_file: str | None = None
    labels: Words = []

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.kind == "folder") != (self.repo is None):
            raise ValueError('give both `kind` ("github" or "gitea") and `repo` ("owner/name"), or neither')
        if self.kind in ("gitea", "forgejo") and not self.url:
            raise ValueError("give the server's `url`")
        return self


class WatchSettings(Table):
    budget: float | None = Field(default=None, gt=0)
    overdue: float | None = Field(default=None, gt=0)
    site: str = "wheelhound-site"
    triage_label: str | None = None


class TriageSettings(Table):
    allow: Words = []
    timeout: float = Field(default=120, gt=0)
    budget: float = Field(default=900, gt=0)
    memory: ByteSize = ByteSize(8 * 10**9)


class RepositorySettings(Table):
    """Where a dependency's commits come from."""

    repo: Place
    wheel_url: Place | None = None
    build: bool = False
    builder: Place | None = None
    subdirectory: Place | None = None


class Config(Environment):
    environments: dict[str, Environment] = {}
    suites: dict[str, SuiteSettings] = {}
    tracker: TrackerSettings = Field(default_factory=TrackerSettings)
    watch: WatchSettings = Field(default_factory=WatchSettings)
    triage: TriageSettings = Field(default_factory=TriageSettings)
    repositories: dict[str, RepositorySettings] = {}
    dependencies: bool = False
    explain: bool = False
    explain_budget: float = Field(default=300, gt=0)
    lang: Literal["en", "zh"] | None = None
    mention: Words = []
    confidence: float = Field(default=0.99, ge=0.5, le=0.9999)
    max_runs: int = Field(default=DEFAULT_MAX_RUNS, ge=2)
    jobs: int = Field(default=1, ge=1, le=256)
    cluster: str | None = None
    cache_size: ByteSize = ByteSize(30 * 10**9)

    def on_this_machine(self) -> Self:
        """Return the configuration for a command that has no --jobs or --cluster."""
        return self.but(cluster=None, jobs=1)

    def chosen(self, names: list[str] | None = None) -> dict[str, Environment]:
        """Return the named environments, or all of them."""
        for name in names or ():
            if name not in self.environments:
                raise UsageError(f"No environment is named {name}. Known: {', '.join(self.environments)}.")
        return {name: self.environments[name] for name in names or self.environments}

    @property
    def first(self) -> tuple[str, Environment]:
        """The first environment and its name, for commands that use only one."""
        return next(iter(self.environments.items()))


def load(path: Path | None = None, flags: Mapping[str, Any] | None = None) -> Config:
    """Read the configuration. Each environment comes back complete: defaults, its own keys, then flags."""
    if path is None and Path(FILE_NAME).exists():
        path = Path(FILE_NAME)
    written = _validate(read_toml(path), f"{path}: ", "") if path else Config()
    given = {key: value for key, value in (flags or {}).items() if value not in (None, [], {})}
    flagged = _validate(given, "", "--")
    here, folder = Path.cwd(), path.absolute().parent if path else Path.cwd()
    config = written.but(**_set(flagged))
    environments = {
        name: _combine(_anchor(written, folder), _anchor(own, folder), _anchor(flagged, here))
        for name, own in (written.environments or {"default": Environment()}).items()
    }
    tracker = config.tracker
    if tracker.token_env:
        secrets.register({"TOKEN": os.environ.get(tracker.token_env, "")})
    for environment in environments.values():
        secrets.register(environment.env)

    def absolute(place: str | None) -> str | None:
        return place and str(folder / Path(place).expanduser())

    return config.but(
        environments=environments,
        repositories={
            canonicalize_name(name): _anchored(own, folder) for name, own in config.repositories.items()
        },
        tracker=tracker.but(folder=absolute(tracker.folder), token_file=absolute(tracker.token_file)),
        watch=config.watch.but(site=absolute(config.watch.site)),
        suites={name: suite.but(cwd=absolute(suite.cwd)) for name, suite in config.suites.items()},
    )


def register_secrets() -> None:
    """Have the secrets in the working directory's configuration masked, for a command that needs none of it."""
    with suppress(UsageError):
        load()


def parse_size(text: str, flag: str) -> int:
    try:
        return int(TypeAdapter(ByteSize).validate_python(text))
    except ValidationError as error:
        raise UsageError(f"{flag}: {explain(error)}. Write it like 10GB.") from None


def _validate(data: Mapping[str, Any], source: str, prefix: str) -> Config:
    try:
        return Config.model_validate(data)
    except ValidationError as error:
        raise UsageError(explain(error, source, prefix)) from None


def explain(error: ValidationError, source: str = "", prefix: str = "--") -> str:
    problems = []
    for problem in error.errors():
        place = ".".join(map(str, problem["loc"])).replace("_", "-" if prefix else "_")
        place = prefix + place if place else "" if prefix else "top level"
        problems.append(f"{source}{place}: {problem['msg'].removeprefix('Value error, ')}".lstrip(": "))
    return "\n".join(problems)


def _set(table: BaseModel) -> dict[str, Any]:
    return {name: getattr(table, name) for name in table.model_fields_set}


def is_url(location: str) -> bool:
    return bool(re.match(r"[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+:", location))


def _anchor(table: Environment, folder: Path) -> dict[str, Any]:
    """The keys that were set, with the preset spelt out and local paths made absolute."""
    keys = {name: value for name, value in _set(table).items() if name in Environment.model_fields}
    for name in ("repo", "wheel_url", "index_url"):
        if keys.get(name) and not is_url(keys[name]):
            slash = "/" if keys[name].endswith("/") else ""
            keys[name] = str(folder / Path(keys[name]).expanduser()) + slash
    if table.requirements:
        keys["requirements"] = [str(folder / Path(name).expanduser()) for name in table.requirements]
    if table.with_:
        is_path = re.compile(r"\.{1,2}(/|$)|[^@]*\.whl$").match
        keys["with_"] = [str(folder / r) if is_path(r) and not is_url(r) else r for r in table.with_]
    return PRESETS.get(table.preset or "", {}) | keys


def _anchored(table: RepositorySettings, folder: Path) -> RepositorySettings:
    whole = _combine(_anchor(Environment(**_set(table)), folder))
    return RepositorySettings(**whole.model_dump(include=set(RepositorySettings.model_fields)))


def _combine(*layers: dict[str, Any]) -> Environment:
    merged: dict[str, Any] = {"env": {}, "with_": [], "requirements": []}
    for layer in layers:
        added = {
            "env": merged["env"] | layer.get("env", {}),
            **{name: merged[name] + layer.get(name, []) for name in ("with_", "requirements")},
        }
        merged |= layer | added
    if merged.get("builder"):
        merged.setdefault("build", True)
    return Environment(**merged)
