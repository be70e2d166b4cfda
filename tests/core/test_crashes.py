import pytest

from wheelhound._core import crashes

DUMP = """Fatal Python error: Segmentation fault

Thread 0x01 (most recent call first):
  File "/usr/lib/python3.11/threading.py", line 320 in wait

Current thread 0x02 (most recent call first):
  File "/usr/lib/python3.11/ctypes/__init__.py", line 519 in string_at
  File "/v/lib/python3.11/site-packages/paddle/tensor/math.py", line 12 in roll
  File "/qa/test_ops.py", line 4 in test_roll
  File "/v/lib/python3.11/site-packages/pluggy/_callers.py", line 121 in _multicall

Extension modules: numpy (total: 1)
"""


@pytest.mark.parametrize(
    ("output", "by_shell", "code"),
    [
        (DUMP, False, -11),
        ("*** SIGABRT (@0x3e8) received by PID 7", False, -6),
        ("expected no Segmentation fault", False, None),
        ("run.sh: line 3:    17 Killed                  python -m pytest", True, -9),
        ("Floating point exception (core dumped)", True, -8),
        ("Killed the server, as planned", True, None),
    ],
)
def test_the_signal(output, by_shell, code):
    assert crashes.signal_in(output, by_shell) == code


def test_a_crash_shows_its_site_and_not_the_runners_frames():
    rest, stack = crashes.split_stack(f"loading\n{DUMP}")
    assert rest == "loading"
    assert [line.split()[-1] for line in stack.splitlines()[1:]] == ["string_at", "roll", "test_roll"]
    assert crashes.site(DUMP) == "roll (paddle/tensor/math.py:12)"
