"""Makes a build by Ninja go by its files' contents, and not by their times."""

from __future__ import annotations

import os
import shlex
import subprocess
import sysconfig
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from . import session


def with_parents(folders: Iterable[str]) -> list[str]:
    """A source may include `../common/x.h`, which moves with it."""
    steps = (".", "..", "../..", "../../..")
    return [os.path.abspath(f"{folder}/{step}") for folder in folders for step in steps]


def build(
    tool: str, folder: str, build_folder: str, roots: list[str], run_ninja: Callable[[], None]
) -> None:
    """`folder` is the tool's cache. `roots` may lie elsewhere on another machine."""
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    commands = Path(build_folder, "build.ninja")
    try:
        # Headers that are found through -isystem, as all of PyTorch's are, count too.
        commands.write_bytes(commands.read_bytes().replace(b" -MMD ", b" -MD "))
        version = subprocess.run([*compiler, "--version"], capture_output=True).stdout
        about = build_folder, f"{sysconfig.get_config_var('SOABI')} {version!r}", *roots
        is_current = session.ask("ninja", "check", *about)
    except OSError as error:
        session.give_up(tool, str(error))
        # Without its log, Ninja builds everything.
        if os.path.exists(log := f"{build_folder}/.ninja_log"):
            os.remove(log)
        run_ninja()
        return

    unit = str(commands)
    if is_current:
        session.report(tool, "reused", folder, unit)
        return
    began = time.monotonic_ns()
    run_ninja()
    took = time.monotonic_ns() - began
    try:
        session.ask("ninja", "seal", *about)
    except OSError:
        unit = ""
    session.report(tool, "compiled", folder, unit, noun="build", nanoseconds=took)
