"""Which call of two traces is to be suspected."""

import pytest

from wheelhound.bisect.explaining.traces import Compared, Trace


def trace(text):
    """Each call is `api input output`. An output of ! is a raise, and none a call that never returned."""
    records = []
    for number, call in enumerate(text.split("; ")):
        api, given, *made = call.split()
        records += [
            {"print": name, "kind": "float32[1]", "sample": [float(name)], "rtol": 1e-5, "atol": 0}
            for name in (given, *made)
            if name != "!"
        ]
        records.append({"start": [0, number], "api": api, "place": "m.py:1", "line": api, "inputs": [given]})
        records += [{"end": 0, **({"raised": "E"} if name == "!" else {"outputs": [name]})} for name in made]
    return Trace(records)


@pytest.mark.parametrize(
    ("sound", "broken", "suspects"),
    [
        ("a 1 2; b 2 3", "a 1 2; b 2 3", []),
        ("a 1 2; b 2 3", "a 1 2.000001; b 2.000001 3", []),
        ("a 1 2; b 2 3; c 3 4", "a 1 2; b 2 9; c 9 8", ["b"]),
        ("a 1 2; b 2 3; c 3 4", "a 1 2; b 2", ["b"]),
        ("a 1 2; b 2 3", "a 1 9; b 9 !", ["b", "a"]),
        ("a 1 !", "a 1 2", ["a"]),
        ("a 1 2; b 5 6; c 6 7", "a 1 3; b 5 9; c 9 8", ["b"]),  # a differs too, but nothing comes of it
        ("a 1 2; b 2 3", "z 7 7; a 1 2; b 2 9", ["b"]),
        ("paddle.rand 1 2; b 2 3", "paddle.rand 1 5; b 5 6", []),
    ],
)
def test_the_trail_leads_back_from_the_failure(sound, broken, suspects):
    compared = Compared(trace(sound), trace(broken))
    assert [compared.broken.calls[number].api for number in compared.behind_the_failure()] == suspects
