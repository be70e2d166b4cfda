#!/usr/bin/env python3
"""Hold the referee's references against a real wheel, and count the calls that they cover.

    references.py op-calls.txt 3.3.1

Each line of output is a call on which the two disagree: a fault of the reference, or of Paddle.
"""

import argparse
from collections import Counter

from wheelhound._core.config import Config, SuiteSettings, load
from wheelhound._core.model import Failure, Outcome
from wheelhound._core.run_results import RunResults
from wheelhound.bisect.search.rulings import rule
from wheelhound.builds.timeline import Point
from wheelhound.runners.suites.choose import choose
from wheelhound.runners.workspace import Workspace

REFUSAL = Outcome(test="", status="fail", failure=Failure(kind="exception"))


def standing(outcome: Outcome, truth: Outcome) -> tuple[str, str]:
    """Return how the reference stands to what the wheel did, and the evidence."""
    if outcome.status != "pass":
        return f"the wheel gives no result ({outcome.status})", outcome.summary
    ruling = rule(
        outcome, REFUSAL, truth
    )  # if the wheel is right, a build that refused the call would be wrong
    if ruling.verdict == "head_wrong":
        return "agrees", ""
    if ruling.verdict == "rejected":
        return "rejects", ruling.remark
    if ruling.source:
        return "disagrees", f"{ruling.place} is {ruling.base}, not {ruling.reference}"
    return "no opinion", truth.text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("calls")
    parser.add_argument("version")
    parser.add_argument(
        "--all", action="store_true", help="also list the calls without a result or an opinion"
    )
    args = parser.parse_args()
    config: Config = load(None, {"package": "paddlepaddle"})
    (suite,) = choose(config.model_copy(update={"suites": {"calls": SuiteSettings(ops=args.calls)}}), [], [])
    with Workspace(config) as workspace:
        name, environment = config.first
        point = Point.of(workspace.catalogue(environment).build(args.version))
        outcomes, truths = (
            RunResults(workspace.runner(name, environment, each).run(point))
            for each in (suite, suite.as_referee({call: {} for call in suite.calls}))
        )
    counts = Counter[str]()
    for call in suite.calls:
        kind, why = standing(outcomes.outcome(call), truths.outcome(call))
        counts[kind] += 1
        if kind in ("rejects", "disagrees") or (args.all and kind != "agrees"):
            print(f"{kind}: {call}: {why[:200]}".replace("\n", " "))
    for kind, count in counts.most_common():
        print(f"{count:6} {count / len(suite.calls):6.1%} {kind}")


if __name__ == "__main__":
    main()
