"""FlashInfer builds each kernel with Ninja, from sources that it installs or generates."""

from __future__ import annotations

import contextlib
import os
import sys
import sysconfig
from pathlib import Path
from types import ModuleType
from typing import Any

from . import ninja, session
from .patching import Function, replaces


def keep_downloads(cache: Path) -> None:
    """The kernels that it has downloaded lie beside its builds, and a host may have no network."""
    downloads = Path.home() / ".cache/flashinfer/cubins"
    if downloads.is_dir() and str(cache).startswith(session.WORKSPACE):
        with contextlib.suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
            (cache / "cubins").symlink_to(downloads)


def after_import(cpp_ext: ModuleType) -> None:
    keep_downloads(sys.modules["flashinfer.jit.env"].FLASHINFER_CACHE_DIR)

    @replaces(cpp_ext, "run_ninja")
    def run_ninja(
        original: Function, workdir: Path, ninja_file: Path, *args: Any, **kwargs: Any
    ) -> None:
        def run() -> None:
            original(workdir, ninja_file, *args, **kwargs)

        # Many kernels at once are built from a file elsewhere, and each is checked as it is loaded.
        if ninja_file != workdir / "build.ninja":
            run()
            return
        base = str(sys.modules["flashinfer.jit.env"].FLASHINFER_BASE_DIR)
        packages = os.path.dirname(os.path.dirname(sys.modules["flashinfer"].__file__ or ""))
        ninja.build(
            "flashinfer", base, str(workdir), [base, packages, sysconfig.get_path("include")], run
        )
