"""Times `torch.compile` up to its first result, checks that against eager mode, and prints JSON.

usage: first_result.py MODEL [save|load BLOB]
"""

import json
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

import torch


def model_and_batch(name: str) -> tuple[Any, Any]:
    """Each imports only what its users would, since that changes what is left for the compile."""
    if name == "mlp":
        nn = torch.nn
        layers = nn.Linear(256, 512), nn.GELU(), nn.LayerNorm(512), nn.Linear(512, 10)
        return nn.Sequential(*layers), torch.randn(32, 256)
    if name == "resnet18":
        import torchvision

        return torchvision.models.resnet18(), torch.randn(2, 3, 64, 64)
    import transformers

    if name == "bert":
        return transformers.BertModel(transformers.BertConfig()), torch.randint(1000, (1, 64))
    small = {"n_layer": 2, "n_head": 4, "n_embd": 128, "n_positions": 64, "vocab_size": 1000}
    config = transformers.GPT2Config(**small, use_cache=False)
    return transformers.GPT2LMHeadModel(config), torch.randint(1000, (2, 32))


@torch.no_grad()
def main(name: str, action: str = "", blob: str = "") -> None:
    torch.manual_seed(0)
    model, batch = model_and_batch(name)
    model.eval()

    start = perf_counter()
    if action == "load":
        torch.compiler.load_cache_artifacts(Path(blob).read_bytes())
    result = torch.compile(model)(batch)
    seconds = perf_counter() - start

    torch.testing.assert_close(result[0], model(batch)[0], rtol=1e-3, atol=1e-3)
    if action == "save":
        Path(blob).write_bytes(torch.compiler.save_cache_artifacts()[0])
    misses = torch._dynamo.utils.counters["inductor"]["fxgraph_cache_miss"]
    print(json.dumps({"seconds": seconds, "misses": misses}))


main(*sys.argv[1:])
