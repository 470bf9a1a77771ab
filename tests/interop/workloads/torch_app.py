"""Compiles a small function with PyTorch, and prints as JSON what that took.

usage: torch_app.py [--save BLOB | --load BLOB]
"""

import argparse
import json
import sys
from pathlib import Path

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--save", type=Path)
parser.add_argument("--load", type=Path)
args = parser.parse_args()

builds = []


def note_build(event, details):
    # A build names an output file. Version queries do not, and -E only preprocesses.
    if event == "subprocess.Popen" and "-o" in details[1] and "-E" not in details[1]:
        builds.append(details[1])


def model(x):
    return torch.softmax(x * 2 + 1, dim=1)


sys.addaudithook(note_build)
if args.load:
    torch.compiler.load_cache_artifacts(args.load.read_bytes())
torch.manual_seed(0)
batch = torch.randn(8, 100)
right = torch.allclose(torch.compile(model)(batch), model(batch), atol=1e-6)
if args.save:
    args.save.write_bytes(torch.compiler.save_cache_artifacts()[0])

counters = torch._dynamo.utils.counters["inductor"]
report = {
    "right": right,
    "builds": len(builds),
    "graph_hits": counters["fxgraph_cache_hit"],
    "graph_misses": counters["fxgraph_cache_miss"],
    "vector_bits": torch._inductor.cpu_vec_isa.pick_vec_isa().bit_width(),
}
print(json.dumps(report))
