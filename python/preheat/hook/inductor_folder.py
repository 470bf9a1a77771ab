"""The folder in which Inductor works."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from . import session
from .patching import Function, replaces

# Folders that are meant to be empty or private, and so are neither filled nor collected.
_left_alone: set[str] = set()


def follow(cache_dir_utils: ModuleType) -> None:
    """Leads Inductor into the workspace. The variable stays, for a child that loses the hook."""
    unhooked, own = session.unhooked_folder("inductor"), session.own_folder("inductor")
    os.makedirs(own, exist_ok=True)

    @replaces(cache_dir_utils, "cache_dir")
    def cache_dir(original: Function) -> str:
        folder: str = original()
        return own if folder == unhooked and not session.has_given_up("inductor") else folder

    leave_alone(cache_dir_utils, "temporary_cache_dir")


def leave_alone(module: ModuleType, context_name: str) -> None:
    @replaces(module, context_name)
    @contextlib.contextmanager
    def context(original: Function, *args: Any, **kwargs: Any) -> Iterator[Any]:
        with original(*args, **kwargs) as value:
            _left_alone.add(os.path.abspath(os.environ["TORCHINDUCTOR_CACHE_DIR"]))
            yield value


def is_left_alone(path: str) -> bool:
    return any(path == folder or path.startswith(folder + "/") for folder in _left_alone)


def current() -> str:
    """Inductor's folder at this moment, filled if it is the program's own."""
    folder: str = sys.modules["torch._inductor.runtime.cache_dir_utils"].cache_dir()
    is_ready = folder == session.own_folder("inductor") or session.has_given_up("inductor")
    if not is_ready and not is_left_alone(folder):
        session.folder_for("inductor", folder)
    return folder


def report(did: str, path: str = "", **details: object) -> None:
    session.report("inductor", did, current(), path, **details)
