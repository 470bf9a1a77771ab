"""The fingerprint and the search for regions: how they scale, and beside PyTorch's tracker."""

import gzip
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from report import PREHEAT, TENFOLD, cost, counters, output_of, peer, report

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
        report(work, "a tenth as many", run["ours"], run["beside"], at_most=TENFOLD)


def write_layers(path: Path, nodes: int) -> None:
    """Layers of 25 weights and 25 calls, with lines about as long as those of a traced model."""
    shape = dict(dtype="float32", shape=[8, 512, 4096], stride=[2097152, 4096, 1], device="cuda:0")
    source = dict(file="transformers/models/llama/modeling_llama.py", line=254, ip=25)

    def line(name: str, op: str, target: str, *inputs: str) -> str:
        node = dict(name=name, op=op, target=target, args=[{"node": other} for other in inputs])
        return json.dumps(dict(**node, out={"tensor": shape}, src=source, state="83051765")) + "\n"

    layer = ""
    for i in range(25):
        weight, before = (
            f"layers_THIS_weight_{i}",
            f"hidden_THIS_{i - 1}" if i else "hidden_LAST_24",
        )
        layer += line(weight, "placeholder", weight)
        layer += line(f"hidden_THIS_{i}", "call_function", f"torch.op{i}", before, weight)
    with path.open("w") as file:
        file.write(line("hidden_0_24", "placeholder", "x"))
        for n in range(nodes // 50):
            file.write(layer.replace("LAST", str(n)).replace("THIS", str(n + 1)))


def command_line() -> None:
    with TemporaryDirectory() as folder:
        files = {nodes: Path(folder, f"{nodes}.jsonl") for nodes in (10_000, 100_000, 1_000_000)}
        for nodes, path in files.items():
            write_layers(path, nodes)
        for command in "hash", "regions":
            runs = {n: cost(PREHEAT, "graph", command, p, "--json") for n, p in files.items()}
            for nodes in 100_000, 1_000_000:
                work = f"`graph {command}` on a file of {nodes:,} nodes"
                report(
                    work,
                    "a tenth as many",
                    runs[nodes].seconds,
                    runs[nodes // 10].seconds,
                    at_most=TENFOLD,
                )
            work = f"Peak memory of `graph {command}` on 1,000,000 nodes"
            size = files[1_000_000].stat().st_size
            report(work, "the file's size", runs[1_000_000].memory, size, unit="B")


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
    command_line()
    tracer = Path(os.environ.get("PREHEAT_BENCH_DATA", ""), "graphs/dump_graphs.py")
    if tracer.exists():
        beside_pytorch(tracer)
    else:
        print("skipping PyTorch: PREHEAT_BENCH_DATA has no graphs/dump_graphs.py", file=sys.stderr)


if __name__ == "__main__":
    main()
