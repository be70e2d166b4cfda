"""The one way in which anything is tried again."""

from collections.abc import Callable
from typing import TypeVar

import tenacity

T = TypeVar("T")
_TRIES = 3
_LONGEST_WAIT = 90


class Transient(Exception):
    """A fault that another try may not meet. `wait` is the pause in seconds that the server asked for."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


def _is_worth_a_try(error: BaseException) -> bool:
    return isinstance(error, Transient) and (error.wait or 0) <= _LONGEST_WAIT


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, Transient) and error.wait is not None:
        return error.wait
    return 0.25 * state.attempt_number


def retried(action: Callable[[], T]) -> T:
    """Call `action` up to three times while it raises Transient, and then let that error out."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_worth_a_try),
        stop=tenacity.stop_after_attempt(_TRIES),
        wait=_pause,
        reraise=True,
    )
    return retrying(action)
