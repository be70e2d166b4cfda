"""Errors that end a command with a message and an exit code, never a traceback."""


class WheelhoundError(Exception):
    exit_code = 3


class UsageError(WheelhoundError):
    """Wrong usage or configuration. The message names the cause and the remedy."""

    exit_code = 2


class MachineError(WheelhoundError):
    """The machine, network or store failed. The same command continues later."""


class NoBuild(UsageError):
    """This build cannot be had. A search steps over it; anywhere else it is an error."""
