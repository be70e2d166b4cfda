"""Commands of our own making, which may bring a script with them."""

import os
from collections.abc import Mapping
from pathlib import Path

from wheelhound._core.home import empty_folder
from wheelhound._core.model import Outcome
from wheelhound.runners.shell import Shell
from wheelhound.runners.suites.command import CommandSuite
from wheelhound.runners.suites.outcomes import OutcomeReader


class ScratchSuite(CommandSuite):
    """One command. With a `script`, it starts in a folder that holds that, and none of the user's is written to."""

    script: tuple[str, str] | None = None  # its name and its text
    at_home: bool = False  # the script is only data, at $WHEELHOUND_SCRIPT, and it starts in `cwd`
    neighbours: list[str] = []  # the folders whose files are linked in beside it, from `cwd`
    answers: bool = False  # the `text` of a pass is all that the command printed

    def _outcomes(
        self, shell: Shell, reader: OutcomeReader, tests: list[str] | None, variables: Mapping[str, str]
    ) -> list[Outcome]:
        (command,) = self.commands
        folder = self._folder(shell)
        if folder and self.script and self.at_home:
            variables = {**variables, "WHEELHOUND_SCRIPT": str(folder / self.script[0])}
        ended = shell.start(command.argv, variables, folder=None if self.at_home else folder)
        if self.answers and not (ended.code or ended.timed_out):
            return [Outcome(test=command.test, status="pass", text=ended.stdout)]
        return [reader.of_command(command.test, ended)]

    def _folder(self, shell: Shell) -> Path | None:
        if not self.script:
            return None
        folder, (name, text) = shell.exchange / "script", self.script
        empty_folder(folder)
        (folder / name).write_text(text, encoding="utf-8")
        for neighbour in self.neighbours:
            for entry in Path(shell.cwd, neighbour).glob("[!.]*"):
                if entry.exists() and not os.path.lexists(folder / entry.name):
                    (folder / entry.name).symlink_to(entry.resolve())
        return folder
