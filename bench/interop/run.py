"""Bundles, beside PyTorch's blob and tar with zstd."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import sleep

from report import BUILD, PREHEAT, TENFOLD, cost, counters, output_of, peer, report


def seconds_to_run(*command: object) -> float:
    return float(cost(*command).seconds)


def triton_cache(corpus: Path) -> Path:
    """120 real kernels. They take a while to compile, so the build folder keeps them."""
    cache = Path(BUILD, "bench/triton-cache")
    output_of(peer("triton") / "bin/python", corpus / "make_triton_cache.py", cache)
    return cache


def compare_folders(corpus: Path, scratch: Path) -> None:
    cache, tar = triton_cache(corpus), ("tar", "-I", "zstd -3 -T0")
    rounds = []
    for i in range(9):
        bundle, archive, ours, theirs = (scratch / f"{name}{i}" for name in "abcd")
        ours.mkdir()
        theirs.mkdir()
        commands = [
            (PREHEAT, "pack", cache, "-o", bundle),
            (*tar, "-cf", archive, "-C", cache, "."),
            (PREHEAT, "unpack", bundle, "-o", ours),
            (*tar, "-xf", archive, "-C", theirs),
        ]
        rounds.append([seconds_to_run(*command) for command in commands])
    pack, create, unpack, extract = map(median, zip(*rounds, strict=True))

    beside = "tar with zstd -3 -T0"
    size, tar_size = bundle.stat().st_size, archive.stat().st_size
    report("size of 120 Triton kernels, packed", beside, size, tar_size, unit="B", at_most=0.5)
    report("pack 120 Triton kernels", beside, pack, create, at_most=1)
    report("unpack 120 Triton kernels", beside, unpack, extract, at_most=1)


def compare_at_scale(scratch: Path) -> None:
    env = os.environ | {"TMPDIR": str(scratch)}
    os.sync()
    ours = counters("interop_bench", env=env)["bundle_at_scale"]
    os.sync()
    script = Path(__file__).parent / "torch_side.py"
    theirs = json.loads(output_of(peer("torch") / "bin/python", script, env=env))

    what = "10,000 artifacts, 300 MB"
    saving, loading = "PyTorch's serialize and a write", "PyTorch's deserialize and atomic writes"
    report(f"save {what}", saving, ours["save"], theirs["save"], at_most=1 / 2)
    report(f"load {what}", loading, ours["load"], theirs["load"], at_most=1 / 2)
    report(f"mount {what}, and one hit", loading, ours["mount"], theirs["load"], at_most=1 / 50)


def peak_heap(*arguments: object) -> int:
    """The most anonymous memory seen in a run of preheat, sampled each millisecond."""
    peak = 0
    with subprocess.Popen([PREHEAT, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon:"):
                    peak = max(peak, int(line.split()[1]) << 10)
            sleep(0.001)
    assert process.returncode == 0
    return peak


def heap_for(megabytes: int, scratch: Path) -> dict[str, int]:
    """For artifacts of 1 MB that all differ, and that compress to a quarter."""
    folder, bundle, cache = scratch / "folder", scratch / "bundle", scratch / "cache"
    folder.mkdir()
    for i in range(megabytes):
        (folder / str(i)).write_bytes(os.urandom(250_000))
        os.truncate(folder / str(i), 1_000_000)
    peaks = {"pack": peak_heap("pack", folder, "-o", bundle)}
    shutil.rmtree(folder)
    peaks["load"] = peak_heap("--dir", cache, "load", bundle)
    bundle.unlink()
    peaks["save"] = peak_heap("--dir", cache, "save", bundle)
    assert bundle.stat().st_size >= megabytes * 250_000
    shutil.rmtree(cache)
    return peaks


def compare_memory(scratch: Path) -> None:
    small, large = heap_for(400, scratch), heap_for(4000, scratch)
    for work in ("save", "load", "pack"):
        name = f"heap to {work} 4 GB, in artifacts of 1 MB"
        report(name, "400 MB", large[work], small[work], unit="B", at_most=1.5)


def seconds_for_folder(files: int, scratch: Path) -> dict[str, float]:
    """For files of 4 kB, ten to a folder, as Triton keeps them."""
    folder, bundle = scratch / f"in{files}", scratch / f"bundle{files}"
    for i in range(files):
        path = folder / str(i // 10) / f"kernel.{i % 10}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(os.urandom(2000).hex())
        if i % 10 == 0:
            path.with_name("__grp__kernel.json").write_text('{"child_paths": {}}')
    run = PREHEAT, "--dir", scratch / "cache", "run", "--bundle", bundle
    adds_a_file = "sh", "-c", 'echo code > "$TRITON_CACHE_DIR/new"'
    return {
        "pack": seconds_to_run(PREHEAT, "pack", folder, "-o", bundle),
        "unpack": seconds_to_run(PREHEAT, "unpack", bundle, "-o", scratch / f"out{files}"),
        "run": seconds_to_run(*run, "--", "true"),
        "run --update": seconds_to_run(*run, "--update", "--", *adds_a_file),
    }


def compare_tenfold() -> None:
    # Some disks take far longer to delete a file than preheat does to write it.
    with TemporaryDirectory(dir="/dev/shm") as scratch:
        small, large = (seconds_for_folder(files, Path(scratch)) for files in (6000, 60_000))
    for work in small:
        name = f"`{work}`, 60,000 files on tmpfs"
        report(name, "6,000 files", large[work], small[work], at_most=TENFOLD)


def main() -> None:
    parts: list[Callable[[Path], None]] = [compare_at_scale, compare_memory]
    if data := os.environ.get("PREHEAT_BENCH_DATA"):
        parts.insert(0, partial(compare_folders, Path(data, "corpus")))
    else:
        print("skipping the Triton kernels: PREHEAT_BENCH_DATA is not set", file=sys.stderr)
    for part in parts:
        with TemporaryDirectory() as scratch:
            part(Path(scratch))
    compare_tenfold()


if __name__ == "__main__":
    main()
