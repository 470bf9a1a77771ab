"""Builds other projects that use preheat."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

CONSUMER = Path(__file__).parent / "consumer"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def configure(source, folder, *settings, cmake="cmake"):
    return run(cmake, "-G", "Ninja", "-S", source, "-B", folder, *settings)


def build_and_run(folder, *settings, cmake="cmake"):
    configure(CONSUMER, folder, *settings, cmake=cmake)
    run(cmake, "--build", folder)
    env = {"PREHEAT_DIR": str(folder / "cache")}
    boost, fmt, key = run(folder / "app", cwd=folder, env=env).split()
    bundle = folder / "model.preheat"
    return SimpleNamespace(boost=int(boost), fmt=int(fmt) // 10_000, key=key, bundle=bundle)


def package(build, folder, generator, pattern):
    run("cpack", "--config", build / "CPackConfig.cmake", "-G", generator, "-B", folder)
    (file,) = folder.glob(pattern)
    return file
