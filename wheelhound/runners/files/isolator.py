"""Keep what one run left behind from deciding another.

A run takes place in the real folders, and is watched. Only if it may rest on a leftover is it made again, in a view
that lacks them. So a suite that merely writes reports never notices, and a download is repeated only to confirm.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from wheelhound._core.home import Home
from wheelhound._core.model import Isolation, Run
from wheelhound._core.text import digest
from wheelhound.runners.files.leftovers import (
    Leftover,
    Places,
    Survey,
    at_fixed_places_in_temp,
    shape,
    survey,
)
from wheelhound.runners.files.read_watch import ReadWatch
from wheelhound.runners.files.run_times import RunTimes
from wheelhound.runners.files.view import View, left_in_temp

_KEPT_VIEWS = 8
_MOST_NAMES = 20


class Isolator:
    """For one suite on this machine. Runs may come from several threads."""

    def __init__(self, home: Home, times: RunTimes) -> None:
        self._home, self._times, self._lock = home, times, threading.Lock()
        self._views: dict[tuple[str, bool, bool], View] = {}  # idle ones, the least recently used first
        self._reads: dict[Isolation, set[str]] = {level: set() for level in Isolation}
        self._running = self._started = 0

    def close(self) -> None:
        while self._views:
            self._views.popitem()[1].close()

    def run(
        self, start: Callable[[View], Run], places: Places, build: str, level: Isolation, timed: bool
    ) -> Run:
        """Return a run, made by `start`, that rests on no leftover which `level` forbids, or that names it.

        `build` tells this build from others. A `timed` run in a new view is made twice, to warm the view.
        """
        with self._counted() as had_company:
            if level is Isolation.NONE:
                with self.with_products(places) as view:
                    return start(view)
            found = survey(places, self._times.read())
            with ReadWatch(at_fixed_places_in_temp(places, found.spans)) as watch:
                run = (
                    None
                    if self._reads[level] or places.products or places.is_guarded
                    else self._in_place(start, found, places, build, level, timed, had_company)
                )
                run = run or self._in_view(start, places, build, level, timed, had_company)
                return run.but(borrowed=run.borrowed + _names([] if had_company() else watch.read(), places))

    @contextmanager
    def with_products(self, places: Places) -> Iterator[View]:
        """Yield a view that hides nothing. Unless a set-up has made files, it is the real folders."""
        with closing(View()) as view:
            if places.products:
                view.hide([], survey(places, self._times.read()), places, self._home)
            yield view

    def _in_place(
        self,
        start: Callable[[View], Run],
        found: Survey,
        places: Places,
        build: str,
        level: Isolation,
        timed: bool,
        had_company: Callable[[], bool],
    ) -> Run | None:
        """Run in the real folders. Return None if that may have rested on what `level` forbids."""
        with (
            ReadWatch(found.leftovers) as watch,
            self._view(found, [], places, build, level, timed) as (view, _),
        ):
            run = start(view).but(own_temp=bool(view.temp))
            read, unwritten = watch.maybe_read(), watch.unwritten()
        own = {span.build for span in found.spans.within(places.cwd)}
        unwritten = [each for each in unwritten if each.is_nearby or each.builds & own]
        new = []
        if unwritten or had_company():
            earlier = {leftover.path for leftover in found.leftovers}
            new = [each for each in survey(places, self._times.read()).leftovers if each.path not in earlier]
        if had_company():  # it may have read what the run beside it wrote
            read += new
        # A run that has just written `report-8` did not take `report-7` as a sign that its work was done.
        renewed = {shape(leftover.path) for leftover in new}
        seen = [each for each in unwritten if shape(each.path) not in renewed]
        with self._lock:
            self._reads[Isolation.ALL] |= {each.path for each in read + seen}
            self._reads[Isolation.CACHES] |= {each.path for each in read + seen if not each.is_download}
            if self._reads[level]:
                return None
        return run.but(borrowed=_names([each for each in read if each.builds != {build}], places))

    def _in_view(
        self,
        start: Callable[[View], Run],
        places: Places,
        build: str,
        level: Isolation,
        timed: bool,
        had_company: Callable[[], bool],
    ) -> Run:
        found = survey(places, self._times.read())
        hidden = [each for each in found.leftovers if level is Isolation.ALL or not each.is_download]
        with self._view(found, hidden, places, build, level, timed) as (view, is_new):
            if timed and is_new:
                start(view)
            with ReadWatch(
                e for e in found.leftovers if e.is_nearby or e.path in self._reads[Isolation.ALL]
            ) as watch:
                run = start(view)
                # A download that was kept, or a file that the test reaches by its absolute path.
                borrowed = [] if had_company() else watch.read()
            names = _short(sorted(self._reads[level]), places)
            return run.but(hidden=names, own_temp=bool(view.temp), borrowed=_names(borrowed, places))

    @contextmanager
    def _counted(self) -> Iterator[Callable[[], bool]]:
        """Yield a function that tells whether another run has gone on beside this one."""
        with self._lock:
            others, self._running, self._started = self._running, self._running + 1, self._started + 1
            number = self._started
        try:
            yield lambda: others > 0 or self._started > number
        finally:
            with self._lock:
                self._running -= 1

    @contextmanager
    def _view(
        self, found: Survey, hidden: list[Leftover], places: Places, build: str, level: Isolation, warm: bool
    ) -> Iterator[tuple[View, bool]]:
        """Yield the build's view, and whether it is new.

        An earlier one is used again with what its runs downloaded, and if it may be `warm`, with all that they made.
        """
        key = (digest(build, places.products), bool(hidden), any(leftover.is_download for leftover in hidden))
        with self._lock:
            view = self._views.pop(key, None)
        if view and any(view.shows(each) for each in hidden if each.builds != {build}):
            view.close()
            view = None
        is_new, view = view is None, view or View()
        try:
            if not warm:
                view.reset()
            if is_new and (hidden or places.products or places.is_guarded):
                view.hide(
                    hidden, found, places, self._home, found.nearby_folders if places.is_guarded else ()
                )
            if not view.temp and (in_temp := left_in_temp(places, found.spans, level is Isolation.CACHES)):
                view.hide_temp(in_temp, places)
            yield view, is_new
        finally:
            with self._lock:
                unwanted = [self._views.pop(key)] if key in self._views else []
                self._views[key] = view
                while len(self._views) > _KEPT_VIEWS:
                    unwanted.append(self._views.pop(next(iter(self._views))))
            for each in unwanted:
                each.close()


def _names(leftovers: list[Leftover], places: Places) -> list[str]:
    return _short(sorted(leftover.path for leftover in leftovers), places)


def _short(paths: list[str], places: Places) -> list[str]:
    """Return the first few paths as a report gives them: from the working directory, or from `~`."""
    home = places.env.get("HOME", "") + "/"
    inner = (path.removeprefix(f"{places.cwd}/") for path in paths[:_MOST_NAMES])
    return [f"~/{path[len(home) :]}" if len(home) > 2 and path.startswith(home) else path for path in inner]
