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


def source_of(module_name: str) -> bytes:
    """Nothing for a module that has no source, or of which Numba has its own version."""
    path = getattr(sys.modules.get(module_name), "__file__", None) or ""
    is_numbas = module_name.split(".")[0] in ("numba", "numpy")
    has_source = path.endswith(".py") and os.path.isfile(path) and not is_numbas
    return Path(path).read_bytes() if has_source else b""


def is_installed(module: object) -> bool:
    path = getattr(module, "__file__", None) or "-packages/"
    return "-packages/" in path or path.startswith(
        (os.path.dirname(os.__file__), os.path.dirname(__file__))
    )


def options_of(dispatcher: object) -> bytes:
    """What was given to `njit`, `vectorize` or the like."""
    options = {**getattr(dispatcher, "targetoptions", {}), **getattr(dispatcher, "locals", {})}
    ordered = {name: sorted(v) if isinstance(v, set) else v for name, v in sorted(options.items())}
    return repr(ordered).encode()


def frozen_parts(value: Any, names: set[str], seen: set[object]) -> Iterator[bytes]:
    """All that Numba builds into a function's code: the globals that it reads, and its callees'."""
    if isinstance(value, PLAIN):
        yield repr(value).encode()
    elif isinstance(value, tuple):
        for item in value:
            yield from frozen_parts(item, names, seen)
    elif isinstance(value, ModuleType):
        for name in sorted(names & vars(value).keys()):
            if (value, name) not in seen:
                seen.add((value, name))
                yield from frozen_parts(vars(value)[name], names, seen)
    elif hasattr(value, "__array_interface__") and not isinstance(value, type):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif id(value) not in seen:
        seen.add(id(value))
        yield from parts_of_object(getattr(value, "_dispatcher", value), seen)


def parts_of_object(value: Any, seen: set[object]) -> Iterator[bytes]:
    function = getattr(value, "py_func", value)
    source = source_of(getattr(function, "__module__", None) or "")
    yield getattr(function, "__qualname__", type(function).__qualname__).encode() + source
    if function is not value:
        yield options_of(value)
    elif source:
        # A jitclass or an overload, whose code may come from any of the user's files.
        own = sorted(name for name, module in list(sys.modules.items()) if not is_installed(module))
        yield from map(source_of, own)
    elif type(value).__module__.startswith(("numba.core.types", "numpy")):
        yield repr(value).encode()
    if isinstance(function, FunctionType) and source:
        yield from parts_of_function(function, seen)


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


def after_import(module: ModuleType) -> None:
    if hasattr(module, "Cache"):
        complete_keys(module)
    else:
        pass_options_on(getattr(module, "UFuncDispatcher", None) or module.Dispatcher)


def pass_options_on(dispatcher_class: type) -> None:
    @replaces(dispatcher_class, "enable_caching")
    def enable_caching(original: Function, self: Any) -> None:
        original(self)
        (getattr(self, "_cache", None) or self.cache).preheat_options = options_of(self)


def complete_keys(caching: ModuleType) -> None:
    def report(cache: Any, did: str, **details: object) -> None:
        folder = os.path.abspath(caching.config.CACHE_DIR)
        session.report(
            "numba", did, folder, os.path.abspath(cache._cache_file._index_path), **details
        )

    @replaces(caching.Cache, "_index_key")
    def index_key(original: Function, self: Any, *args: Any) -> Any:
        try:
            return (
                *original(self, *args),
                getattr(self, "preheat_options", b""),
                surroundings_of(self._py_func),
            )
        except Exception:
            return (*original(self, *args), os.urandom(16))

    @replaces(caching.UserProvidedCacheLocator, "__init__")
    def init(original: Function, self: Any, function: Any, source: str) -> None:
        original(self, function, source)
        folder = session.folder_for("numba", caching.config.CACHE_DIR)
        self._cache_path = f"{folder}/{hashlib.sha256(Path(source).read_bytes()).hexdigest()[:32]}"

    @replaces(caching.Cache, "_load_overload")
    def load(original: Function, self: Any, *args: Any) -> Any:
        session.remove_if_stale(self._cache_file._index_path)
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
