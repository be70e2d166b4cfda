"""Errors that end a command with a message and an exit code, never a traceback."""

from wheelhound._core.secrets import redact


class WheelhoundError(Exception):
    """Its message is for a person, so secrets are masked in it."""

    exit_code = 3

    def __init__(self, message: str = "") -> None:
        super().__init__(redact(message))


class UsageError(WheelhoundError):
    """Wrong usage or configuration. The message names the cause and the remedy."""

    exit_code = 2


class MachineError(WheelhoundError):
    """The machine, network or store failed. The same command continues later."""


class OutOfTime(MachineError):
    """A tick's time budget is spent."""


class PartOutOfTime(WheelhoundError):
    """The time for one bug report, or for one part of an explanation, is spent."""


class CorruptWheel(MachineError):
    """A wheel came damaged for the first time. The next time, it is a NoBuild."""


class NoWheel(UsageError):
    """A release has no wheel for this Python and machine."""


class NoBuild(UsageError):
    """This build cannot be had. A search steps over it; anywhere else it is an error."""
