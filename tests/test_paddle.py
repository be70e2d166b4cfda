"""Real PaddlePaddle releases from the package index. They share one cache, so one worker runs them all."""

from pathlib import Path

import pytest
from world import bisect, spans

pytestmark = [pytest.mark.paddle, pytest.mark.xdist_group("paddle")]
EXAMPLE = Path(__file__).parents[1] / "examples/onednn_interpolate_predictor.py"


def test_the_readmes_bisection():
    result = bisect("--package", "paddlepaddle", "--good", "3.0.0", "--bad", "3.3.1", "--", "python", EXAMPLE)
    finding = result["findings"][0]
    assert spans(result) == [("regression", "3.2.2", "3.3.0")]
    assert (finding["before"]["commit"][:12], finding["after"]["commit"][:12]) == (
        "d90d3ad913b1",
        "cbf3469113cd",
    )
    assert finding["cases"][0]["after"]["failure"]["error_class"] == "Unimplemented"
