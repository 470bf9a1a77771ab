"""Runs the GoogleTest programs on a mount."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

# These make so many file operations that they would take minutes through FUSE.
SLOW = "*Faults*:*AThousandKills*:*BehavesAsAPlainLru:*TheListFollows*:*CostsTheSame*"


@contextlib.contextmanager
def open_folder():
    """A scratch folder that other users can enter, since some unit tests act as them."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def run(build, name, folder, but=""):
    """Runs a GoogleTest program with all its scratch folders in `folder`."""
    program = build / f"tests/{name}/{name}_test"
    command = [program, "--gtest_brief=1", f"--gtest_filter=-{but}"]
    env = {**os.environ, "TMPDIR": folder, "RC_PARAMS": "seed=2027 max_success=10"}
    result = subprocess.run(command, env=env, capture_output=True)
    assert result.returncode == 0, result.stdout.decode(errors="replace")
