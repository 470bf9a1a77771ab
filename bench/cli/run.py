"""The commands, on a usual cache and on one of ten times its size, beside the usual tools."""

import os
import tempfile
from pathlib import Path

from report import BUILD, PREHEAT, TENFOLD, Cost, cost, in_turn, report

USUAL = 60_000
HEAP_CAP = 400 << 20


def settled(*command: object, repeats: int = 1) -> Cost:
    """The middle cost of the command, with nothing left to write before each run."""
    costs = []
    for _ in range(repeats):
        os.sync()
        costs.append(cost(*command))
    return sorted(costs)[repeats // 2]


def one_entry() -> None:
    Path("k.c").write_text("".join(f"int f{i}(int x) {{ return x * {i}; }}\n" for i in range(300)))
    cost("gcc", "-c", "k.c", "-o", "k.o")
    put: list[object] = [PREHEAT, "put", "inductor", "k", "k.o"]
    in_turn("`put` of an object file", put, "`cp`", ["cp", "k.o", "copy"])


def many_entries(count: int) -> tuple[dict[str, Cost], dict[str, tuple[str, Cost]]]:
    """Each command's cost on a cache of `count` entries, and at the usual size its peer's."""
    cost(BUILD / "bench/make_bundle", "first", count, 1)
    cost(BUILD / "bench/make_bundle", "second", count // 2, 1)
    cache = f"cache-{count}"

    def run(*words: object, repeats: int = 3) -> Cost:
        return settled(PREHEAT, "--dir", cache, *words, repeats=repeats)

    ours = {"load": run("load", "first", repeats=1)}
    for name, *words in (
        ["ls"],
        ["stats"],
        ["verify"],
        ["explain", "inductor", "kernel7"],
        ["save", "saved"],
        ["inspect", "saved"],
        ["merge", "-o", "merged", "first", "second"],
        ["sign", "merged", "--key", "key"],
    ):
        ours[name] = run(name, *words)
    peers = tools_on(cache) if count == USUAL else {}
    ours["clear"] = run("clear", repeats=1)
    return ours, peers


def tools_on(cache: str) -> dict[str, tuple[str, Cost]]:
    tar = "tar", "-I", "zstd -3 -T0", "-f", "archive"
    read_all = "find", cache, "-type", "f", "-exec", "cat", "{}", "+"
    os.mkdir("copied")
    return {
        "save": ("tar with zstd -3 -T0", settled(*tar, "-c", cache, repeats=3)),
        "load": ("tar with zstd", settled(*tar, "-x", "-C", "copied")),
        "stats": ("`du`", settled("du", "-s", cache, repeats=3)),
        "verify": ("`cat` of every file", settled(*read_all, repeats=3)),
        "clear": ("`rm -r`", settled("rm", "-r", "copied")),
    }


def one_large_entry(megabytes: int) -> dict[str, float]:
    """Each command's best time on one artifact that does not compress, with the heap capped."""
    with open("engine", "wb") as file:
        for _ in range(megabytes):
            file.write(os.urandom(10**6))
    rounds = [large_round() for _ in range(3)]
    os.remove("engine")
    return {name: min(costs[name].seconds for costs in rounds) for name in rounds[0]}


def large_round() -> dict[str, Cost]:
    def run(*words: object) -> Cost:
        return settled("prlimit", f"--data={HEAP_CAP}", PREHEAT, "--dir", "large", *words)

    costs = {"put": run("put", "engine", "k", "engine"), "save": run("save", "bundle")}
    run("clear")
    costs["load"] = run("load", "bundle")
    os.remove("bundle")
    costs["get"] = run("get", "engine", "k", "-o", "out")
    cost("cmp", "engine", "out")
    os.remove("out")
    costs["cp"] = settled("cp", "--reflink=never", "engine", "out")
    os.remove("out")
    run("clear")
    return costs


def main() -> None:
    os.environ |= {"PREHEAT_DIR": "cache", "CCACHE_DIR": "ccache"}
    one_entry()

    cost(PREHEAT, "keygen", "key")
    usual, peers = many_entries(USUAL)
    for name, (beside, theirs) in peers.items():
        report(f"`{name}`, {USUAL:,} entries", beside, usual[name].seconds, theirs.seconds)
    tenfold, _ = many_entries(10 * USUAL)
    work, beside = f"{10 * USUAL:,} entries", "a tenth as many"
    for name, each in tenfold.items():
        report(f"`{name}`, {work}", beside, each.seconds, usual[name].seconds, at_most=TENFOLD)
    name = max(tenfold, key=lambda name: tenfold[name].memory)
    most, less = tenfold[name].memory, usual[name].memory
    report(f"most memory, by `{name}`, {work}", beside, most, less, unit="B", at_most=TENFOLD)

    small, large = one_large_entry(400), one_large_entry(4000)
    for name in "put", "get", "save", "load":
        work = f"`{name}`, an artifact of 4 GB"
        report(work, "400 MB", large[name], small[name], at_most=TENFOLD)
        report(work, "`cp`", large[name], large["cp"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
