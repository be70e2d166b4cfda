"""A patch is one that git applies, and says what was run."""

import random
import subprocess
from pathlib import Path

import pytest

from wheelhound.bisect.explaining.hunks import Pair, lines_of
from wheelhound.builds.mixing import spliced


def edited(rng, lines):
    lines = list(lines)
    for _ in range(rng.randint(1, 5)):
        at = rng.randint(0, len(lines))
        lines[at : at + rng.randint(0, 2)] = [f"new\f{rng.random()}\n" for _ in range(rng.randint(0, 2))]
    return lines


@pytest.mark.parametrize("seed", range(40))
def test_git_makes_of_the_patch_what_the_mix_was(seed):
    rng, is_fix = random.Random(seed), seed % 2 == 1
    lines = [f"line {number}\n" for number in range(rng.randint(1, 60))]
    sound, broken = (
        "".join(each) + rng.choice(["", "", end]) for each, end in ((lines, "a"), (edited(rng, lines), "b"))
    )
    broken += "\n" if broken == sound else ""
    pair = Pair("m.py", lines_of(broken), lines_of(sound))
    hunks = rng.sample(pair.hunks(), rng.randint(1, len(pair.hunks())))
    Path("m.py").write_text(broken)
    patch = pair.patch(hunks, "m.py", is_fix)
    subprocess.run(["git", "apply", *([] if is_fix else ["-R"])], input=patch, text=True, check=True)
    spans = [span for hunk in hunks for span in hunk.spans]
    assert Path("m.py").read_bytes() == spliced(broken.encode(), sound.encode(), spans)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ("abXcd", [(2, 3, 2, 3)]),
        ("zzabXcd", [(4, 5, 2, 3)]),
        ("zbXcz", [(2, 3, 2, 3)]),
        ("abYcd", None),
        ("bXcbXc", None),
    ],
)
def test_a_hunk_moves_only_to_one_sure_place(later, expected):
    pair = Pair("m.py", list("abXcd"), list("abOcd"))
    assert pair.moved_to(pair.hunks()[0], list(later)) == expected
