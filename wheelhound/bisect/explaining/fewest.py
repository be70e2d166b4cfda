"""Pure: the fewest of some changes that still do what all of them do."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import TypeVar

T = TypeVar("T")
_MOST_PAIRED = 8


def ever_fewer(items: Sequence[T], suffice: Callable[[list[T]], bool]) -> Iterator[list[T]]:
    """Yield ever smaller subsets that suffice. From the last, no item can be taken. The likeliest items come first.

    One change may need another, so a subset can fail for any reason. Only those that suffice are believed.
    """
    kept = list(items)
    size = len(kept)
    while len(kept) > 1:
        size, count = (min(size, len(kept)) + 1) // 2, len(kept)
        for start in reversed(range(0, len(kept), size)):
            if (rest := kept[:start] + kept[start + size :]) and suffice(rest):
                kept = rest
                yield kept
        if size == 1 and len(kept) == count:
            if not (fewer := next(filter(suffice, _shortcuts(kept)), None)):
                return
            kept = fewer
            yield kept


def _shortcuts(items: list[T]) -> Iterator[list[T]]:
    """Yield what taking one item at a time cannot reach, as when a name and its uses must go together."""
    if len(items) > 2:
        yield from ([item] for item in items)
    if 3 < len(items) <= _MOST_PAIRED:
        yield from map(list, combinations(items, len(items) - 2))
