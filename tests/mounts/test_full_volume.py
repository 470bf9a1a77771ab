"""A volume that is smaller than the cache's bound, and really fills."""

import contextlib
import json
import os
import subprocess

import pytest
import unit_tests
from support import mounts

MB = 1_000_000


@pytest.fixture
def volume(preheat, tmp_path):
    with mounts.tmpfs(tmp_path / "volume", "8m", inodes=100) as folder:
        preheat.env["PREHEAT_DIR"] = folder / "cache"
        yield folder


def put(preheat, kind, key, size, **options):
    return preheat("put", kind, key, "-", input=os.urandom(size), text=False, **options)


def keys(preheat, *kinds):
    return {each["key"] for each in json.loads(preheat("ls", *kinds, "--json").stdout)}


def fill_to_the_last_byte(volume):
    with contextlib.suppress(OSError), open(volume / "foreign", "wb", buffering=0) as file:
        while file.write(bytes(4096)):
            pass


@pytest.mark.parametrize("name", ["store", "bundle"])
def test_the_unit_tests_pass(build, name):
    with unit_tests.open_folder() as folder, mounts.tmpfs(folder, "512m") as mounted:
        unit_tests.run(build, name, mounted, but=unit_tests.SLOW)


@pytest.mark.parametrize("size, count", [(MB, 20), (1, 150)], ids=["bytes", "inodes"])
def test_the_least_recently_used_make_room(preheat, volume, size, count):
    for number in range(count):
        assert put(preheat, "inductor", number, size).stderr == b""
        preheat("get", "inductor", 0, text=False)
    kept = keys(preheat)
    assert {"0", *map(str, range(count - 4, count))} <= kept and "1" not in kept


def test_entries_whose_eviction_would_gain_no_room_stay(preheat, volume):
    for number in range(6):
        put(preheat, "inductor", number, MB)
    subprocess.run(["cp", "-al", volume / "cache", volume / "snapshot"], check=True)
    put(preheat, "inductor", "large", 4 * MB, status=1)
    assert len(keys(preheat)) == 6


def test_the_largest_type_makes_room_even_with_no_byte_left(preheat, volume):
    put(preheat, "pgo", "oldest", 100)
    for number in range(6):
        put(preheat, "engine", number, MB)
    fill_to_the_last_byte(volume)
    put(preheat, "aot", "first of its type", 2 * MB)
    assert keys(preheat) == {"oldest", "3", "4", "5", "first of its type"}


def test_what_the_volume_could_never_hold_evicts_nothing(preheat, volume):
    put(preheat, "engine", "kept", MB)
    assert b"No space" in put(preheat, "engine", "huge", 9 * MB, status=1).stderr
    assert keys(preheat) == {"kept"}


def test_a_load_makes_room(preheat, volume):
    for number in range(40):
        put(preheat, "pgo", f"young{number}", 100_000, env={"PREHEAT_DIR": "other"})
    preheat("--dir", "other", "save", "bundle")
    for number in range(7):
        put(preheat, "pgo", number, MB)
    preheat("load", "bundle")
    assert len({key for key in keys(preheat) if key.startswith("young")}) == 40


def test_a_load_makes_room_for_an_artifact_that_is_decoded_in_place(preheat, tmp_path):
    content = os.urandom(MB) * 70
    preheat("put", "engine", "huge", "-", input=content, text=False)
    preheat("save", "bundle", "--level", 0)
    with mounts.tmpfs(tmp_path / "volume", "100m") as volume:
        preheat.env["PREHEAT_DIR"] = volume / "cache"
        for key in "old", "young":
            put(preheat, "engine", key, 25 * MB)
        preheat("load", "bundle")
        assert keys(preheat) == {"young", "huge"}
        assert preheat("get", "engine", "huge", text=False).stdout == content


def test_a_compile_finishes_when_other_files_fill_the_volume(preheat, volume):
    fill_to_the_last_byte(volume)
    result = preheat("get", "aot", "key", "--", "echo", "made")
    assert result.stdout == "made\n" and result.stderr.count("No space") == 1
