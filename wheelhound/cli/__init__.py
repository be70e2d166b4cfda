"""Private. One module per command: parse, call, print.

Commands import what they call only when they run, so that `--help` is quick.
"""

import gc
import signal
import sys
import traceback
from typing import Annotated

import typer

from wheelhound import __version__
from wheelhound._core.errors import WheelhoundError
from wheelhound._core.secrets import redact
from wheelhound.cli import (
    bisect,
    cache,
    compare,
    demo,
    doctor,
    init,
    mark,
    report,
    run,
    runs,
    schedule,
    triage,
    watch,
)
from wheelhound.cli.options import expand

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"wheelhound {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Bisect a package's wheels, and write the issue that names the PR. Try `wheelhound demo`."""


for _module in (bisect, compare, triage, run, watch, schedule, mark, doctor, report, runs, cache, init, demo):
    app.command(_module.__name__.rpartition(".")[2])(expand(_module.command))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    gc.set_threshold(50_000)  # imports and long histories make many objects and no garbage
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="wheelhound")
    except WheelhoundError as error:
        print(f"wheelhound: {redact(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        remedy = "Mend that (for space, see `wheelhound cache`), then run the same command again."
        print(f"wheelhound: the machine failed: {redact(str(error))}. {remedy}", file=sys.stderr)
        sys.exit(3)
    except Exception:
        # Python's own exit code would be 1, which scripts read as a verdict.
        print(
            f"{redact(traceback.format_exc())}wheelhound: that is a bug. Please report it.", file=sys.stderr
        )
        sys.exit(3)
    finally:
        gc.freeze()  # or Python spends a quarter of a second on collecting them as it ends
