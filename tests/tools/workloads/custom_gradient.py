"""Prints the gradients that compiled graphs give for an operator whose own is in the argument."""

import json
import sys

import torch


@torch.library.custom_op("demo::scale", mutates_args=())
def scale(x: torch.Tensor, by: float) -> torch.Tensor:
    return x * by


scale.register_fake(lambda x, by: torch.empty_like(x))
scale.register_autograd(lambda context, gradient: (scale(gradient, float(sys.argv[1])), None))

# Inductor takes either of two entries under one key, so one graph might be right by chance.
gradients = set()
for size in range(2, 8):
    x = torch.ones(size, requires_grad=True)
    torch.compile(lambda x: scale(x, 3.0), dynamic=False)(x).backward(torch.ones(size))
    gradients.add(x.grad[0].item())
print(json.dumps(sorted(gradients)))
