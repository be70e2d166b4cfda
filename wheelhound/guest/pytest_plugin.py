"""Report each test's outcome as it ends, and run only the tests that the search still needs."""

from __future__ import annotations

import os
import sys
from typing import Any, Generator, Iterator

import pytest

from .capture import KEPT_BYTES
from .session import Session, about_process, may_begin, own_traceback

_TESTS_FAILED, _NO_TESTS = 1, 5
# Options by which one run's failures choose or order the next one's tests.
_REMEMBERING = ("lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip", "stepwise_reset")


def pytest_cmdline_main(config: Any) -> None:
    """Runs before pytest's own plug-ins read their options. The run before this one was of another build."""
    if may_begin() and Session.is_first():
        for option in _REMEMBERING:
            setattr(config.option, option, False)


@pytest.hookimpl(trylast=True)  # after pytest has sent crashes to stderr
def pytest_configure(config: Any) -> None:
    key = getattr(config, "workerinput", {}).get("wheelhound")  # from pytest-xdist's controller
    if key or may_begin():
        session = Session(key)
        if not session.as_is:
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
        config.add_cleanup(session.close)
        config.pluginmanager.register(_Reporter(config, session))


def _python_options() -> list[str]:
    """Those such as -O and -W error, which may decide a test."""
    words = os.fsdecode(about_process("cmdline")).split("\0")[1:]
    before = words[: words.index("-m")] if "-m" in words else []
    return before if before and before[0].startswith("-") else []


def _runner(config: Any) -> list[str]:
    """The command line, without the files and folders that it names."""
    words = list(map(str, getattr(getattr(config, "invocation_params", None), "args", sys.argv[1:])))[::-1]
    for place in config.option.file_or_dir or ():
        if place in words:
            words.remove(place)
    is_script = os.path.basename(sys.argv[0]) in ("pytest", "py.test")
    return (["pytest"] if is_script else ["python", *_python_options(), "-m", "pytest"]) + words[::-1]


def _path(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


class _Reporter:
    """Under pytest-xdist each worker reports for itself, and the controller, which collects nothing, is silent."""

    def __init__(self, config: Any, session: Session) -> None:
        self._config, self._session, self._cwd = config, session, os.getcwd()
        self._collectors: dict[str, str | None] = {}  # names, by node id
        self._names: dict[int, str] = {}  # by item
        self._addresses: dict[int, list[str]] = {}
        self._name = self._printed = ""  # of the test that is running
        self._result: dict[str, Any] = {}

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["wheelhound"] = self._session.key

    def _id(self, node: Any) -> str | None:
        """A script may start pytest in many folders, so there a node id alone is not enough."""
        if not self._session.is_wrapped:
            return str(node.nodeid)
        file = self._session.file_name(_path(node))
        return file and file + "".join(node.nodeid.partition("::")[1:])

    def _address(self, item: Any) -> str:
        """What to give pytest to run this item alone."""
        path, real = _path(item), self._session.real
        if "site-packages/" in path and self._config.option.pyargs:
            file = path.rpartition("site-packages/")[2][:-3].replace("/", ".")
        else:
            folder, name = os.path.split(path)
            file = os.path.relpath(os.path.join(real(folder), name), real(self._cwd))
        return file + "".join(item.nodeid.partition("::")[1:])

    def pytest_collectstart(self, collector: Any) -> None:
        name = self._collectors[collector.nodeid] = self._id(collector) if collector.nodeid else None
        # Anything else, such as a folder with its conftest.py, cannot be left out.
        is_file = isinstance(collector, pytest.Module) and not _path(collector).endswith("__init__.py")
        self._session.emit("collecting", file=name if is_file else None)
        # pytest gives up if it misses a test that its command line names.
        is_named = any(f"{os.path.basename(_path(collector))}::" in str(word) for word in self._config.args)
        if is_file and name and not is_named and not self._session.needs_file(name):
            collector.collect = list

    def pytest_collectreport(self, report: Any) -> None:
        name = self._collectors.get(report.nodeid)
        self._session.emit("collecting", file=None)
        if report.failed and name:
            output = report.longreprtext[-KEPT_BYTES:]
            self._session.emit("result", test=name, status="fail", output=output, collection=True)
        elif report.skipped and name:
            self._session.emit("result", test=name, status="untestable", output=str(report.longrepr[-1]))
        elif report.failed:
            self._session.has_strangers = True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Iterator[None]:
        self._addresses = {id(item): [self._address(item)] for item in items}
        yield  # -k and -m choose, and pytest-xdist adds its groups to the ids
        names = self._session.plan(list(map(self._id, items)), _runner(self._config))
        self._names = {id(item): name for item, name in zip(items, names) if name is not None}
        items[:] = [item for item in items if id(item) in self._names]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        self._name, self._printed = self._names.get(id(item), ""), ""
        self._result = {"status": "pass", "seconds": 0.0, "error": "", "output": ""}
        if self._name:
            self._session.emit("start", test=self._name, address=self._addresses.get(id(item)))
        ended = yield
        if self._name and not ended.excinfo:  # such as pytest.exit
            output = self._result.pop("output")[-KEPT_BYTES:] + self._result.pop("error")
            self._session.emit("result", test=self._name, output=output, **self._result)
        self._name = ""

    @pytest.hookimpl(hookwrapper=True, trylast=True)  # inside pytest's own capture
    def pytest_runtest_call(self, item: Any) -> Iterator[None]:
        reads_its_output = {"capfd", "capfdbinary"} & set(getattr(item, "fixturenames", ()))
        if self._name and not reads_its_output:
            self._session.capture.start()
        yield
        self._printed += self._session.capture.stop()

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        # On the report, since the test may run in a fork. pytest's own tracebacks change with --tb.
        made = yield
        report, error = made.get_result(), call.excinfo
        report.wheelhound_error = error and own_traceback(error.type, error.value, error.tb)
        report.wheelhound_printed = self._printed

    def pytest_runtest_logreport(self, report: Any) -> None:
        result, is_subtest = self._result, hasattr(report, "context")
        if not self._name:
            return
        if not is_subtest:
            result["seconds"] += report.duration
            captured = report.capstdout + report.capstderr
            result["output"] = captured or getattr(report, "wheelhound_printed", "")
        if result["status"] == "fail":
            return
        if report.failed:
            result.update(status="fail", error=getattr(report, "wheelhound_error", "") or report.longreprtext)
        elif report.skipped and hasattr(report, "wasxfail"):
            result["details"] = {"expected_to_fail": "xfail"}
        elif report.skipped and not is_subtest:
            result.update(status="untestable", error=str(report.longrepr[-1]))

    def pytest_sessionfinish(self, session: Any) -> None:
        has_left_out = self._session.has_left_out or self._config.pluginmanager.hasplugin("dsession")
        is_our_doing = session.exitstatus == _NO_TESTS and has_left_out
        if self._session.hides_failures and (session.exitstatus == _TESTS_FAILED or is_our_doing):
            session.exitstatus = 0
