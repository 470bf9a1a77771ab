"""Changing a tool from the outside."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from . import session

Function = Callable[..., Any]
UNFINISHED = object()


class Refusal(OSError):
    """The one error that a replacement raises on purpose."""


def replaces(owner: Any, name: str) -> Callable[[Function], None]:
    """Puts the decorated function in the place of another, which it gets as its first argument.

    If it fails in its own code, as on a release that it does not know, the hook gives the tool up
    and the original serves the call.
    """

    def install(replacement: Function) -> None:
        found = vars(owner)[name]
        is_bound = isinstance(found, (classmethod, staticmethod))
        original = found.__func__ if is_bound else found
        file = replacement.__module__.rpartition(".")[2]
        tool = "inductor" if file.startswith("inductor") else file

        @functools.wraps(original)
        def replaced(*args: Any, **kwargs: Any) -> Any:
            calls: list[Any] = []

            def watched(*args: Any, **kwargs: Any) -> Any:
                calls.append(UNFINISHED)
                calls[-1] = result = original(*args, **kwargs)
                return result

            try:
                return replacement(watched, *args, **kwargs)
            except Exception as error:
                if isinstance(error, Refusal) or (calls and calls[-1] is UNFINISHED):
                    raise
                session.give_up(tool, f"preheat does not know this release ({name}: {error!r})")
            return calls[-1] if calls else original(*args, **kwargs)

        if hasattr(original, "cache_clear"):
            replaced.cache_clear = original.cache_clear  # type: ignore[attr-defined]
        setattr(owner, name, type(found)(replaced) if is_bound else replaced)

    return install


def python_version() -> str:
    return "{}.{}{}".format(*sys.version_info[:2], sys.abiflags)


def note_version(tool: str, title: str, package: ModuleType) -> None:
    version = str(getattr(package, "__version__", "unknown"))
    session.write(tool, facts={title: version, "Python": python_version()})


@contextlib.contextmanager
def around_package(package: ModuleType) -> Iterator[None]:
    """A tool reads its variable as it is imported, or later."""
    tool, variable = session.PACKAGES[package.__name__]
    folder = os.environ.get(variable, "")
    if folder and "://" not in folder:
        os.environ[variable] = session.folder_for(tool, os.path.expanduser(folder))
    yield
    note_version(tool, package.__name__, package)


@contextlib.contextmanager
def around_module(module: ModuleType, tool: str) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        with giving_up_on_error(tool, module):
            patches = session.load(tool)
            stack.enter_context(getattr(patches, "during_import", contextlib.nullcontext)(module))
        yield
    with giving_up_on_error(tool, module):
        session.load(tool).after_import(module)


@contextlib.contextmanager
def giving_up_on_error(tool: str, module: ModuleType) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        session.give_up(tool, f"preheat does not know this {module.__name__} ({error!r})")
