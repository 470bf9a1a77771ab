"""Compiles something with PyTorch, compares it with eager mode, and prints JSON."""

import argparse
import json
import os
import sys
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--before", default="", help="Python to run before compiling")
parser.add_argument("--model", type=Path, help="a folder from Hugging Face, in place of a softmax")
parser.add_argument("--train", action="store_true", help="one step, among the ranks that are set")
parser.add_argument("--save", type=Path, help="PyTorch's own blob")
parser.add_argument("--load", type=Path)
args = parser.parse_args()

import torch  # noqa: E402

builds = []


def note_build(event, details):
    # A build names an output file. Version queries do not, and -E only preprocesses.
    if event == "subprocess.Popen" and "-o" in details[1] and "-E" not in details[1]:
        builds.append(details[1])


def softmax():
    def model(x):
        return torch.softmax(x * 2 + 1, dim=1)

    batch = torch.randn(8, 100)
    return [torch.compile(model)(batch)], [model(batch)]


@torch.no_grad()
def pretrained():
    from transformers import AutoModel

    model, batch = AutoModel.from_pretrained(args.model).eval(), torch.randint(1000, (1, 16))
    return [torch.compile(model)(batch).last_hidden_state], [model(batch).last_hidden_state]


class Layer(torch.nn.Linear):
    def forward(self, x):
        return torch.nn.functional.gelu(super().forward(x))


def training_step():
    torch.distributed.init_process_group(
        "gloo",
        init_method=os.environ.get("MEETING", "env://"),
        rank=int(os.environ["RANK"]),
        world_size=2,
    )
    model = torch.nn.parallel.DistributedDataParallel(Layer(32, 32))
    batch = torch.randn(8, 32) + torch.distributed.get_rank()

    def gradients(forward):
        model.zero_grad()
        forward(batch).sum().backward()
        return [parameter.grad.clone() for parameter in model.parameters()]

    both = gradients(torch.compile(model)), gradients(model)
    torch.distributed.destroy_process_group()
    # Gloo's threads need the GIL to free their last tensors, and abort if Python exits first.
    time.sleep(1)
    return both


sys.addaudithook(note_build)
exec(args.before)
if args.load:
    torch.compiler.load_cache_artifacts(args.load.read_bytes())
torch.manual_seed(0)
compiled, eager = training_step() if args.train else pretrained() if args.model else softmax()
if args.save:
    args.save.write_bytes(torch.compiler.save_cache_artifacts()[0])

for ours, theirs in zip(compiled, eager, strict=True):
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
report = {
    "builds": len(builds),
    "graph_hits": torch._dynamo.utils.counters["inductor"]["fxgraph_cache_hit"],
    "vector_bits": torch._inductor.cpu_vec_isa.pick_vec_isa().bit_width(),
}
os.write(1, f"{json.dumps(report)}\n".encode())
