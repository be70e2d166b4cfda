import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from wheelhound.cli.options import Builds, Json, Lang


def command(
    builds: Builds,
    ref: Annotated[
        str | None, Argument(metavar="[REF]", help="Check this build, not the installed Paddle.")
    ] = None,
    op: Annotated[str | None, Option(metavar="CALL", help="The suspect, as a line of an op list.")] = None,
    script: Annotated[
        Path | None,
        Option(metavar="FILE", help="Find the suspect: trace this script on the GPU and the CPU."),
    ] = None,
    interpreter: Annotated[
        str | None, Option(metavar="PATH", help="The Python that has Paddle. Default: python on PATH.")
    ] = None,
    as_json: Json = False,
    lang: Lang = None,
) -> None:
    """Tell whether a GPU fault is the machine's, the driver's or Paddle's."""
    from wheelhound.cli import terminal
    from wheelhound.reports.explanation import call_sentence
    from wheelhound.reports.render import render
    from wheelhound.reports.words import Words
    from wheelhound.workflows import doctor

    config = builds.load(lang=lang).on_this_machine()
    if ref or builds.package or builds.preset:
        with terminal.workspace(config) as workspace:
            diagnosis = doctor.diagnose(doctor.on_build(workspace, ref), op, script)
    else:
        with doctor.on_interpreter(interpreter or shutil.which("python") or sys.executable) as installed:
            diagnosis = doctor.diagnose(installed, op, script)
    print(
        diagnosis.public_json(indent=2)
        if as_json
        else render("doctor.md", Words(config.lang), d=diagnosis, call_sentence=call_sentence)
    )
    raise Exit(0 if diagnosis.verdict == "healthy" else 1)
