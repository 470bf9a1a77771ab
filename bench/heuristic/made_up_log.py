"""Writes a log of any size, for a matmul whose tiles pay for their padding and their waves."""

import json
import math
import random
from pathlib import Path

SIDES = 16, 32, 64, 128


def write_log(path: Path, rows: int, choices: int = 16, seed: int = 1) -> None:
    dice = random.Random(seed)
    sizes = ["m", "k", "n", "stride_a", "stride_b"]
    features = {"numerical_features": sizes, "categorical_features": ["dtype", "transposed"]}
    metadata = {"shared_memory": 232448, "device_capa": [9, 0], "name": "mm", **features}
    tiles = [(SIDES[i % 4], SIDES[(i + i // 4) % 4], 2 + i // 16) for i in range(choices)]
    with path.open("w") as log:
        log.write(f"{json.dumps(metadata)}\n{','.join(sizes)},dtype,transposed,choice,feedback\n")
        for _ in range(rows // choices):
            m, k, n = (round(2 ** dice.uniform(4, 14)) for _ in range(3))
            dtype, width = dice.choice([("torch.float16", 2), ("torch.float32", 4)])
            transposed = dice.random() < 0.5
            context = f"{m},{k},{n},{k},{k if transposed else n},{dtype},{transposed}"
            for tall, wide, stages in tiles:
                waves = math.ceil(math.ceil(m / tall) * math.ceil(n / wide) / 132)
                step = tall * wide / 64 + (tall + wide * (1 + transposed)) * width / stages
                seconds = 1e-9 * waves * k * step * dice.uniform(1, 1.03)
                log.write(f"{context},triton_M={tall}_N={wide}_stages={stages},{seconds:.6g}\n")
