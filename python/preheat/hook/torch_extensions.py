"""`torch.utils.cpp_extension.load` builds with Ninja, in a folder that has no key at all."""

from __future__ import annotations

import os
import sys
import sysconfig
from types import ModuleType
from typing import Any

from . import ninja, session
from .patching import Function, note_version, python_version, replaces

TOOL = "torch_extensions"


def after_import(extensions: ModuleType) -> None:
    torch = sys.modules["torch"]
    cache_of_build: dict[str, str] = {}
    roots_of_build: dict[str, list[str]] = {}

    @replaces(extensions, "_get_build_directory")
    def build_directory(original: Function, name: str, verbose: bool) -> Any:
        root = os.environ.get("TORCH_EXTENSIONS_DIR")
        if not root or session.has_given_up(TOOL):
            return original(name, verbose)
        cache = session.folder_for(TOOL, root)
        # PyTorch keeps its versions apart only in its default folder.
        variant = f"py{python_version()}-torch{torch.__version__}"
        folder = os.path.join(cache, variant, name)
        os.makedirs(folder, exist_ok=True)
        cache_of_build[folder] = cache
        note_version(TOOL, "PyTorch", torch)
        return folder

    @replaces(extensions, "_write_ninja_file_and_build_library")
    def write_and_build(original: Function, **arguments: Any) -> None:
        own = [
            *map(os.path.dirname, map(os.path.abspath, arguments["sources"])),
            *arguments["extra_include_paths"],
        ]
        installed = [
            os.path.dirname(torch.__file__ or ""),
            sysconfig.get_path("include", "posix_prefix"),
        ]
        roots_of_build[arguments["build_directory"]] = installed + ninja.with_parents(own)
        original(**arguments)

    @replaces(extensions, "_run_ninja_build")
    def run_ninja(original: Function, folder: str, *args: Any, **kwargs: Any) -> None:
        def run() -> None:
            original(folder, *args, **kwargs)

        if folder in cache_of_build:
            ninja.build(TOOL, cache_of_build[folder], folder, roots_of_build[folder], run)
        else:
            run()
