"""Fixtures for the tests that run built programs."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("PREHEAT_BUILD_DIR", ROOT / "build/test")).resolve()


class Preheat:
    """Runs the command in a scratch folder, with a cache of its own."""

    def __init__(self, folder):
        self.program = BUILD / "preheat"
        self.folder = folder
        self.cache = folder / "cache"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("PREHEAT_")}
        self.env["PREHEAT_DIR"] = str(self.cache)

    def start(self, *args, env=None, **options):
        """Starts the command. A variable whose value is None is unset."""
        merged = {k: str(v) for k, v in {**self.env, **(env or {})}.items() if v is not None}
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        options = {**pipes, "cwd": self.folder, "text": True, **options}
        return subprocess.Popen([self.program, *map(str, args)], env=merged, **options)

    def __call__(self, *args, status=0, input=None, timeout=300, **options):
        """Runs the command to its end, and checks its exit status."""
        with self.start(*args, **options) as process:
            try:
                out, err = process.communicate(input, timeout)
            finally:
                process.kill()
        assert process.returncode == status, err
        return subprocess.CompletedProcess(args, status, out, err)


@pytest.fixture
def preheat(tmp_path):
    return Preheat(tmp_path)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def peer():
    """Gives the folder of an environment of scripts/peer, or skips the test."""

    def find(name):
        command = [ROOT / "scripts/peer", "--if-present", name]
        found = subprocess.run(command, capture_output=True, text=True)
        if found.returncode != 0:
            pytest.skip(f"{name} is not installed; run scripts/peer {name}")
        return Path(found.stdout.strip())

    return find
