"""Prefetching, and taking turns on GPUs."""

import pytest
from world import (
    CHECK,
    breaks_at,
    gpus_taken_in_turn,
    heavy,
    prs,
)


@pytest.mark.parametrize("culprit", [3, 6])
def test_a_second_bisection_of_the_range_repeats_no_wrong_guess(project, server, culprit):
    project.grow(7, heavy(culprit))
    slow = "import time\ntime.sleep(0.2)\n"  # time for a guess to be fetched
    project.bisect(check=slow + CHECK)
    second = project.bisect(check=slow + "# another test\n" + CHECK)
    assert (prs(second), second["stats"]["bytes_downloaded"]) == ([[100 + culprit]], 0)


def test_jobs_give_each_gpu_to_one_run_at_a_time(project, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    check = (
        "import os, time\ngpu = os.environ['CUDA_VISIBLE_DEVICES']\nlog = open('gpus.log', 'a', buffering=1)\n"
        "print('+' + gpu, file=log)\n"
        "while not {'+0', '+1'} <= set(open('gpus.log').read().split()): time.sleep(0.02)\n"
        "time.sleep(0.1); print('-' + gpu, file=log)\n"
    )
    assert prs(project.grow(30, breaks_at(17)).bisect("--jobs", 4, check=check + CHECK)) == [[117]]
    assert gpus_taken_in_turn("gpus.log") == {"0", "1"}
