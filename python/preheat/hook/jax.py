"""JAX does not write its entries whole, so only those that it has read or finished are saved."""

from __future__ import annotations

import contextlib
import os
from types import ModuleType
from typing import Any

from . import session
from .patching import Function, replaces


def after_import(cache: ModuleType) -> None:
    def folder_of(backend: Any) -> str:
        path = str(getattr(cache._get_cache(backend), "_path", ""))
        return session.folder_for("jax", path) if path and "://" not in path else ""

    @replaces(cache, "get_executable_and_time")
    def get(
        original: Function, key: str, options: Any, backend: Any, *args: Any, **kwargs: Any
    ) -> Any:
        folder = folder_of(backend)
        entry = f"{folder}/{key}-cache"
        session.remove_if_stale(entry)
        try:
            executable, seconds = original(key, options, backend, *args, **kwargs)
        except Exception:
            # JAX warns and compiles, but never writes over an entry that is torn.
            with contextlib.suppress(OSError):
                os.remove(entry)
            session.report("jax", "compiled", noun="executable")
            raise
        if executable is None:
            session.report("jax", "compiled", noun="executable")
        else:
            session.report("jax", "reused", folder, entry, nanoseconds=seconds * 10**9)
        return executable, seconds

    @replaces(cache, "put_executable_and_time")
    def put(
        original: Function,
        key: str,
        name: str,
        executable: Any,
        backend: Any,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        original(key, name, executable, backend, *args, **kwargs)
        folder = folder_of(backend)
        session.report("jax", "made", folder, f"{folder}/{key}-cache")
