"""What the lower layers tell whoever is watching. This base class tells nobody."""


class Progress:
    def say(self, line: str) -> None:
        """Something finished, or was decided."""

    def download(self, name: str, done: int, total: int) -> None:
        """`done == total` ends a download."""

    def tests(self, name: str, done: int, total: int) -> None:
        """So many tests of a run on this build are over. `done == total` ends it."""

    def stop(self) -> None:
        """Another program is about to use the terminal."""

    def remaining(self, builds: int, seconds: float) -> None:
        """An estimate for the search in hand."""
