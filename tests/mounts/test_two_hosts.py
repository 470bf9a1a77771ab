"""Two hosts on a shared file system: GlusterFS, whose locks hold between them, and bindfs."""

import json
import os
import signal
import subprocess
import time

import pytest
import unit_tests
from support import mounts


@pytest.fixture(params=["gluster", "bindfs"])
def kind(request):
    return request.param


@pytest.fixture
def hosts(kind):
    # GlusterFS makes thousands of folders, which a disk is slow to remove.
    with (
        unit_tests.open_folder() as folder,
        mounts.tmpfs(folder, "1g"),
        getattr(mounts, kind)(folder) as both,
    ):
        yield both


@pytest.mark.parametrize("name", ["store", "bundle"])
def test_the_unit_tests_pass(build, hosts, name):
    unit_tests.run(build, name, hosts[0], but=unit_tests.SLOW)


def test_a_put_survives_another_hosts_sweep(preheat, hosts):
    here, there = (("--dir", host / "cache") for host in hosts)
    preheat(*here, "put", "engine", "first", "-", input="")
    (preheat.folder / "engine").write_bytes(os.urandom(1 << 20) * 64)
    with preheat.start(*here, "put", "engine", "large", "engine") as writer:
        deadline = time.monotonic() + 60
        while not any(each.stat().st_size for each in hosts[0].glob("cache/engine/.preheat-*")):
            assert writer.poll() is None and time.monotonic() < deadline
        writer.send_signal(signal.SIGSTOP)
        try:
            preheat(*there, "trim")
        finally:
            writer.send_signal(signal.SIGCONT)
        assert writer.wait() == 0, writer.stderr.read()
    preheat(*there, "get", "engine", "large", stdout=subprocess.DEVNULL)


def test_counts_are_summed_over_hosts(preheat, hosts, kind):
    words = "get", "pgo", "key", "--", "echo"
    callers = [preheat.start("--dir", host / "cache", *words) for host in hosts * 6]
    assert [caller.communicate()[0] for caller in callers] == ["\n"] * 12
    counts = json.loads(preheat("--dir", hosts[0] / "cache", "stats", "--json").stdout)["pgo"]
    assert counts["hits"] + counts["misses"] == 12
    # Where locks hold between hosts, only one of them compiles.
    assert counts["misses"] <= (1 if kind == "gluster" else 2)
