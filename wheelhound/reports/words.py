"""The sentences of a report, in English or Chinese."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from wheelhound._core.notes import Note


@cache
def _table(lang: str) -> dict[str, Any]:
    return tomllib.loads(files("wheelhound").joinpath(f"templates/{lang}.toml").read_text(encoding="utf-8"))


class Words:
    def __init__(self, lang: str | None) -> None:
        self.lang = lang or "en"
        self.details = _table(self.lang)["details"]

    def __call__(self, key: str, /, **values: object) -> str:
        entry: Any = _table(self.lang)
        for part in key.split("."):
            entry = entry[part]
        return str(entry).format(**values)

    def note(self, note: Note) -> str:
        return self(f"notes.{note.code}", **note.values)
