"""Every note has its sentence."""

import inspect
from typing import get_args

import pytest

from wheelhound._core import notes
from wheelhound._core.explanations import Reason
from wheelhound._core.model import Fault
from wheelhound.reports.words import Words

VALUES = {
    "kind": ["regression", "fix", "change"],
    "verdict": ["base_wrong", "dtype", "rounding"],
    "fault": [fault for fault in Fault if fault is not Fault.KILLED],
}


def every_note():
    yield from (notes.moved("x", *rest) for rest in ((None, "2", []), ("1", None, []), ("1", "3", [])))
    yield from (notes.newest("x", "2", is_mended) for is_mended in (True, False, None))
    for name, value in vars(notes).items():
        if isinstance(value, notes.Note):
            yield value
        elif inspect.isfunction(value) and name[0] != "_" and name not in ("mention", "newest"):
            first, *others = inspect.signature(value).parameters
            yield from (value(each, *others) for each in VALUES.get(first, ["x"]))


def test_each_note_is_worded_with_all_its_values():
    for note in every_note():
        marked = note.but(values={key: f"<{key}>" for key in note.values})
        assert all(value in Words("en").note(marked) for value in marked.values.values()), note


@pytest.mark.parametrize("language", ["en", "zh"])
def test_each_reason_to_leave_a_part_out_is_worded(language):
    sentences = {
        Words(language)(f"left_out.{code}", error="e", count=1, why="w", api="a", place="p", build="b")
        for code in get_args(Reason)
    }
    assert len(sentences) == len(get_args(Reason))
