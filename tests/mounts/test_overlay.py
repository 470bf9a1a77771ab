"""overlayfs: a cache in a container, or in a layer of its image."""

import json
import os

import pytest
import unit_tests
from support import mounts


@pytest.mark.parametrize("name", ["store", "bundle"])
def test_the_unit_tests_pass(build, name):
    with unit_tests.open_folder() as folder:
        (folder / "image").mkdir()
        with mounts.overlay(folder / "container", folder / "image") as merged:
            unit_tests.run(build, name, merged, but="*Faults*:*AThousandKills*")


def test_a_hit_copies_nothing_up_and_still_counts_as_a_use(preheat, tmp_path):
    content = os.urandom(1_000_000)

    def put(key):
        preheat("put", "engine", key, "-", input=content, text=False)

    preheat.env.update(PREHEAT_DIR=tmp_path / "image/cache", PREHEAT_MAX_SIZE="2.5M")
    put("used")
    put("unused")
    with mounts.overlay(tmp_path / "container", tmp_path / "image") as merged:
        preheat.env["PREHEAT_DIR"] = merged / "cache"
        assert preheat("get", "engine", "used", text=False).stdout == content
        assert not list(tmp_path.glob("container/upper/**/*.ph-entry"))
        put("young")
        assert [each["key"] for each in json.loads(preheat("ls", "--json").stdout)] == [
            "used",
            "young",
        ]
        preheat("clear")
        assert not list(merged.rglob("*.ph-used"))
