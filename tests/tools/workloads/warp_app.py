import json
import pathlib

import warp as wp
from settings import FACTOR


@wp.kernel
def line(values: wp.array(dtype=float)):
    values[wp.tid()] = values[wp.tid()] * float(FACTOR) + 1.0


def objects():
    return len(list(pathlib.Path(wp.config.kernel_cache_dir).rglob("*.o")))


values = wp.array([2.75], dtype=float, device="cpu")
before = objects()
wp.launch(line, 1, [values], device="cpu")
print(json.dumps({"value": float(values.numpy()[0]), "compiled": objects() - before}))
