"""Warp's keys are complete. The hook follows its folder, and reports its modules."""

from __future__ import annotations

import os
import sys
import time
from types import ModuleType
from typing import Any

from . import session
from .patching import Function, replaces


def after_import(context: ModuleType) -> None:
    @replaces(context.Module, "_compile")
    def compile_module(
        original: Function,
        self: Any,
        device: Any = None,
        output_dir: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        # Each version of Warp has a folder of its own inside the cache.
        folder = session.folder_for(
            "warp", os.path.dirname(sys.modules["warp"].config.kernel_cache_dir)
        )
        if f"{output_dir}".startswith(folder):
            session.remove_if_stale(f"{output_dir}")
        began = time.monotonic_ns()
        was_compiled = original(self, device, output_dir, *args, **kwargs)
        if was_compiled:
            took = time.monotonic_ns() - began
            session.report(
                "warp", "compiled", folder, f"{output_dir}/", noun="module", nanoseconds=took
            )
        else:
            session.report("warp", "reused", folder, f"{output_dir}/")
        return was_compiled
