"""The journal's outcomes as a table."""

from itertools import islice
from typing import TextIO

from wheelhound._core.journal import Journal
from wheelhound._core.secrets import redact, redact_data
from wheelhound._core.signatures import measured

_COLUMNS = [
    "time",
    "environment",
    "suite",
    "build",
    "commit",
    "test",
    "status",
    "seconds",
    "error",
    "message",
]


def _inert(value: object) -> object:
    """Spreadsheets run a cell that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def write_csv(journal: Journal, stream: TextIO) -> None:
    import pandas

    rows = (
        (
            at,
            environment,
            suite,
            run.build.ref,
            run.build.commit,
            redact_data(o.test),
            o.status,
            o.seconds,
            measured(o)[0],
            redact(o.summary),
        )
        for at, environment, suite, run in journal.every_run()
        for o in run.outcomes
    )
    header = True
    while (batch := list(islice(rows, 50_000))) or header:
        pandas.DataFrame(batch, columns=_COLUMNS).map(_inert).to_csv(stream, index=False, header=header)
        header = False
