"""The fingerprint and the search for regions: how they scale, and beside PyTorch's tracker."""

import gzip
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from report import counters, output_of, peer, report

WORK = {
    "fingerprint": "Fingerprint of",
    "layers": "Regions in layers of",
    "chain": "Regions in a chain of",
    "tangle": "Regions in a random graph of",
}


def scaling() -> None:
    for name, run in counters("graph_bench", "|".join(WORK)).items():
        kind, size = name.split("/")
        work = f"{WORK[kind]} {int(size):,} nodes"
        report(work, "a tenth as many", run["ours"], run["beside"], at_most=13)


def beside_pytorch(tracer: Path) -> None:
    """Traces the model afresh, which times PyTorch's tracker on this machine."""
    with TemporaryDirectory() as folder:
        output_of(peer("torch") / "bin/python", "-B", tracer, folder, "llama_80")
        theirs = json.loads(Path(folder, "llama_80.pytorch.json").read_text())
        graph = Path(folder, "llama_80.jsonl")
        graph.write_bytes(gzip.decompress(Path(f"{graph}.gz").read_bytes()))
        env = os.environ | {"PREHEAT_BENCH_GRAPH": str(graph)}
        ours = counters("graph_bench", "model", env=env)["model"]

    saved = sum((len(group) - 1) * len(group[0]) for group in theirs["groups"])
    if ours["saved"] < saved:
        sys.exit(f"the regions save {ours['saved']:.0f} nodes, and PyTorch's {saved}")
    report(
        "Track and find the regions of an 80-layer Llama",
        f"GraphRegionTracker of PyTorch {theirs['torch']}",
        ours["ours"],
        theirs["track_seconds"] + theirs["find_seconds"],
        at_most=1 / 50,
    )


def main() -> None:
    scaling()
    tracer = Path(os.environ.get("PREHEAT_BENCH_DATA", ""), "graphs/dump_graphs.py")
    if tracer.exists():
        beside_pytorch(tracer)
    else:
        print("skipping PyTorch: PREHEAT_BENCH_DATA has no graphs/dump_graphs.py", file=sys.stderr)


if __name__ == "__main__":
    main()
