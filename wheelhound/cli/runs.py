import json
import sys
from typing import Annotated

from typer import Option

from wheelhound.cli.options import Json


def command(
    csv: Annotated[bool, Option("--csv", help="Print every outcome in the journal as CSV.")] = False,
    limit: Annotated[int, Option(metavar="N", min=1, help="List this many results.")] = 30,
    as_json: Json = False,
) -> None:
    """List saved results, newest first."""
    from wheelhound._core.config import register_secrets
    from wheelhound._core.home import Home
    from wheelhound._core.journal import Journal
    from wheelhound._core.results import SCHEMA
    from wheelhound.reports import history
    from wheelhound.reports.output import Output

    register_secrets()
    journal = Journal(Home())
    if csv:
        history.write_csv(journal, sys.stdout)
        return
    rows = [
        {
            "id": s.id,
            "time": s.at,
            "command": s.command,
            "summary": Output(s.result).headline(),
        }
        for s in journal.results(limit)
    ]
    if as_json:
        print(json.dumps({"schema": SCHEMA, "runs": rows}, indent=2))
    else:
        lines = ["{id:>4}  {time:.16}  {command:<8} {summary}".format(**row) for row in rows]
        print("\n".join(lines) or "No results yet. Try `wheelhound demo`.")
