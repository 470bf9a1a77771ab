"""The remote tier beside bare hiredis, and what a hung server costs."""

import os
import socket
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from report import BUILD, PREHEAT, ROOT, TENFOLD, counters, output_of, report, seconds_of

RANK = BUILD / "tests/remote/rank"


def through_the_command(url: str, folder: Path) -> None:
    def host(name: object) -> dict[str, str]:
        return {"PREHEAT_DIR": str(folder / f"host {name}"), "PREHEAT_REMOTE": url}

    def prefetch(count: int) -> float:
        command = PREHEAT, "prefetch", "inductor", *range(count)
        return float(seconds_of(lambda: output_of(*command, env=host(count))))

    def get_each() -> float:
        keys = iter(range(50))
        command = PREHEAT, "get", "inductor"
        return float(seconds_of(lambda: output_of(*command, next(keys), env=host("get")), 50))

    output_of(RANK, "put", "inductor", 10_000, 0, env=host("builder"))
    work = "`prefetch` of 10,000 entries, to tmpfs"
    report(work, "1,000", prefetch(10_000), prefetch(1000), at_most=TENFOLD)
    report("`get`, a Redis hit", "a hit on disk", get_each(), get_each())


def on_redis(folder: Path) -> None:
    sys.path.append(str(ROOT / "tests/remote"))
    servers = import_module("servers")
    with servers.Redis(folder / "redis", "redis-server") as redis:
        env = {**os.environ, "REDIS_PORT": str(redis.port), "REDIS_PASSWORD": servers.SECRET}
        runs = counters("remote_bench", env=env)
        with TemporaryDirectory(dir="/dev/shm") as hosts:
            through_the_command(redis.url, Path(hosts))

    hit = runs["redis_hit"]
    beside = "a bare hiredis GET and a local put"
    report("A Redis hit of 32 KiB", beside, hit["ours"], hit["beside"], at_most=1.5)
    for kib in 4, 32:
        run = runs[f"prefetch/{kib << 10}"]
        work = f"Prefetching 1,000 entries of {kib} KiB, with 1 ms of latency"
        report(work, "getting them one by one", run["ours"], run["beside"], at_most=0.1)


def on_a_hung_server(folder: Path) -> None:
    # The kernel accepts connections for a listener that never looks at them.
    with socket.create_server(("127.0.0.1", 0)) as hung:
        for scheme in "redis", "http":
            url = f"{scheme}://127.0.0.1:{hung.getsockname()[1]}"
            env = {"PREHEAT_DIR": str(folder / scheme), "PREHEAT_REMOTE": url, "PREHEAT_LOG": "off"}
            said = output_of(RANK, "get", "inductor", 1000, 0, env=env)
            work = f"1,000 lookups on a hung {scheme}:// server"
            report(work, "a budget of 3 s", float(said.split()[-1]), 3, at_most=1)


with TemporaryDirectory() as scratch:
    on_redis(Path(scratch))
    on_a_hung_server(Path(scratch))
