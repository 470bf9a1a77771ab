"""The disk cache through ArtifactManager, beside bare file calls and the Python caches."""

import os
from pathlib import Path

from report import counters, output_of, peer, report

NAMES = {"triton": "Triton", "jax": "JAX", "diskcache": "diskcache"}
BARE_HIT = "bare open, read, touch and close"

# The benchmark's name, then the work, what it stands beside, and the target.
ROWS: list[tuple[str, str, str, float | None]] = [
    ("hit/1000/1024", "hit, 1 KiB", BARE_HIT, 1.3),
    ("hit/1000/32768", "hit, 32 KiB", BARE_HIT, 1.5),
    ("hit/1/536870912", "hit, 512 MiB", "reading it into a new buffer", 0.1),
    ("put/500/1024", "put, 1 KiB", "bare write", None),
    ("put/500/32768", "put, 32 KiB", "bare write", None),
    ("put/1/134217728", "put, 128 MiB", "bare write", None),
    ("save/5000/4096", "save, 5,000 × 4 KiB", "bare reads and one write", None),
    ("save/2/134217728", "save, 2 × 128 MiB", "bare reads and one write", None),
    ("load/5000/4096", "load, 5,000 × 4 KiB", "one bare read, and writes", None),
    ("load/2/134217728", "load, 2 × 128 MiB", "one bare read, and writes", None),
    ("full_put_alone/10000", "put, full cache of 10,000", "bare unlink and write", None),
    ("full_put/100000", "put, full cache of 100,000", "the same with 1,000", 1.5),
    ("start/100000", "start and one hit, 100,000 entries", "the same with 10", 1.5),
    ("explain/60000", "explain a subject of 10, among 60,000 entries", "among 600", 2),
]


def beside_best(work: str, ours: float, peers: list[str], *arguments: object) -> None:
    script = Path(__file__).with_name("peers.py")
    times = {}
    for name in peers:
        python = peer("triton" if name == "triton" else "bench") / "bin/python"
        times[name] = float(output_of(python, script, name, *arguments))
    best = min(peers, key=times.__getitem__)
    others = " and ".join(NAMES[name] for name in peers if name != best)
    report(work, f"{NAMES[best]}, which beat {others}", ours, times[best], at_most=0.5)


def main() -> None:
    runs = counters("store_bench", "-server_memory")
    for name, work, beside, target in ROWS:
        report(work, beside, runs[name]["ours"], runs[name]["beside"], at_most=target)

    threads = runs["second_thread"]
    work = "hits: time on two threads over one"
    report(work, BARE_HIT, threads["ours"], threads["beside"], unit="", at_most=1 / 0.85)

    on_tmpfs = {**os.environ, "TMPDIR": "/dev/shm"}
    peaks = counters("store_bench", "server_memory", env=on_tmpfs)["server_memory/2000000"]
    work = "peak memory after 2 million keys, under a bound of 20 MB"
    report(work, "after 200,000", peaks["ours"], peaks["beside"], unit="B", at_most=1.2)

    for size in 1, 32:
        ours = runs[f"hit/1000/{size * 1024}"]["ours"]
        beside_best(f"hit, {size} KiB", ours, list(NAMES), "hit", size * 1024)
    ours = runs["full_put_alone/10000"]["ours"]
    beside_best("put, full cache of 10,000", ours, ["jax", "diskcache"], "put", 10_000)


if __name__ == "__main__":
    main()
