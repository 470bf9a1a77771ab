"""Runs `preheat run` on shell commands that stand in for compilers."""

import json
import signal
import tempfile
import time
from pathlib import Path

OTHER_CPU = {"ATEN_CPU_CAPABILITY": "avx2"}


def compiles(name, content="code", variable="TRITON_CACHE_DIR"):
    path = f'"${variable}/{name}"'
    return f'mkdir -p "$(dirname {path})"; echo {content} > {path}'


def listing(variable="TRITON_CACHE_DIR"):
    return f'cd "${variable}" && grep -r "" --exclude=".preheat-*" | LC_ALL=C sort'


LIST = listing()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def heeding(number):
    """A shell starts its background jobs, and so perhaps these tests, with SIGINT ignored."""
    return lambda: signal.signal(number, signal.SIG_DFL)


def plant(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


class Runner:
    def __init__(self, preheat):
        self.preheat = preheat
        self.folder = preheat.folder
        self.bundle = self.folder / "model.preheat"
        self.tmp = self.folder / "tmp"
        self.tmp.mkdir()
        preheat.env["TMPDIR"] = str(self.tmp)
        preheat.env["PATH"] = "/usr/bin:/bin"

    def words(self, script, options):
        return "run", "--bundle", self.bundle, *options, "--", "sh", "-c", script

    def __call__(self, script, *options, **more):
        return self.preheat(*self.words(script, options), **more)

    def start(self, script, *options, **more):
        """Starts the script, and waits for its first line."""
        process = self.preheat.start(*self.words(script, options), **more)
        process.first_line = process.stdout.readline().strip()
        return process

    def python(self, code, *options, **more):
        words = "run", "--bundle", self.bundle, *options, "--", "python3", "-c", code
        return self.preheat(*words, **more)

    def elsewhere(self, **variables):
        """Variables for a machine that has never run anything."""
        return {"PREHEAT_DIR": tempfile.mkdtemp(dir=self.folder), **variables}

    def bundled(self, variable="TRITON_CACHE_DIR", *options, **variables):
        """What the bundle gives a fresh machine, as `PATH:CONTENT`."""
        return self(listing(variable), *options, env=self.elsewhere(**variables)).stdout.split()

    def served(self, **variables):
        """What a run on this machine finds."""
        return self(LIST, env=variables).stdout.split()

    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    def environments(self):
        return json.loads(self.preheat("inspect", "--json", self.bundle).stdout)["environments"]

    def pack(self, files, bundle=None):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        plant(folder, files)
        self.preheat("pack", folder, "-o", bundle or self.bundle)
