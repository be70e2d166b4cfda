"""Report each test of a unittest suite, under any runner, and run only those that the search still needs."""

from __future__ import annotations

import functools
import os
import re
import sys
import time
from typing import Any, Iterator

from .session import Session, may_begin, own_traceback

_FIXTURE = re.compile(r"(setUp|tearDown)(?:Class|Module) \((.*)\)")
_STATUSES = {
    "addSuccess": "pass",
    "addExpectedFailure": "pass",
    "addSkip": "untestable",
    "addFailure": "fail",
    "addError": "fail",
    "addSubTest": "fail",
    "addUnexpectedSuccess": "fail",
}


def install(suite_class: Any) -> None:
    """Follow every outermost `TestSuite.run` from now on."""
    run = suite_class.run

    @functools.wraps(run)
    def followed(suite: Any, result: Any, *more: Any, **options: Any) -> Any:
        if not may_begin():
            return run(suite, result, *more, **options)
        reporter = _Reporter(suite, result)
        try:
            run(suite, result, *more, **options)
            reporter.finish()
            return result
        finally:
            reporter.close()

    suite_class.run = followed


def _cases(suite: Any) -> Iterator[Any]:
    for test in suite._tests:
        if hasattr(test, "_tests"):
            yield from _cases(test)
        elif test is not None:  # a suite forgets the tests that it has run
            yield test


def _keep(suite: Any, kept: Iterator[bool]) -> None:
    """Take out the cases for which `kept`, in the order of `_cases`, is false."""
    tests = []
    for test in suite._tests:
        if hasattr(test, "_tests"):
            _keep(test, kept)
            tests.append(test)
        elif test is not None and next(kept):
            tests.append(test)
    suite._tests = tests


def _unimported_file(test: Any) -> str | None:
    """The file behind the test that unittest makes up for a module which fails on import."""
    if type(test).__name__ != "_FailedTest":
        return None
    name = re.escape(test._testMethodName.rpartition(".")[2])
    found = re.search(rf'File "([^"]*/{name}\.py)"', str(test._exception))
    return found.group(1) if found else None


def _address(test: Any) -> list[str]:
    """Python's arguments that run this test alone."""
    module, name = type(test).__module__, f"{type(test).__name__}.{test._testMethodName}"
    if module == "__main__":
        return [os.path.relpath(sys.modules[module].__file__ or ""), name]
    return ["-m", "unittest", test._testMethodName if _unimported_file(test) else f"{module}.{name}"]


class _Reporter:
    """Making one chooses the suite's tests, and puts it between them and the `result`."""

    def __init__(self, suite: Any, result: Any) -> None:
        self._session, self._result = Session(), result
        cases = list(_cases(suite))
        names = self._session.plan(list(map(self._id, cases)), ["python"])
        _keep(suite, iter([name is not None for name in names]))
        self._waiting = {id(test): (name, test) for test, name in zip(cases, names) if name}
        self._event: dict[str, Any] = {}  # of the test that is running, or that ran last
        self._running: Any = None
        self._started = 0.0
        self._methods = {
            n: getattr(result, n) for n in ("startTest", "stopTest", *_STATUSES) if hasattr(result, n)
        }
        for name in self._methods:
            setattr(result, name, functools.partial(self._called, name))
        if not self._session.as_is:
            result.failfast = False
        self._announce_next()

    def _id(self, test: Any) -> str | None:
        if _unimported_file(test):
            return self._session.file_name(_unimported_file(test) or "")
        kind = type(test)
        path = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
        if kind.__module__.partition(".")[0] in ("unittest", "doctest") or not os.path.isfile(path):
            return None
        file, method = self._session.file_name(os.path.abspath(path)), getattr(test, "_testMethodName", None)
        return f"{file}::{kind.__name__}::{method}" if file and method else None

    def _announce_next(self) -> None:
        """Before its class is set up, since that may crash or hang too."""
        for name, test in self._waiting.values():
            self._session.emit("start", test=name, address=_address(test))
            break

    def _called(self, method: str, test: Any, *details: Any, **more: Any) -> Any:
        """Pass a call on to the result. What the runner prints then is not the test's."""
        printed = self._session.capture.stop()
        if self._running is not None:
            self._event["output"] += printed
        answer = self._methods[method](test, *details, **more)
        if method == "startTest" and id(test) in self._waiting:
            self._begin(test)
        elif method == "stopTest" and test is self._running:
            self._end()
            self._announce_next()
        elif method in _STATUSES and test is self._running:
            self._judge(method, details)
        elif method in _STATUSES:
            self._judge_fixture(method, str(getattr(test, "description", "")), details)
        if self._running is not None:
            self._session.capture.start()
        return answer

    def _begin(self, test: Any) -> None:
        self._running, self._started = test, time.monotonic()
        self._event = {"test": self._waiting.pop(id(test))[0], "status": "pass", "output": "", "error": ""}
        self._event["collection"] = bool(_unimported_file(test))
        self._session.emit("start", test=self._event["test"], address=_address(test))

    def _end(self) -> None:
        event = dict(self._event, seconds=time.monotonic() - self._started)
        event["output"] += event.pop("error")
        self._session.emit("result", **event)
        self._running = None

    def _judge(self, method: str, details: tuple[Any, ...]) -> None:
        last = details[-1] if details else ""
        if self._event["status"] == "fail" or last is None:  # None: a subtest passed
            return
        self._event["status"] = _STATUSES[method]
        if method == "addExpectedFailure":
            self._event["details"] = {"expected_to_fail": "xfail"}
        elif method == "addUnexpectedSuccess":
            self._event["error"] = "Unexpected success"
        else:
            self._event["error"] = own_traceback(*last) if isinstance(last, tuple) else str(last)

    def _judge_fixture(self, method: str, description: str, details: tuple[Any, ...]) -> None:
        """A class's or a module's set-up stands for each of its tests, and its tear-down for the last."""
        fixture = _FIXTURE.fullmatch(description)
        if fixture and fixture.group(1) == "setUp":
            for _, test in list(self._waiting.values()):
                kind = type(test)
                if fixture.group(2) in (kind.__module__, f"{kind.__module__}.{kind.__qualname__}"):
                    self._begin(test)
                    self._judge(method, details)
                    self._end()
        elif fixture and self._event and _STATUSES[method] == "fail":
            self._judge(method, details)
            self._end()
        if fixture:
            self._announce_next()

    def finish(self) -> None:
        """The suite has come to its end, and did not die in the test that was announced."""
        self._session.emit("finished")
        if self._session.hides_failures:
            self._result.wasSuccessful = lambda: True
            if self._session.has_left_out and not self._result.testsRun:
                self._result.testsRun = 1  # from Python 3.12, running no test is an error

    def close(self) -> None:
        self._session.capture.stop()
        self._session.close()
        for name, method in self._methods.items():
            setattr(self._result, name, method)
