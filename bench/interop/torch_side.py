"""PyTorch's side of bundle_bench.cpp. Runs in PyTorch's environment, and prints JSON."""

import json
import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from report import seconds_of
from torch._inductor.codecache import write_atomic
from torch.compiler._cache import CacheArtifactManager

CONTENTS = {f"f{i:051}": os.urandom(30_000) for i in range(10_000)}


def measure(folder: Path) -> tuple[float, float]:
    folder.mkdir()
    CacheArtifactManager.clear()
    for key, content in CONTENTS.items():
        CacheArtifactManager.record_artifact("inductor", key, content)

    def save() -> None:
        (folder / "blob").write_bytes(CacheArtifactManager.serialize()[0])

    def load() -> None:
        for artifact in CacheArtifactManager.deserialize((folder / "blob").read_bytes())[
            "inductor"
        ]:
            write_atomic(str(folder / artifact.key), artifact.content)

    return seconds_of(save), seconds_of(load)


CacheArtifactManager._ensure_cache_artifacts_registered()
with TemporaryDirectory() as scratch:
    saves, loads = zip(*(measure(Path(scratch, str(i))) for i in range(3)), strict=True)
print(json.dumps({"save": median(saves), "load": median(loads)}))
