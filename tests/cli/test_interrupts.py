"""Ctrl-C in the middle of each long command."""

import json
import os
import pty
import select
import signal
import subprocess

import pytest

ENTRIES = 4000


@pytest.fixture(scope="module")
def bundle(build, tmp_path_factory):
    """Many artifacts, and so that every command has work, some that are large."""
    folder = tmp_path_factory.mktemp("interrupts")
    (folder / "files").mkdir()
    for number in range(ENTRIES):
        size = 1 << 20 if number % 100 == 0 else 100
        (folder / "files" / str(number)).write_text(os.urandom(size).hex())
    pack = build / "preheat", "pack", "files", "-o", "bundle", "--level", "0"
    subprocess.run(pack, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder / "bundle"


@pytest.fixture(autouse=True)
def on_one_core():
    """With a core of its own, a command could finish while the test waits for another."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def interrupt(preheat, *words):
    """Lets the command run in short turns until it shows its progress, and then interrupts it."""
    screen, terminal = pty.openpty()
    heeding = dict(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    with preheat.start(*words, stdout=subprocess.DEVNULL, stderr=terminal, **heeding) as command:
        os.close(terminal)
        while not select.select([screen], [], [], 0.001)[0]:
            command.send_signal(signal.SIGSTOP)
            if not select.select([screen], [], [], 0.02)[0]:
                command.send_signal(signal.SIGCONT)
        command.send_signal(signal.SIGINT)
        command.send_signal(signal.SIGCONT)
        assert b"%" in os.read(screen, 100)
    os.close(screen)
    assert command.returncode == -signal.SIGINT


def test_an_interrupted_command_leaves_files_as_they_were(preheat, bundle):
    preheat("load", bundle)
    preheat("keygen", "key")
    (preheat.folder / "out").write_text("earlier")

    def files():
        return sorted(os.listdir(preheat.folder) + os.listdir(bundle.parent)), bundle.stat().st_ino

    before = files()

    interrupt(preheat, "save", "out")
    interrupt(preheat, "merge", "-o", "out", bundle)
    interrupt(preheat, "sign", bundle, "--key", "key")

    assert (preheat.folder / "out").read_text() == "earlier"
    assert files() == before


def test_an_interrupted_command_leaves_the_cache_sound(preheat, bundle):
    def entries():
        return json.loads(preheat("verify", "--json").stdout)["entries"]

    artifacts = len(json.loads(preheat("inspect", "--json", bundle).stdout)["artifacts"])
    interrupt(preheat, "load", bundle)
    assert entries() < artifacts
    preheat("load", bundle)
    interrupt(preheat, "verify")
    assert entries() == artifacts
    interrupt(preheat, "clear")
    assert entries() < artifacts
    assert not list(preheat.cache.rglob(".preheat-staged-*"))
