"""The remote tier beside bare hiredis and curl, and what a server's trouble costs."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from report import (
    BUILD,
    PREHEAT,
    ROOT,
    TENFOLD,
    cost,
    counters,
    output_of,
    peer,
    report,
    seconds_of,
)

RANK = BUILD / "tests/remote/rank"
sys.path.append(str(ROOT / "tests/remote"))
servers = import_module("servers")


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


def through_a_stall(redis: Any, folder: Path) -> None:
    def start(host: int) -> "subprocess.Popen[str]":
        env = {"PREHEAT_DIR": str(folder / f"waiter {host}"), "PREHEAT_REMOTE": redis.url}
        words = [str(RANK), "compile", "stalled", "1", "7000"]
        return subprocess.Popen(words, env=env, stdout=subprocess.PIPE, text=True)

    hosts = [start(host) for host in range(32)]
    time.sleep(2)
    redis.process.send_signal(signal.SIGSTOP)
    time.sleep(3)
    redis.process.send_signal(signal.SIGCONT)
    compiles = sum(host.communicate()[0].count("compiling") for host in hosts)
    report("Compiles on 32 hosts, through a stall of 3 s", "one", compiles, 1, unit="", at_most=1)


def write_engine(path: Path, megabytes: int) -> None:
    """One that does not compress: each block repeats only beyond a piece's length."""
    block = os.urandom(10_000_000)
    with path.open("wb") as engine:
        engine.writelines([block] * (megabytes // 10))


def memory_for_engines(server: str, env: dict[str, str], folder: Path) -> None:
    peaks = {}
    for megabytes in 400, 4000:
        write_engine(folder / "engine", megabytes)
        for action, last in ("put", [folder / "engine"]), ("get", ["-o", folder / "engine"]):
            command = PREHEAT, "--dir", folder / "host", action, "engine", megabytes, *last
            # A child's peak starts at its parent's size, so a small program starts the command.
            output_of("/usr/bin/time", "-f", "%M", "-o", folder / "peak", *command, env=env)
            peaks[action, megabytes] = int((folder / "peak").read_text()) << 10
            shutil.rmtree(folder / "host")
            (folder / "engine").unlink()
    for action in "put", "get":
        work, peak = f"Memory to `{action}` a 4 GB engine, on {server}", peaks[action, 4000]
        report(work, "a 400 MB one", peak, peaks[action, 400], unit="B", at_most=1.2)
        report(work, "a budget of 128 MiB", peak, 128 << 20, unit="B", at_most=1)


def downloads_beside_curl(nginx: Any, folder: Path) -> None:
    write_engine(folder / "engine", 1000)
    env = {"PREHEAT_REMOTE": nginx.url("speed"), "PREHEAT_DIR": str(folder / "builder")}
    output_of(PREHEAT, "put", "engine", "k", folder / "engine", env=env)
    [value] = (nginx.files / "speed").iterdir()
    shutil.rmtree(folder / "builder")
    (folder / "engine").unlink()

    def seconds(*command: object, url: str = "") -> float:
        (folder / "host").mkdir()
        os.sync()
        env = {"PREHEAT_REMOTE": url, "PREHEAT_DIR": ".", "PATH": os.environ["PATH"]}
        taken = float(cost(*command, env=env, cwd=folder / "host").seconds)
        shutil.rmtree(folder / "host")
        return taken

    token = f"Authorization: Bearer {servers.SECRET}"
    for path, limit, rounds, target in [
        ("limited/speed", "at 50 MB/s a connection", 1, 1 / 3),
        ("speed", "with no limit", 5, 1.2),
    ]:
        url = nginx.url(path)
        curl = "curl", "-qsf", "-H", token, "-o", "out", f"{url.split('?')[0]}/{value.name}"
        times = [
            (
                seconds(*curl),
                seconds(PREHEAT, "prefetch", "engine", "k", url=url),
                seconds(PREHEAT, "get", "engine", "k", "-o", "out", url=url),
            )
            for _ in range(rounds)
        ]
        theirs, fetched, copied = map(median, zip(*times, strict=True))
        work = f"Getting 1 GB, verified, {limit}"
        report(work, "one `curl`", fetched, theirs, at_most=target)
        report(f"{work}, and copying it out with `get -o`", "one `curl`", copied, theirs)


def with_large_engines(folder: Path) -> None:
    with servers.Nginx(folder / "nginx", "/usr/sbin/nginx") as nginx:
        downloads_beside_curl(nginx, folder)
        memory_for_engines("nginx", {"PREHEAT_REMOTE": nginx.url("memory")}, folder)
    shutil.rmtree(folder / "nginx")
    with servers.Minio(folder / "minio", peer("s3") / "bin/minio") as minio:
        env = {**minio.env, "PREHEAT_REMOTE": "s3://cache?timeout=20s"}
        memory_for_engines("MinIO", env, folder)


def on_redis(folder: Path) -> None:
    with servers.Redis(folder / "redis", "redis-server") as redis:
        env = {**os.environ, "REDIS_PORT": str(redis.port), "REDIS_PASSWORD": servers.SECRET}
        runs = counters("remote_bench", env=env)
        with TemporaryDirectory(dir="/dev/shm") as hosts:
            through_the_command(redis.url, Path(hosts))
            through_a_stall(redis, Path(hosts))

    hit = runs["redis_hit"]
    beside = "a bare hiredis GET and a local put"
    report("A Redis hit of 32 KiB", beside, hit["ours"], hit["beside"], at_most=1.5)
    hit = runs["signed_hit"]
    report("A signed Redis hit of 32 KiB", "an unsigned one", hit["ours"], hit["beside"], at_most=2)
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
    with_large_engines(Path(scratch))
