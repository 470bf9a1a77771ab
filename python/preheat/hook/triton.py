"""Triton's keys are complete. The hook follows its folder, and reports its kernels."""

from __future__ import annotations

import os
import sys
import time
from types import ModuleType
from typing import Any

from . import inductor_folder, session
from .patching import Function, note_version, replaces


def after_import(cache: ModuleType) -> None:
    manager, knobs = cache.FileCacheManager, cache.knobs.cache

    def report(self: Any, did: str, **details: object) -> None:
        if folder := getattr(self, "preheat_folder", None):
            session.report("triton", did, folder, f"{folder}/{self.key}/", **details)

    @replaces(manager, "__init__")
    def init(
        original: Function, self: Any, key: str, override: bool = False, dump: bool = False
    ) -> None:
        if not override and not dump and knobs.dir:
            folder = os.path.abspath(knobs.dir)
            if folder != session.own_folder("triton") and not inductor_folder.is_left_alone(folder):
                session.folder_for("triton", folder)
            session.remove_if_stale(f"{folder}/{key}")
            note_version("triton", "Triton", sys.modules["triton"])
            self.preheat_folder, self.preheat_began = folder, time.monotonic_ns()
        original(self, key, override, dump)

    def report_compile(self: Any, **details: object) -> None:
        took = time.monotonic_ns() - getattr(self, "preheat_began", 0)
        report(self, "compiled", nanoseconds=took, **details)

    @replaces(manager, "get_group")
    def get_group(original: Function, self: Any, name: str) -> Any:
        if group := original(self, name):
            report(self, "reused")
        return group

    @replaces(manager, "put_group")
    def put_group(original: Function, self: Any, *args: Any, **kwargs: Any) -> Any:
        path = original(self, *args, **kwargs)
        report_compile(self, noun="kernel")
        return path

    # Launchers are built with no flag for the CPU, and belong to no group.
    def is_launcher(name: str) -> bool:
        return name.endswith(".so") and ".cpython-" in name

    @replaces(manager, "get_file")
    def get_file(original: Function, self: Any, filename: str) -> Any:
        if path := original(self, filename):
            report(
                self, "reused" if is_launcher(filename) else "used", any_cpu=is_launcher(filename)
            )
        return path

    @replaces(manager, "put")
    def put(
        original: Function, self: Any, data: Any, filename: str, *args: Any, **kwargs: Any
    ) -> Any:
        path = original(self, data, filename, *args, **kwargs)
        if is_launcher(filename):
            report_compile(self, noun="launcher", any_cpu=True)
        return path
