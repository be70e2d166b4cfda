"""What the dashboard is made from."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from wheelhound._core.watching import Filing, SuiteState, TickLog, suite_key


@dataclass(frozen=True)
class Watched:
    title: str
    environments: list[str]
    suites: list[str]
    ticks: list[TickLog]  # oldest first
    last_success: str | None
    overdue: float | None  # seconds after it
    states: dict[str, SuiteState]
    filings: list[Filing]

    def places(self) -> Iterator[tuple[str, str, SuiteState]]:
        """Yield each configured suite and environment that has been run, with its state."""
        for suite in self.suites:
            for environment in self.environments:
                if state := self.states.get(suite_key(environment, suite)):
                    yield suite, environment, state

    @cached_property
    def by_id(self) -> dict[str, Filing]:
        return {filing.id: filing for filing in self.filings}


def minute(time: str) -> str:
    """Return one of the journal's times, which are in UTC, for reading."""
    return f"{time[:10]} {time[11:16]}"


def link(filing: Filing) -> str:
    """Return the address of a filing's issue, or of its page here if the tracker is a folder."""
    is_served = filing.url and filing.url.startswith(("http://", "https://"))
    return filing.url if filing.url and is_served else f"findings/{filing.id}.html"
