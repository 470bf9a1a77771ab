"""`preheat run` on a bundle of 3 GB in 50,000 files."""

import os
import random
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from machines import Variables, fresh_machine, under_run
from report import cost, output_of, report

FILES, FILES_PER_UNIT, MEAN_SIZE = 50_000, 8, 60_000
TAR = "tar", "-I", "zstd -3 -T0"


def write_kernels(folder: Path) -> None:
    """Made-up listings. Each is a slice of a text too long for either side to see its repeats."""
    dice = random.Random(1)
    operations = "add.s32", "mul.wide.s32", "ld.global.b32", "st.shared.v4.b32", "fma.rn.f32"
    lines = (
        f"\t{dice.choice(operations)} \t%r{n % 900}, "
        f"%r{dice.randrange(n % 900 + 1)}, {4 * dice.randrange(8)};\n"
        for n in range(4_000_000)
    )
    text = "".join(lines).encode()
    for n in range(FILES):
        path = folder / f"{n // FILES_PER_UNIT:052}" / f"kernel.{n % FILES_PER_UNIT}"
        path.parent.mkdir(parents=True, exist_ok=True)
        start = dice.randrange(len(text) - 2 * MEAN_SIZE)
        path.write_bytes(text[start : start + dice.randrange(2 * MEAN_SIZE)])


def seconds(*command: object, env: Variables | None = None) -> float:
    os.sync()
    return cost(*command, env=env, stderr=subprocess.DEVNULL).seconds


def disk_used_by(runs: int, bundle: Path, scratch: Path) -> int:
    """While all of the runs are in their commands."""
    env = fresh_machine(scratch)
    words = [*map(str, under_run(bundle)), "sh", "-c", "echo; read line"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    living = [subprocess.Popen(words, env=env, **pipes) for _ in range(runs)]  # type: ignore[call-overload]
    for process in living:
        process.stdout.readline()
    size = int(output_of("du", "--summarize", "--block-size=1", env["HOME"]).split()[0])
    for process in living:
        process.communicate(b"\n")
    shutil.rmtree(env["HOME"])
    return size


def main(scratch: Path) -> None:
    bundle, archive, maker = scratch / "bundle", scratch / "archive", fresh_machine(scratch)
    made = Path(
        output_of(
            *under_run(bundle, "--update"),
            "printenv",
            "TRITON_CACHE_DIR",
            env=maker,
            stderr=subprocess.DEVNULL,
        ).strip()
    )
    write_kernels(made)
    seconds(*under_run(bundle, "--require-update"), "true", env=maker)
    seconds(*TAR, "-cf", archive, "-C", made, ".")
    shutil.rmtree(maker["HOME"])

    times = defaultdict(list)
    for turn in range(3):
        env = fresh_machine(scratch)
        times["tar"].append(seconds(*TAR, "-xf", archive, "-C", env["HOME"]))
        shutil.rmtree(env["HOME"])

        env = fresh_machine(scratch)
        times["first"].append(seconds(*under_run(bundle), "true", env=env))
        times["second"].append(seconds(*under_run(bundle), "true", env=env))
        adds = "sh", "-c", f'echo code > "$TRITON_CACHE_DIR/new{turn}"'
        times["update"].append(seconds(*under_run(bundle, "--require-update"), *adds, env=env))
        copies = "sh", "-c", 'cp "$0" "$1" && sync "$1"', bundle, Path(env["HOME"], "copy")
        times["cp"].append(seconds(*copies))
        shutil.rmtree(env["HOME"])

    of = {name: median(samples) for name, samples in times.items()}
    report("first start", "tar with zstd", of["first"], of["tar"], at_most=0.5)
    report("second start", "the first", of["second"], of["first"], at_most=1 / 50)
    report("an update that adds one file", "a synced `cp`", of["update"], of["cp"], at_most=2)
    eight, one = (disk_used_by(runs, bundle, scratch) for runs in (8, 1))
    report("disk used by 8 runs at once", "one run", eight, one, unit="B", at_most=1.1)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
