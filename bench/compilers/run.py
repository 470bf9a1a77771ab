"""Hits of the compiler adapters and of `get -- g++`, beside compiling and beside ccache."""

import os
import tempfile
import time
from pathlib import Path
from statistics import median

from report import BUILD, PREHEAT, cost, counters, in_turn, output_of, report


def nvrtc() -> None:
    program = BUILD / "bench/nvrtc_once"

    def call(mode: str, is_cached: bool, cache: str = "cache") -> float:
        seconds, cached = output_of(program, mode, env={**os.environ, "PREHEAT_DIR": cache}).split()
        assert (cached == "true") == is_cached
        return float(seconds)

    bare = median(call("bare", False) for _ in range(5))
    miss = median(call("cached", False, f"cold-{i}") for i in range(5))
    call("cached", False)
    work = "an NVRTC kernel that includes CUB"
    hit = median(call("cached", True) for _ in range(21))
    report(f"a hit of {work}, in a new process", "compiling it", hit, bare, at_most=1 / 50)
    Path("cache/preheat.digests").unlink()
    report("the same, with no digest remembered", "compiling it", call("cached", True), bare)
    whole = [median(cost(program, mode).seconds for _ in range(5)) for mode in ("cached", "bare")]
    report("the same hit, as a whole process", "compiling it", *whole)
    report(f"a miss of {work}", "compiling it", miss, bare)


def orc() -> None:
    found = counters("llvm_bench")
    for name, work, target in (
        ("object", "an ORC hit of 100 functions", 1 / 25),
        ("linked", "the same, with ORC's linking", None),
    ):
        row = found[f"orc/{name}"]
        report(work, "compiling them", row["ours"], row["beside"], at_most=target)


def command() -> None:
    headers = "algorithm", "complex", "filesystem", "future", "iostream", "random", "regex", "set"
    Path("k.cpp").write_text("".join(f"#include <{name}>\n" for name in headers) + "int f();\n")
    count = len(set(output_of("g++", "-M", "k.cpp").replace("\\", "").split())) - 2
    # Neither cache remembers the digest of a file that has just changed.
    time.sleep(3)
    build: list[object] = ["g++", "-c", "k.cpp", "-o", "k.o"]
    get = [PREHEAT, "get", "inductor", "k", "-o", "k.o", "--", *build]
    work = f"`get -- g++`, a hit with {count} headers"
    in_turn(work, get, "ccache's direct hit", ["ccache", *build], at_most=0.7)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(PREHEAT_DIR=f"{folder}/cache", CCACHE_DIR=f"{folder}/ccache")
        os.environ.update(CCACHE_INODECACHE="true", CCACHE_NOCOMPRESS="true")
        for part, program in (nvrtc, "nvrtc_once"), (orc, "llvm_bench"):
            if (BUILD / "bench" / program).exists():
                part()
        command()
