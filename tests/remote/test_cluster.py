"""Many processes, each with a cache folder of its own, and one server."""

import signal
import time
from collections import Counter

import pytest

KEYS = [str(i) for i in range(100)]


def on(redis, options=""):
    return {"PREHEAT_REMOTE": f"{redis.url}?timeout=20s&{options}"}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_sixteen_hosts_compile_each_key_once(redis, rank):
    ranks = [rank(on(redis), "compile", 100, pause=5) for _ in range(16)]
    compiles = Counter(key for each in ranks for key in each.finish().compiled)
    assert compiles == dict.fromkeys(KEYS, 1)
    assert list(ranks[0].results) == KEYS
    assert all(each.results == ranks[0].results and not each.warnings for each in ranks)
    assert redis("KEYS", "*:lease") == ""


def test_the_lease_of_a_killed_holder_lapses(redis, rank):
    holder = rank(on(redis, "lease=1s"), "compile", 100, pause=-1)
    assert holder.next_line() == ["compiling", "0"]
    ranks = [rank(on(redis), "compile", 100) for _ in range(15)]
    holder.process.kill()
    assert Counter(key for each in ranks for key in each.finish().compiled) == Counter(KEYS)


def test_a_holder_keeps_its_lease_for_many_terms(redis, rank):
    holder = rank(on(redis, "lease=800ms"), "compile", 1, pause=-1)
    holder.next_line()
    waiter = rank(on(redis), "compile", 1)
    time.sleep(2)
    assert holder.finish().results == waiter.finish().results
    assert waiter.compiled == holder.warnings == []


@pytest.mark.parametrize(
    ("trouble", "words"), [("SET {} other", "lapsed"), ("ACL SETUSER default -eval", "NOPERM")]
)
def test_a_lease_that_cannot_be_renewed_is_told_of_once(redis, rank, trouble, words):
    holder = rank(on(redis, "lease=1s"), "compile", 1, pause=-1)
    holder.next_line()
    redis(*trouble.format(redis("KEYS", "*:lease")).split())
    first = holder.process.stderr.readline()
    assert "cannot renew the lease on inductor" in first and words in first
    time.sleep(0.4)
    assert holder.finish().warnings == []


def test_a_stalled_holder_leaves_its_successors_lease_alone(redis, rank):
    stalled = rank(on(redis, "lease=200ms"), "compile", 1, pause=-1)
    stalled.next_line()
    stalled.process.send_signal(signal.SIGSTOP)
    successor = rank(on(redis), "compile", 1, pause=-1)
    assert successor.next_line() == ["compiling", "0"]
    token = redis("GET", redis("KEYS", "*:lease"))
    stalled.process.send_signal(signal.SIGCONT)
    stalled.finish()
    assert redis("GET", redis("KEYS", "*:lease")) == token != ""


def test_a_wait_for_the_lease_has_a_limit(redis, rank):
    rank(on(redis), "compile", 1, pause=-1).next_line()
    waiter = rank({**on(redis), "PREHEAT_COMPILE_WAIT": "100ms"}, "compile", 1).finish()
    assert waiter.compiled == ["0"]
    assert "PREHEAT_COMPILE_WAIT" in waiter.warnings[0]


def test_hosts_do_not_take_turns_at_what_cannot_be_published(redis, rank):
    ranks = [rank(on(redis, "max_size=1"), "compile", 1, pause=-1)]
    ranks[0].next_line()
    ranks += [rank(on(redis, "max_size=1"), "compile", 1, pause=-1) for _ in range(2)]
    ranks[0].finish()
    assert [each.next_line() for each in ranks[1:]] == [["compiling", "0"]] * 2


def test_the_job_outlives_a_restart_of_the_server(redis, rank):
    ranks = [rank(on(redis), "compile", 100, pause=40) for _ in range(16)]
    wait_for(lambda: int(redis("DBSIZE")) > 10)
    redis.kill()
    time.sleep(0.3)
    redis.start()
    for each in ranks:
        assert list(each.finish().results) == KEYS
        assert all(result.startswith(f"[{key},") for key, result in each.results.items())
        assert len(each.warnings) <= 1
    assert rank(on(redis), "get", 100).finish().results.keys() >= {"99"}, "the rest never ended"


@pytest.mark.parametrize("remote", ["redis", "s3", "http"], indirect=True)
def test_all_ranks_get_the_first_tuning_result(remote, rank):
    ranks = [rank(remote, "compile", 5, type="autotune", pause=30) for _ in range(8)]
    results = [each.finish().results for each in ranks]
    assert len(results[0]) == 5
    assert results == [results[0]] * 8


@pytest.mark.parametrize("remote", ["s3", "http"], indirect=True)
def test_a_slower_tuner_gives_way_with_no_lease(remote, rank):
    slower = rank(remote, "compile", 1, type="autotune", pause=-1)
    slower.next_line()
    first = rank(remote, "compile", 1, type="autotune").finish()
    assert slower.finish().results == first.results
    assert slower.compiled == first.compiled == ["0"]
