"""stats, verify, trim and clear."""

import json
import os

import pytest


@pytest.fixture
def entries(preheat):
    """The files of the entries a, b and c, which were used in that order."""
    files = []
    for key in "abc":
        preheat("put", "pgo", key, "-", input=key)
        files += set(preheat.cache.rglob("*.ph-entry")) - set(files)
    return files


def report(preheat, *words, **options):
    return json.loads(preheat(*words, "--json", **options).stdout)


def test_stats_sum_over_processes(preheat):
    for _ in range(3):
        preheat("get", "aot", "key", "--", "sh", "-c", "sleep 0.05; echo code")
    stats = report(preheat, "stats", env={"PREHEAT_MAX_SIZE_AOT": "1MB"})["aot"]
    assert stats["seconds_saved"] >= 0.1
    expected = dict(entries=1, size=4224, limit=10**6, hits=2, misses=1, errors=0)
    assert {name: stats[name] for name in expected} == expected
    assert preheat("stats").stdout.splitlines()[1].split()[:2] == ["aot", "1"]


def test_verify_reports_and_removes_what_is_damaged(preheat, entries):
    entries[1].write_bytes(entries[1].read_bytes()[:-1] + b"!")
    preheat("verify", env={"PREHEAT_MODE": "read-only"}, status=1)
    assert [each["path"] for each in report(preheat, "verify", status=1)["damaged"]] == [
        str(entries[1])
    ]
    assert report(preheat, "verify") == {"entries": 2, "damaged": []}


def test_trim_goes_by_age_size_or_the_limit(preheat, entries):
    os.utime(entries[1], (0, 0))
    assert report(preheat, "trim", "--age", "30d")["entries"] == 1
    assert report(preheat, "trim")["entries"] == 0
    assert report(preheat, "trim", "--size", "5kB")["entries"] == 1
    assert [file.exists() for file in entries] == [False, False, True]
    assert report(preheat, "trim", env={"PREHEAT_MAX_SIZE": "0"})["entries"] == 1
    assert "--age" in preheat("trim", "--age", "30", status=2).stderr


def test_clear_removes_only_entries_of_the_chosen_types(preheat, entries):
    log = preheat.cache / "autoheuristic/gpu/mm.txt"
    log.parent.mkdir(parents=True)
    log.write_text("rows")
    preheat("put", "aot", "key", "-", input="")
    preheat("clear", env={"PREHEAT_MODE": "read-only"}, status=2)
    assert report(preheat, "clear", "pgo")["entries"] == 3
    assert report(preheat, "clear")["entries"] == 1
    assert log.read_text() == "rows"
