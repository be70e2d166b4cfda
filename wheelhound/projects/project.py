"""What Wheelhound can know about a project. The defaults are for one of which it knows nothing."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_NEVER = re.compile("(?!)")


@dataclass(frozen=True)
class LogFormat:
    """Patterns for a project's own error output. In each, the group that matched is the value."""

    error_class: re.Pattern[str] = _NEVER
    operator: re.Pattern[str] = _NEVER
    crashed_kernel: re.Pattern[str] = _NEVER
    native_source: re.Pattern[str] = _NEVER
    headline: re.Pattern[str] = _NEVER  # what comes right before the message proper
    faults: Mapping[str, re.Pattern[str]] = field(default_factory=dict)  # by the values of `model.Fault`


@dataclass(frozen=True)
class Project:
    module: str = ""  # what its users import
    distribution: str = ""
    gpu_distribution: str | None = None
    nicknames: tuple[str, ...] = ()  # what else bug reports call it
    presets: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    undeclared: tuple[str, ...] = ()  # imported, but missing from the wheel's metadata
    env: Mapping[str, str] = field(default_factory=dict)  # pinned, because builds differ in their default
    synchronous_env: Mapping[str, str] = field(default_factory=dict)  # makes a CUDA error show at its op
    build_facts: Mapping[str, str] = field(
        default_factory=dict
    )  # names in its version file, and their labels
    customary_imports: Mapping[str, str] = field(default_factory=dict)  # by the name that they bind
    download_folders: tuple[str, ...] = ()  # under the home folder; they hold nothing that a build makes
    bilingual_form: bool = False  # its bug form's headings are in Chinese and English
    logs: LogFormat = LogFormat()
