"""Measure which of the package's lines a run executes."""

from wheelhound.runners.shell import Shell


def variables(shell: Shell) -> dict[str, str]:
    """Write coverage.py's settings, and return the variables that start it in every Python of the run."""
    settings = shell.exchange / "coveragerc"
    settings.write_text(
        f"[run]\nparallel = true\ndata_file = {shell.exchange}/coverage\nsource_pkgs = {','.join(shell.modules)}\n"
    )
    return dict.fromkeys(("COVERAGE_PROCESS_START", "COVERAGE_RCFILE"), str(settings))


def report(shell: Shell) -> str:
    """Return coverage.py's XML report of the run, or nothing."""
    xml, settings = shell.exchange / "coverage.xml", {"COVERAGE_RCFILE": str(shell.exchange / "coveragerc")}
    for arguments in (["combine"], ["xml", "--ignore-errors", "-o", str(xml)]):
        shell.start(["coverage", *arguments], settings)
    return xml.read_text(encoding="utf-8") if xml.exists() else ""
