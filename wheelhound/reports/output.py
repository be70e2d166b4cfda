"""Any saved result in each of its forms."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wheelhound._core.home import write_whole
from wheelhound._core.journal import Saved
from wheelhound._core.results import Result
from wheelhound._core.secrets import redact
from wheelhound.reports import bisection
from wheelhound.reports.words import Words


def reopen(saved: Saved) -> Result:
    result = Result.model_validate_json(saved.json)
    result.id = saved.id
    return result


@dataclass(frozen=True)
class Output:
    result: Result
    lang: str | None = None

    def json(self) -> str:
        return redact(self.result.model_dump_json(indent=2))

    def verdict(self) -> str:
        return redact(bisection.verdict(self.result, Words(self.lang)))

    def markdown(self) -> str:
        return bisection.markdown(self.result, Words(self.lang))

    def html(self) -> str:
        return bisection.html(self.result, Words(self.lang))

    def write(self, folder: Path, logs: Path) -> None:
        write_whole(folder / "report.md", self.markdown())
        write_whole(folder / "report.html", self.html())
        write_whole(folder / "result.json", self.json() + "\n")
        (folder / "logs").mkdir(exist_ok=True)
        for name in self.result.logs():
            with suppress(FileNotFoundError):  # old logs are trimmed
                shutil.copyfile(logs / name, folder / "logs" / name)
