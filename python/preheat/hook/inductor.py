"""Inductor: which versions the hook knows, and which of our files patches each of its modules."""

from __future__ import annotations

import contextlib
import sys
from types import ModuleType

from . import inductor_folder, inductor_graphs, inductor_kernels, inductor_start, session

OLDEST, NEWEST = (2, 13), (2, 16)


def is_known() -> bool:
    version = str(sys.modules["torch"].__version__)
    release = tuple(int(part) for part in version.split(".")[:2] if part.isdigit())
    return OLDEST <= release <= NEWEST


def during_import(module: ModuleType) -> contextlib.AbstractContextManager[None]:
    is_last = module.__name__ == "torch._inductor.compile_fx"
    return inductor_start.importing() if is_last and is_known() else contextlib.nullcontext()


def after_import(module: ModuleType) -> None:
    name = module.__name__.rpartition(".")[2]
    if not is_known():
        if name == "compile_fx":
            known = "{}.{} to {}.{}".format(*OLDEST, *NEWEST)
            version = sys.modules["torch"].__version__
            session.give_up("inductor", f"preheat knows PyTorch {known}, and this is {version}")
            inductor_graphs.count_compiles(module)
    elif name == "cache_dir_utils":
        inductor_folder.follow(module)
    elif name == "utils":
        inductor_folder.leave_alone(module, "fresh_cache")
    elif name == "common":
        inductor_start.defer_templates(module)
    elif name == "output_code":
        inductor_graphs.stamp_entries(module)
    elif name == "compile_fx":
        inductor_graphs.count_compiles(module)
    else:
        inductor_graphs.complete_keys(module)
        inductor_graphs.watch_lookups(module)
        inductor_kernels.complete_keys()
        inductor_kernels.watch_builds(module)
        inductor_kernels.defer_headers(module)
