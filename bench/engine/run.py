"""A 512 MiB engine in the EngineCache, beside a pickled one in a file."""

import os
import pickle
import tempfile
from pathlib import Path
from statistics import median

from report import counters, report, seconds_of

SIZE = 512 << 20


def seconds_to_unpickle() -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "blob.bin"
        path.write_bytes(pickle.dumps({"engine": os.urandom(SIZE), "input_names": ["x"]}))
        # Held, so that freeing the engine is outside the time here too.
        held = []

        def check() -> None:
            held.append(pickle.loads(path.read_bytes()))

        times: list[float] = []
        for _ in range(5):
            times.append(seconds_of(check))
            held.clear()
        return median(times)


def main() -> None:
    ours = counters("engine_bench")["engine/512"]
    report(
        "check a 512 MiB engine",
        "reading and unpickling it in Python",
        ours["check_seconds"],
        seconds_to_unpickle(),
        at_most=0.1,
    )
    for call in ("check", "insert"):
        work = f"extra peak memory to {call} a 512 MiB engine"
        report(work, "one copy of it", ours[f"{call}_memory"], SIZE, unit="B", at_most=0.01)


if __name__ == "__main__":
    main()
