"""Machines as fresh as variables can make them, and programs on them."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).parent / "workloads"


@dataclass
class Outcome:
    """What a program printed last, as JSON, and what preheat said and reported."""

    printed: dict
    said: list
    report: dict

    @property
    def is_full_hit(self):
        return self.report["compiled"] == 0 < self.report["reused"] and not self.said


class Machines:
    def __init__(self, program, folder, **variables):
        self.program, self.folder, self.variables = program, folder, variables

    def fresh(self, **more):
        """Variables under which no earlier run's cache can be found."""
        home = Path(tempfile.mkdtemp(dir=self.folder))
        kept = {name: value for name, value in os.environ.items() if name in ("PATH", "LANG")}
        merged = kept | {"HOME": home, "TMPDIR": home} | self.variables | more
        return {name: str(value) for name, value in merged.items()}

    def start(self, *command, env, status=0):
        words = [str(word) for word in command]
        done = subprocess.run(words, env=env, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    def alone(self, *command, **variables):
        done = self.start(*command, env=self.fresh(**variables))
        return json.loads(done.stdout.splitlines()[-1])

    def preheat(self, *words, status=0, **variables):
        return self.start(self.program, *words, env=self.fresh(**variables), status=status)

    def run(self, bundle, *command, update=False, **variables):
        """Runs the command through preheat, on a fresh machine unless HOME is given."""
        report = Path(tempfile.mkdtemp(dir=self.folder), "report.json")
        options = "--bundle", bundle, "--report", report, *["--update"] * update
        done = self.preheat("run", *options, "--", *command, **variables)
        said = [line for line in done.stderr.splitlines() if line.startswith("preheat:")]
        printed = json.loads(done.stdout.splitlines()[-1])
        return Outcome(printed, said, json.loads(report.read_text()))
