"""Serves the bytecode of installed libraries that have none, as after `uv pip install`.

This runs in the middle of other imports, so it imports only modules that are written in C.
"""

from __future__ import annotations

import _imp
import marshal
import os
import sys
from _frozen_importlib_external import MAGIC_NUMBER, SourceFileLoader

from . import session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

SITE_FOLDERS = ("/site-packages", "/dist-packages")
_library_files: dict[str, set[str]] = {}


def install() -> None:
    compile_source = SourceFileLoader.source_to_code

    def source_to_code(self: Any, data: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        is_import = sys._getframe(1).f_code.co_name == "get_code"
        entry = entry_for(data, path) if is_import and type(self) is SourceFileLoader else None
        code = load(entry, path) if entry else None
        if code is None:
            code = compile_source(self, data, path, *args, **kwargs)
            if entry and is_of_library(path):
                store(entry, code)
        return code

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign]


def site_folder_of(path: str) -> str | None:
    sites = (
        folder for folder in sys.path if isinstance(folder, str) and folder.endswith(SITE_FOLDERS)
    )
    return next((site for site in sites if path.startswith(site + "/")), None)


def entry_for(source: bytes, path: str) -> str | None:
    """Where the bytecode of an installed file belongs."""
    if not path.startswith(os.path.dirname(os.__file__) + "/") and not site_folder_of(path):
        return None
    try:
        from _hashlib import openssl_sha256

        interpreter = f"{MAGIC_NUMBER!r} {sys.hexversion} {sys.flags.optimize}\n".encode()
        name = openssl_sha256(interpreter + source).hexdigest()
        return f"{session.own_folder('python')}/{sys.implementation.cache_tag}/{name}"
    except (ImportError, OSError):
        return None


def is_of_library(path: str) -> bool:
    """Whether the file is the standard library's, or came in a package from an index."""
    site = site_folder_of(path)
    if not site:
        return not any(f"{name}/" in path for name in SITE_FOLDERS)
    if site not in _library_files:
        files: set[str] = set()
        for info in (f"{site}/{name}" for name in os.listdir(site) if name.endswith(".dist-info")):
            # The user's own is installed from a folder or a URL, as are all of conda's packages.
            if not text_of(info + "/direct_url.json") or text_of(info + "/INSTALLER") == "conda":
                files.update(row.split(",")[0] for row in text_of(info + "/RECORD").splitlines())
        _library_files[site] = files
    return path[len(site) + 1 :] in _library_files[site]


def text_of(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""


def report(did: str, entry: str) -> None:
    session.report("python", did, session.own_folder("python"), entry, noun="module")


def load(entry: str, path: str) -> CodeType | None:
    try:
        with open(entry, "rb", buffering=0) as file:
            code: CodeType = marshal.loads(file.read())
        _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    except (OSError, EOFError, TypeError, ValueError):
        return None
    report("reused", entry)
    return code


def store(entry: str, code: CodeType) -> None:
    staged = f"{entry}.{os.getpid()}-{id(code)}.tmp"
    try:
        os.makedirs(os.path.dirname(entry), exist_ok=True)
        with open(staged, "wb") as file:
            file.write(marshal.dumps(code))
        os.replace(staged, entry)
    except OSError:
        return
    report("compiled", entry)
