"""Report each test's outcome as it ends, and run only the tests that the search still needs."""

from __future__ import annotations

import os
import traceback
from typing import Any

from . import protocol

_KEPT_CHARACTERS = 20000
_RUNNERS = ("/_pytest/", "/pluggy/", "/unittest/case.py")


# Options by which one run's failures choose or order the next one's tests.
_REMEMBERING = ("lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip", "stepwise_reset")


def pytest_cmdline_main(config: Any) -> None:
    """Runs before pytest's own plug-ins read their options. The run before this one was of another build."""
    if os.environ.get("WHEELHOUND_EVENTS") and "WHEELHOUND_PYTEST" not in os.environ:
        for option in _REMEMBERING:
            setattr(config.option, option, False)


def pytest_configure(config: Any) -> None:
    worker = hasattr(config, "workerinput")  # of pytest-xdist
    # A pytest that a test starts must not report as if it were the suite.
    owner = os.environ.setdefault("WHEELHOUND_PYTEST", str(os.getpid()))
    if os.environ.get("WHEELHOUND_EVENTS") and (worker or owner == str(os.getpid())):
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(_Selector())
        if not worker:
            config.pluginmanager.register(_Reporter())


class _Selector:
    def __init__(self) -> None:
        self._done = protocol.done()

    def pytest_collectstart(self, collector: Any) -> None:
        """A file that killed an earlier process on import is not imported again."""
        if collector.nodeid.endswith(".py") and collector.nodeid in self._done:
            collector.collect = list

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        wanted = set(protocol.wanted([item.nodeid for item in items]))
        items[:] = [item for item in items if item.nodeid in wanted]

    def pytest_runtest_makereport(self, item: Any, call: Any) -> None:
        # user_properties travel from xdist's workers; pytest's own tracebacks change with --tb.
        if call.excinfo is not None:
            item.user_properties.append(("wheelhound", _traceback(call.excinfo)))


def _traceback(excinfo: Any) -> str:
    lines = traceback.format_exception(excinfo.type, excinfo.value, excinfo.tb)
    own = [line for line in lines if not any(runner in line[:500] for runner in _RUNNERS)]
    return "".join(line[:_KEPT_CHARACTERS] for line in own[-80:])


class _Reporter:
    def __init__(self) -> None:
        self._results: dict[str, dict[str, Any]] = {}

    def pytest_collection_finish(self, session: Any) -> None:
        protocol.emit("planned", tests=[item.nodeid for item in session.items])

    def pytest_collectstart(self, collector: Any) -> None:
        # Anything else, such as a folder with its conftest.py, cannot be left out.
        protocol.emit("collecting", file=collector.nodeid if collector.nodeid.endswith(".py") else None)

    def pytest_collectreport(self, report: Any) -> None:
        protocol.emit("collecting", file=None)
        if report.failed and report.nodeid:
            output = report.longreprtext[-_KEPT_CHARACTERS:]
            protocol.emit("result", test=report.nodeid, status="fail", output=output, collection=True)
        elif report.skipped and report.nodeid:
            protocol.emit("result", test=report.nodeid, status="untestable", output=str(report.longrepr[-1]))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        protocol.emit("start", test=nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        result = self._results.setdefault(report.nodeid, {"status": "pass", "seconds": 0.0, "error": ""})
        result["seconds"] += report.duration
        if report.failed and result["status"] != "fail":
            result.update(
                status="fail", error=dict(report.user_properties).get("wheelhound", report.longreprtext)
            )
        elif report.skipped and not hasattr(report, "wasxfail"):
            result.update(status="untestable", error=str(report.longrepr[-1]))
        elif report.skipped:
            result["details"] = {"expected_to_fail": "xfail"}
        if report.when not in ("setup", "call"):
            del self._results[report.nodeid]
            output = (report.capstdout + report.capstderr)[-_KEPT_CHARACTERS:] + result.pop("error")
            protocol.emit("result", test=report.nodeid, output=output, **result)
