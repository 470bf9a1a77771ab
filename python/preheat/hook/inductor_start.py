"""Shortens the way from `torch.compile` to the first result."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from . import inductor_folder, session
from .patching import Function, replaces

# Parts of a package that neither its own key nor any kernel is made from.
IDLE_PARTS = {"__pycache__", "bin", "lib", "share", "test"}
HEADER_FOLDERS = "ATen", "c10", "torch"

_checksums: dict[str, str] = {}
_reader: tuple[int, threading.Thread] | None = None
_is_importing = False


def read_package(name: str) -> None:
    if name in _checksums or name not in sys.modules:
        return
    folder = os.path.dirname(sys.modules[name].__file__ or "")
    parts = [f"{folder}/{part}" for part in os.listdir(folder) if part not in IDLE_PARTS]
    if name == "torch":
        # Conda keeps the headers apart.
        parts += filter(os.path.exists, (f"{sys.prefix}/include/{part}" for part in HEADER_FOLDERS))
    _checksums[name] = session.ask("checksum", *parts)


def checksum_of(package: str) -> str:
    """Of the package's sources, headers and bindings, wherever it is installed."""
    if _reader and _reader[0] == os.getpid():
        _reader[1].join()
    read_package(package)
    return _checksums[package]


def torch_build() -> str:
    try:
        return checksum_of("torch")
    except OSError as error:
        session.give_up("inductor", str(error))
        return _checksums.setdefault("torch", os.urandom(16).hex())


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """For the import of Inductor, during which another process reads PyTorch's files."""
    global _reader, _is_importing

    def read_ahead() -> None:
        with contextlib.suppress(OSError):
            read_package("torch")
            read_package("triton")

    with contextlib.suppress(RuntimeError):
        thread = threading.Thread(target=read_ahead, daemon=True)
        thread.start()
        _reader = os.getpid(), thread

    # An import makes little garbage, but many objects that would each be examined several times.
    was_collecting, _is_importing = gc.isenabled(), True
    gc.disable()
    try:
        yield
    finally:
        _is_importing = False
        if was_collecting:
            if gc.get_freeze_count() == 0:
                gc.freeze()
                gc.unfreeze()  # All are now in the oldest generation, unexamined.
            gc.enable()


class DeferredTemplate:
    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = functools.cache(make)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._make(), name)


def defer_templates(common: ModuleType) -> None:
    """Inductor compiles the templates of all its GPU kernels as it is imported."""

    @replaces(common.KernelTemplate, "_template_from_string")
    def from_string(original: Function, source: str) -> Any:
        if not _is_importing or common.jinja2_env() is None:
            return original(source)
        return DeferredTemplate(lambda: original(source))


def remembered(package: str, compute: Callable[[], str]) -> str:
    """A value that follows from a package's files alone, kept under their checksum."""
    path = f"{inductor_folder.current()}/preheat/{checksum_of(package)}"
    with contextlib.suppress(OSError, ValueError), open(path) as file:
        if value := file.read():
            inductor_folder.report("used", path)
            return value
    value = compute()
    with contextlib.suppress(OSError):
        sys.modules["torch._inductor.codecache"].write_atomic(path, value, make_dirs=True)
        inductor_folder.report("used", path)
    return value


@functools.cache
def recall_source_keys(codecache: ModuleType) -> None:
    """PyTorch and Triton each hash their own files, far more slowly than a checksum reads them."""
    with contextlib.suppress(OSError, RuntimeError):
        key = bytes.fromhex(remembered("torch", lambda: codecache.torch_key().hex()))
        codecache.torch_key.set(key)

    triton_cache: Any = sys.modules.get("triton.runtime.cache")
    with contextlib.suppress(OSError, AttributeError):
        triton_key = remembered("triton", triton_cache.triton_key)
        triton_cache.triton_key = vars(codecache)["triton_key"] = lambda: triton_key
