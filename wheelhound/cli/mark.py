from typing import Annotated

from typer import Option

from wheelhound._core.errors import UsageError
from wheelhound.cli.options import Builds


def command(
    builds: Builds,
    wrong: Annotated[int | None, Option(metavar="ISSUE", help="Retract this issue's finding.")] = None,
    intended: Annotated[
        int | None, Option(metavar="ISSUE", help="Close this issue, and take its new values as right.")
    ] = None,
    mute: Annotated[
        str | None, Option(metavar="TEST", help="File nothing for this test. * is a wildcard.")
    ] = None,
    unmute: Annotated[str | None, Option(metavar="TEST", help="Undo a --mute.")] = None,
) -> None:
    """Correct `watch`: mark a finding wrong or a change intended, or mute a test."""
    from wheelhound.runners.workspace import Workspace
    from wheelhound.workflows.watch import corrections

    if wrong is None and intended is None and not mute and not unmute:
        raise UsageError(
            "Nothing to mark. Give --wrong ISSUE, --intended ISSUE, --mute TEST or --unmute TEST."
        )
    with Workspace(builds.load().on_this_machine()) as workspace:
        for pattern, muted in ((mute, True), (unmute, False)):
            if pattern:
                corrections.set_muted(workspace, pattern, muted)
        if wrong is not None:
            corrections.retract(workspace, wrong)
        if intended is not None:
            corrections.retract(workspace, intended, intended=True)
    print("Marked. The next tick acts on it.")
