"""Prints Inductor's key for one graph on the CPU, and on a device that stands in for a GPU."""

import json

import torch
from torch._inductor.codecache import compiled_fx_graph_hash
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx


def key_on(device):
    with FakeTensorMode():
        inputs = [torch.ones(8, device=device), torch.tensor(2.0)]
        graph = make_fx(lambda x, scale: x * scale)(*inputs)
    return compiled_fx_graph_hash(graph, inputs, {}, [])[0]


print(json.dumps({device: key_on(device) for device in ("cpu", "meta")}))
