"""Make each part of an explanation within its budget, or say why it is left out."""

from collections.abc import Callable, Set
from typing import TypeVar

from wheelhound._core.errors import OutOfTime, PartOutOfTime, WheelhoundError
from wheelhound._core.explanations import Explanation, LeftOut, Part
from wheelhound._core.notes import Note
from wheelhound._core.results import Finding
from wheelhound.bisect.explaining.lines import reversal
from wheelhound.bisect.explaining.newest import Later, newest
from wheelhound.bisect.explaining.op import guilty_call_of
from wheelhound.bisect.explaining.reproducer import reproducer
from wheelhound.bisect.explaining.subject import Subject
from wheelhound.builds.git import Repository

T = TypeVar("T")


def explained(subject: Subject, parts: Set[Part], repository: Repository | None, later: Later) -> Finding:
    """Return the finding with these parts. Whatever goes wrong in one costs only that part."""
    workspace, left_out = subject.workspace, dict[Part, Note]()

    def attempt(part: Part, make: Callable[[], T]) -> T | None:
        try:
            with workspace.limited(workspace.config.explain_budget):
                return make() if part in parts else None
        except LeftOut as reason:
            left_out[part] = reason.note
        except (OutOfTime, PartOutOfTime):
            left_out[part] = LeftOut("out_of_time").note
        except WheelhoundError as error:
            left_out[part] = LeftOut("error", error=str(error).partition("\n")[0]).note
        return None

    found = attempt("lines", lambda: reversal(subject, repository))
    lines = attempt("lines", lambda: found.summary(repository)) if found else None
    patch = found.patch() if found and lines else None
    explanation = Explanation(
        lines=lines,
        op=attempt("op", lambda: guilty_call_of(subject)),
        reproducer=attempt("reproducer", lambda: reproducer(subject)),
        newest=attempt("newest", lambda: newest(subject, later, found)),
    )
    return subject.finding.but(patch=patch, explanation=explanation.but(left_out=left_out))
