import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from wheelhound._core.errors import UsageError
from wheelhound.cli.options import ConfigFile


def command(
    when: Annotated[str, Option(metavar="CRON", help="Five cron fields, or @daily.")] = "17 * * * *",
    install: Annotated[bool, Option("--install", help="Add the line to your crontab, or update it.")] = False,
    remove: Annotated[bool, Option("--remove", help="Take the line out of your crontab.")] = False,
    config: ConfigFile = None,
) -> None:
    """Print, install or remove the crontab line that runs `watch`."""
    from wheelhound._core.config import FILE_NAME, load
    from wheelhound.workflows.watch import schedule

    path = (config or Path(FILE_NAME)).absolute()
    if install and remove:
        raise UsageError("Give either --install or --remove, not both.")
    if remove:
        print("Removed." if schedule.replace(path, None) else f"No line for {path} was installed.")
        return
    tracker, line = load(path).tracker, schedule.line(path, when)
    if install:
        schedule.replace(path, line)
    print(line)
    if names := schedule.left_out():
        print(
            f"The line leaves out {', '.join(names)}, to keep a login out of the crontab, so ticks may use another "
            "index or proxy. Put the login in ~/.netrc and give the URL without it, or use pip.conf or uv.toml.",
            file=sys.stderr,
        )
    if tracker.kind != "folder" and not tracker.token_file:
        print("cron will not have your token variable. Give the tracker a `token-file`.", file=sys.stderr)
