"""Compiles three Triton kernels for a GPU that need not be there, and prints what that took."""

import hashlib
import json

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def double(values, n, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(values + index, 2 * tl.load(values + index, index < n), index < n)


hits = []
triton.knobs.compilation.listener = lambda **event: hits.append(event["cache_hit"])
cubins = hashlib.sha256()
for block in (128, 256, 512):
    signature = {"values": "*fp32", "n": "i32", "BLOCK": "constexpr"}
    source = ASTSource(double, signature, {"BLOCK": block})
    cubins.update(triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["cubin"])
print(json.dumps({"compiled": hits.count(False), "cubins": cubins.hexdigest()}))
