"""What the benchmarks share: finding programs and peers, and reporting a comparison."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("PREHEAT_BUILD_DIR", ROOT / "build/test")).resolve()
PREHEAT = BUILD / "preheat"
# The target for ten times the input: linear, with room for the CPU's caches.
TENFOLD = 13


def output_of(*command: object, **options: Any) -> str:
    words = [str(word) for word in command]
    return str(subprocess.check_output(words, text=True, **options))


def peer(name: str) -> Path:
    """The folder of an environment of scripts/peer."""
    return Path(output_of(ROOT / "scripts/peer", name).strip())


def counters(program: str, pattern: str = ".", **options: Any) -> dict[str, dict[str, float]]:
    """Runs a Google Benchmark program, and gives each benchmark's counters by its name."""
    flags = "--benchmark_format=json", f"--benchmark_filter={pattern}"
    runs = json.loads(output_of(BUILD / "bench" / program, *flags, **options))["benchmarks"]
    return {run["name"].split("/iterations:")[0]: run for run in runs}


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time of the work."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times)


class Cost(NamedTuple):
    seconds: float
    memory: int


def cost(*command: object, **options: Any) -> Cost:
    """The time and peak memory of a command, which must succeed."""
    words = [str(word) for word in command]
    start = perf_counter()
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, words)
    return Cost(seconds, usage.ru_maxrss << 10)


def report(
    work: str,
    beside: str,
    ours: float,
    theirs: float,
    *,
    unit: str = "s",
    at_most: float | None = None,
) -> None:
    """Prints one comparison as a line of JSON.

    Less is better on both sides. `at_most` is the target for ours / theirs: 0.5 asks for twice
    as fast. The unit is "s", "B", or "" for a plain number.
    """
    row = dict(work=work, beside=beside, ours=ours, theirs=theirs, unit=unit, at_most=at_most)
    print(json.dumps(row), flush=True)


def in_turn(
    work: str, ours: list[object], beside: str, theirs: list[object], at_most: float | None = None
) -> None:
    """Runs two quick commands in turn, many times, and reports their median times."""
    pairs = [(cost(*ours).seconds, cost(*theirs).seconds) for _ in range(201)]
    report(work, beside, *(median(times) for times in zip(*pairs, strict=True)), at_most=at_most)
