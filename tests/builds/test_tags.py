import random

import pytest

from wheelhound.builds.tags import spelling


@pytest.mark.parametrize(
    ("tag", "version"),
    [
        ("v2024.09.0", "2024.9.0"),
        ("rel_2_0_1", "2.0.1"),
        ("REL-2-0", "2.0"),
        ("release/1.2", "1.2.0"),
        ("my-pkg==1.2", "1.2"),
        ("my_pkg-python-6.115.1", "6.115.1"),
        ("libs/my-pkg/v1.2", "1.2"),
        ("my-pkg@1.2.0-rc.1", "1.2rc1"),
        ("rel_2_0_0b1", "2.0.0b1"),
        ("1.2-final", "1.2"),
        ("v1.2", "1.2+cpu"),
    ],
)
def test_customary_spellings(tag, version):
    assert spelling([tag], version, "my-pkg[extra]") == [tag]


@pytest.mark.parametrize("tag", ["v11.2", "v0.1.2", "v1.2.1", "v1.2rc1", "rel_0_1_2", "v1.20", "nightly"])
def test_other_versions(tag):
    assert spelling([tag], "1.2", "pkg", foreign=True) == []


def test_the_packages_own_tag_comes_first_and_a_strangers_only_when_asked():
    tags = ["cli==1.2", "1.2", "s3fs-1.2"]
    assert spelling(tags, "1.2", "s3fs") == ["s3fs-1.2", "1.2"]
    assert spelling(tags, "1.2", "s3fs", foreign=True) == ["s3fs-1.2", "1.2", "cli==1.2"]


def test_each_tag_of_a_history_spells_its_own_version_alone():
    rng = random.Random(0)
    for _ in range(60):
        prefix, joint = rng.choice(["", "v", "rel_", "pkg-", "pkg/v"]), rng.choice("._-")
        versions = {tuple(rng.randint(1, 12) for _ in range(rng.randint(2, 3))) for _ in range(25)}
        tags = {prefix + joint.join(f"{n:0{rng.randint(1, 2)}}" for n in v): v for v in sorted(versions)}
        for tag, version in tags.items():
            assert spelling(tags, ".".join(map(str, version)), "pkg", foreign=True) == [tag]
