"""One compile stays one while the server stalls, restarts, fails over or is full."""

import signal
import threading
import time

import pytest
from servers import Redis, s3_settings
from stand_ins import Files, Gcs
from test_cluster import wait_for


def holder_and_waiters(redis, rank, options="lease=6s&timeout=1500ms"):
    env = {"PREHEAT_REMOTE": f"{redis.url}?{options}"}
    holder = rank(env, "compile", 1, pause=-1)
    assert holder.next_line() == ["compiling", "0"]
    waiters = [rank(env, "compile", 1) for _ in range(4)]
    wait_for(lambda: redis("CLIENT", "LIST").count("cmd=set") >= 4)
    return holder, waiters


def stall(redis, _):
    redis.process.send_signal(signal.SIGSTOP)
    time.sleep(2.2)
    redis.process.send_signal(signal.SIGCONT)


def restart(redis, _):
    redis.kill()
    redis.start()


def fail_over(redis, folder):
    with Redis(folder / "primary", redis.command[0]) as primary:
        redis("REPLICAOF", "127.0.0.1", primary.port)
        redis("CLIENT", "KILL", "TYPE", "normal")
        time.sleep(0.6)
        redis("REPLICAOF", "NO", "ONE")


def fill_up(redis, _):
    redis("CONFIG", "SET", "maxmemory", 1)
    time.sleep(0.6)
    redis("CONFIG", "SET", "maxmemory", 0)


@pytest.mark.parametrize("trouble", [stall, restart, fail_over, fill_up])
def test_waiters_ride_it_out(trouble, redis, rank, tmp_path):
    holder, waiters = holder_and_waiters(redis, rank)
    trouble(redis, tmp_path)
    # Long enough for waiters to have given up, or to have taken a lease that was lost.
    time.sleep(1.2)
    holder.finish()
    for waiter in waiters:
        assert waiter.finish().results == holder.results
        assert waiter.warnings == []


def test_the_holder_publishes_once_the_server_is_back(redis, rank):
    holder, waiters = holder_and_waiters(redis, rank, "timeout=20s")
    time.sleep(1.5)
    redis("CONFIG", "SET", "maxmemory", 1)
    holder.process.stdin.close()
    assert "OOM" in holder.process.stderr.readline()
    redis("CONFIG", "SET", "maxmemory", 0)
    assert [waiter.finish().compiled for waiter in waiters] == [[]] * 4


def test_waiters_compile_if_the_server_stays_full(redis, rank):
    holder, waiters = holder_and_waiters(redis, rank, "lease=1h&timeout=20s")
    redis("CONFIG", "SET", "maxmemory", 1)
    holder.finish()
    assert [waiter.finish().compiled for waiter in waiters] == [["0"]] * 4


def test_waiters_compile_if_the_server_stays_down(redis, rank):
    _, waiters = holder_and_waiters(redis, rank, "lease=500ms")
    redis.kill()
    for waiter in waiters:
        [warning] = waiter.finish().warnings
        assert waiter.compiled == ["0"] and "has not answered for 1500 ms" in warning


@pytest.mark.parametrize(("wait", "is_hit"), [("0", True), ("3600", False)])
def test_a_429_is_retried_unless_it_asks_for_a_long_wait(wait, is_hit, stand_in, rank):
    files, refusals = Files(), []
    server = stand_in(lambda request: refusals.pop() if refusals else files(request))
    env = {"PREHEAT_REMOTE": f"{server.url}?timeout=20s"}
    rank(env, "put", 1).finish()
    refusals.append((429, b"", {"Retry-After": wait}))
    assert bool(rank(env, "get", 1).finish().results) == is_hit


@pytest.mark.parametrize("dialect", ["aws", "gcs"])
def test_tuning_results_agree_where_if_none_match_is_ignored(dialect, stand_in, rank):
    gcs, all_have_looked, writes = Gcs(), threading.Barrier(4), iter(range(4))

    def answer(request):
        if request.command == "PUT" and next(writes, None) is not None:
            all_have_looked.wait(60)
        return gcs(request)

    env = s3_settings(stand_in(answer).server_port)
    env["PREHEAT_REMOTE"] = f"s3://cache?dialect={dialect}&timeout=20s"
    ranks = [rank(env, "compile", 1, type="autotune") for _ in range(4)]
    assert [each.finish().compiled for each in ranks] == [["0"]] * 4
    first = rank(env, "get", 1, type="autotune").finish().results
    assert [(each.results, each.warnings) for each in ranks] == [(first, [])] * 4
