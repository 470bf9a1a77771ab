"""Inductor's C++ kernels, whose keys hold paths where they should hold what lies there."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from . import inductor_folder, inductor_start, session
from .patching import Function, replaces

# What a native build defines besides the instructions that a compiler uses unasked.
IDLE_MACROS = re.compile(
    r"#define __(tune_\w+?|RDRND|RDSEED|RDPID|PKU|RTM|HLE|SGX|SHSTK|XSAVE\w*?|CLWB|CLFLUSHOPT"
    r"|CLZERO|MWAITX|WBNOINVD|WAITPKG|SERIALIZE|TSXLDTRK|UINTR|PCONFIG|ENQCMD|PTWRITE|CLDEMOTE)__ "
)

HEADER_MACRO = "-D TORCH_INDUCTOR_PRECOMPILE_HEADERS "

_built: set[str] = set()
_this_thread = threading.local()


@functools.cache
def toolchain(compiler: str, machine_flags: tuple[str, ...]) -> str:
    """The compiler's macros give its version, its libraries' versions, and what the flags mean."""
    command = [*shlex.split(compiler), *machine_flags, "-dM", "-E", "-xc++", "-"]
    done = subprocess.run(command, input=b"#include <cstddef>\n", capture_output=True)
    lines = os.fsdecode(done.stdout).splitlines()
    macros = "\n".join(sorted(line for line in lines if not IDLE_MACROS.match(line)))
    if version := re.search(r'^#define __VERSION__ "(.*)"', macros, re.MULTILINE):
        session.write("inductor", facts={"compiler": version[1]})
    # A compiler that does not answer is never taken for another.
    return hashlib.sha256(os.fsencode(macros)).hexdigest() if macros else os.urandom(16).hex()


def surroundings(compiler: str, flags: str) -> str:
    machine_flags = tuple(flag for flag in flags.split() if flag.startswith("-m"))
    python = sysconfig.get_config_var("SOABI")
    return f"{inductor_start.torch_build()} {python} {toolchain(compiler, machine_flags)}"


@functools.cache
def installed_folders() -> list[str]:
    """Those whose contents `surroundings` stands for, the longest first."""
    includes = [sysconfig.get_path("include", scheme) for scheme in sysconfig.get_scheme_names()]
    folders = {os.path.dirname(torch.__file__), sysconfig.get_config_var("LIBDIR"), *includes}
    folders |= {f"{sys.prefix}/{name}" for name in ("include", "lib")}
    return sorted(filter(None, folders), key=len, reverse=True)


def is_absent(path: str) -> bool:
    return path.startswith("/") and not os.path.exists(path)


def without_installed_folders(command_line: str) -> str:
    def is_installed(word: str) -> bool:
        inside = (f"{word[2:]}/".startswith(f"{folder}/") for folder in installed_folders())
        return word.startswith(("-I", "-L")) and (any(inside) or is_absent(word[2:]))

    return shlex.join(word for word in shlex.split(command_line) if not is_installed(word))


def complete_keys() -> None:
    from torch._inductor import cpp_builder, cpu_vec_isa

    @replaces(cpp_builder.CppBuilder, "get_command_line")
    def command_line(original: Function, self: Any) -> str:
        line: str = original(self)
        is_for_key = (self._name, self._sources_args) == ("o", "i")
        inductor_folder.current()
        if not is_for_key or session.has_given_up("inductor"):
            return line
        # That macro only has more headers read, for precompiling.
        arguments = line.removeprefix(self._compiler).replace(HEADER_MACRO, "")
        return f"{without_installed_folders(arguments)} {surroundings(self._compiler, arguments)}"

    @replaces(cpu_vec_isa, "_get_isa_dry_compile_fingerprint")
    def probe_key(original: Function, isa_flags: str) -> Any:
        inductor_folder.current()
        if session.has_given_up("inductor"):
            return original(isa_flags)
        compiler = cpp_builder.get_cpp_compiler()
        flags = [f"-{flag}" for flag in cpp_builder._get_cpu_arch_cflags(compiler)]
        return f"{isa_flags} {surroundings(compiler, ' '.join([*flags, isa_flags]))}"

    @replaces(cpu_vec_isa.VecISA, "check_build")
    def check_build(original: Function, self: Any, code: str) -> Any:
        works = original(self, code)
        if os.path.exists(library := _this_thread.target):
            if works:
                with contextlib.suppress(OSError), open(library + ".loads", "x"):
                    pass
            report_library(library)
        return works

    @replaces(cpu_vec_isa.VecISA, "_probe_load")
    def probe_load(original: Function, self: Any, library: str) -> Any:
        # One that has loaded elsewhere cannot crash this process, and a second Python is slow.
        with contextlib.suppress(OSError):
            if os.path.exists(library + ".loads") and ctypes.CDLL(library):
                return True
        return original(self, library)


def report_library(path: str) -> None:
    try:
        _built.remove(path)
        inductor_folder.report("compiled", path, noun="kernel")
    except KeyError:
        inductor_folder.report("reused", path)


def watch_builds(codecache: ModuleType) -> None:
    """AOTInductor's output holds the model's weights. It is built in another way, and so is never
    reported or saved."""

    @replaces(codecache.CppBuilder, "build")
    def build(original: Function, self: Any) -> None:
        target, output = self.get_target_file_path(), self._output
        if self._aot_mode or not target.endswith((".so", ".o")) or not output.endswith(target):
            original(self)
            return
        # A kill must not leave half a library for the next run to load.
        suffix = f".{os.urandom(8).hex()}.tmp"
        self._output += suffix
        try:
            original(self)
            os.replace(target + suffix, target)
        finally:
            self._output = output
            Path(target + suffix).unlink(missing_ok=True)
        _built.add(target)

    @replaces(codecache, "_worker_compile_cpp")
    def compile_kernel(original: Function, lock_path: str, builders: Any) -> None:
        original(lock_path, builders)
        *objects, last = (builder.get_target_file_path() for builder in builders)
        if last.endswith(".so"):
            for path in objects:
                inductor_folder.report("used", path)
            report_library(last)


class DeferredHeader(functools.partial):  # type: ignore[type-arg]
    """Gives the path of a precompiled header, after seconds of building it."""


def defer_headers(codecache: ModuleType) -> None:
    """Inductor would build its header before it looks whether any kernel needs building."""

    @replaces(codecache, "_precompile_header")
    def precompile(original: Function, *args: Any, **kwargs: Any) -> DeferredHeader:
        return DeferredHeader(original, *args, **kwargs)

    @replaces(codecache.CppBuilder, "__init__")
    def init(
        original: Function,
        self: Any,
        name: str,
        sources: Any,
        BuildOption: Any,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        header = BuildOption.precompiled_header
        is_deferred = isinstance(header, DeferredHeader)
        if is_deferred:
            BuildOption.precompiled_header = None
        original(self, name, sources, BuildOption, *args, **kwargs)
        if is_deferred and (self._aot_mode or not os.path.exists(self.get_target_file_path())):
            # With no room for the header, kernels build without it.
            with contextlib.suppress(Exception):
                BuildOption.precompiled_header = header()
            original(self, name, sources, BuildOption, *args, **kwargs)
        _this_thread.target = self.get_target_file_path()
