"""Numba files a function under its source's path, and leaves what it calls out of its key."""

from __future__ import annotations

import hashlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from . import session
from .patching import Function, replaces

PLAIN = (bool, int, float, complex, str, bytes, type(None))


def names_in(code: CodeType) -> set[str]:
    inner = (names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def source_of(value: object) -> bytes:
    """The file that defines a value, unless Numba has its own version of it."""
    name = getattr(value, "__module__", None) or ""
    path = getattr(sys.modules.get(name), "__file__", None) or ""
    is_numbas = name.split(".")[0] in ("numba", "numpy")
    return (
        Path(path).read_bytes()
        if path.endswith(".py") and os.path.isfile(path) and not is_numbas
        else b""
    )


def frozen_parts(value: Any, names: set[str], seen: set[object]) -> Iterator[bytes]:
    """All that Numba builds into a function's code: the globals that it reads, and its callees'."""
    value = getattr(value, "py_func", value)
    if isinstance(value, PLAIN):
        yield repr(value).encode()
    elif isinstance(value, tuple):
        for item in value:
            yield from frozen_parts(item, names, seen)
    elif hasattr(value, "__array_interface__") and not isinstance(value, type):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif isinstance(value, ModuleType):
        for name in sorted(names & vars(value).keys()):
            if (value, name) not in seen:
                seen.add((value, name))
                yield from frozen_parts(vars(value)[name], names, seen)
    elif id(value) not in seen:
        seen.add(id(value))
        source = source_of(value)
        yield f"{getattr(value, '__qualname__', type(value).__qualname__)}".encode() + source
        if isinstance(value, FunctionType) and source:
            yield from parts_of_function(value, seen)


def parts_of_function(function: FunctionType, seen: set[object]) -> Iterator[bytes]:
    names = names_in(function.__code__)
    for name in sorted(names & function.__globals__.keys()):
        yield name.encode()
        yield from frozen_parts(function.__globals__[name], names, seen)
    cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    yield from frozen_parts((function.__defaults__, cells), names, seen)


def surroundings_of(function: FunctionType) -> str:
    settings = [
        f"{name}={value}".encode()
        for name, value in sorted(os.environ.items())
        if name.startswith("NUMBA_") and "CACHE" not in name and "THREAD" not in name
    ]
    numpy = sys.modules["numpy"].__version__.encode()
    parts = [function.__module__.encode(), numpy, *settings, *parts_of_function(function, set())]
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def after_import(caching: ModuleType) -> None:
    def report(cache: Any, did: str, **details: object) -> None:
        folder = os.path.abspath(caching.config.CACHE_DIR)
        session.report(
            "numba", did, folder, os.path.abspath(cache._cache_file._index_path), **details
        )

    @replaces(caching.Cache, "_index_key")
    def index_key(original: Function, self: Any, *args: Any) -> Any:
        try:
            return (*original(self, *args), surroundings_of(self._py_func))
        except Exception:
            return (*original(self, *args), os.urandom(16))

    @replaces(caching.UserProvidedCacheLocator, "__init__")
    def init(original: Function, self: Any, function: Any, source: str) -> None:
        original(self, function, source)
        folder = session.folder_for("numba", caching.config.CACHE_DIR)
        self._cache_path = f"{folder}/{self.get_source_stamp().hex()[:32]}"

    @replaces(caching.Cache, "_load_overload")
    def load(original: Function, self: Any, *args: Any) -> Any:
        self.preheat_began = time.monotonic_ns()
        if (found := original(self, *args)) is not None:
            report(self, "reused")
        return found

    @replaces(caching.Cache, "_save_overload")
    def save(original: Function, self: Any, *args: Any) -> None:
        original(self, *args)
        now = time.monotonic_ns()
        report(
            self, "compiled", noun="function", nanoseconds=now - getattr(self, "preheat_began", now)
        )
