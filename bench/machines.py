"""Machines as fresh as variables can make them, for the benchmarks of `preheat run`."""

import json
import os
import subprocess
from pathlib import Path
from tempfile import mkdtemp
from time import perf_counter
from typing import Any

from report import PREHEAT, output_of, seconds_of

Variables = dict[str, str]


def fresh_machine(scratch: Path, **more: object) -> Variables:
    home = mkdtemp(dir=scratch)
    variables = {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, **more}
    return {name: str(value) for name, value in variables.items()}


def under_run(bundle: Path, *options: str) -> tuple[object, ...]:
    return PREHEAT, "run", "--bundle", bundle, *options, "--"


def outcome_of(env: Variables, *command: object) -> dict[str, Any]:
    """The JSON that the command prints last, with its whole time as `process`."""
    start = perf_counter()
    printed = output_of(*command, env=env, stderr=subprocess.DEVNULL)
    return {"process": perf_counter() - start, **json.loads(printed.splitlines()[-1])}


def seconds_before_command(bundle: Path, scratch: Path) -> float:
    """What `run` takes on a fresh machine, before its command starts."""
    return seconds_of(lambda: output_of(*under_run(bundle), "true", env=fresh_machine(scratch)), 5)
