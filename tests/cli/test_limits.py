"""Large and endless input, under a cap on the heap and on time."""

import json
import os
import resource
import subprocess

import pytest

MIB = 1 << 20


@pytest.fixture
def capped(preheat, build):
    """Runs the command with 200 MiB of heap, which a sanitizer could not start in."""
    if b"san_init" in (build / "preheat").read_bytes():
        return preheat

    def cap():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        resource.setrlimit(resource.RLIMIT_DATA, (200 * MIB, 200 * MIB))

    return lambda *words, **options: preheat(*words, preexec_fn=cap, timeout=60, **options)


def counting(size):
    """A command that prints `size` bytes, no stretch of which is like another."""
    return "sh", "-c", f"seq -f %0999.0f 1000000 | head -c {size}"


def is_counting(path, size):
    with subprocess.Popen(counting(size), stdout=subprocess.PIPE) as expected:
        return subprocess.run(["cmp", "-", path], stdin=expected.stdout).returncode == 0


def test_a_long_stream_needs_little_heap(preheat, capped):
    size, out = 210 * MIB, preheat.folder / "out"
    capped("get", "engine", "key", "--", *counting(size), stdout=subprocess.DEVNULL)
    capped("save", "model", "--level", 0)
    capped("clear")
    with subprocess.Popen(["cat", preheat.folder / "model"], stdout=subprocess.PIPE) as piped:
        capped("load", "/dev/stdin", stdin=piped.stdout)
    capped("get", "engine", "key", "-o", out)
    assert is_counting(out, size)


def test_a_long_stream_is_whole_when_the_scratch_file_fails(preheat):
    size, out = 140 * MIB, preheat.folder / "out"

    def with_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100 * MIB, 100 * MIB))

    for trouble in dict(env={"TMPDIR": "absent"}), dict(preexec_fn=with_small_files):
        words = "--dir", "/dev/null/none", "get", "engine", "key", "--", *counting(size)
        with preheat.start(*words, **trouble) as get, out.open("wb") as file:
            subprocess.run("cat", stdin=get.stdout, stdout=file)
        assert get.returncode == 0 and is_counting(out, size)


def test_an_endless_stream_that_is_no_bundle_is_refused(capped):
    for command in ["load"], ["inspect"], ["merge", "-o", "out"]:
        assert "not a preheat bundle" in capped(*command, "/dev/zero", status=2).stderr


def test_an_endless_line_is_refused(capped):
    result = capped("heuristic", "train", "/dev/zero", "-o", "model", status=2)
    assert "longer than the limit" in result.stderr


def test_an_artifact_past_the_limit_is_refused_unread(preheat, capped):
    with open(preheat.folder / "sparse", "wb") as sparse:
        sparse.truncate((64 << 30) + 1)
    assert "limit is 64.0 GiB" in capped("put", "engine", "key", "sparse", status=2).stderr
    with open(preheat.folder / "sparse") as sparse:
        assert "64.0 GiB" in capped("put", "engine", "key", "-", stdin=sparse, status=2).stderr
        assert os.lseek(sparse.fileno(), 0, os.SEEK_CUR) == 0


def test_a_key_may_reach_the_limit_and_no_further(capped):
    key = "k" * (64 << 10)
    capped("put", "pgo", key, "-", input="content")
    assert json.loads(capped("ls", "--json").stdout)[0]["key"] == key
    assert "limit is 64.0 KiB" in capped("get", "pgo", key + "k", status=2).stderr
