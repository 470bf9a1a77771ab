"""Real file systems for tests: `from support import mounts`.

Each function is a context manager that works inside `folder`, which it creates, and unmounts when
it ends. Where this machine cannot mount, it skips the test and says why.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import time

import pytest

GLUSTER_SERVER = """
volume posix
 type storage/posix
 option directory {brick}
end-volume
volume locks
 type features/locks
 subvolumes posix
end-volume
volume brick
 type performance/io-threads
 subvolumes locks
end-volume
volume server
 type protocol/server
 option transport-type tcp
 option transport.address-family inet
 option transport.socket.bind-address 127.0.0.1
 option transport.socket.listen-port {port}
 option rpc-auth-allow-insecure on
 option auth.addr.brick.allow 127.0.0.1
 option auth-path brick
 subvolumes brick
end-volume
"""

GLUSTER_CLIENT = """
volume client
 type protocol/client
 option transport-type tcp
 option transport.address-family inet
 option remote-host 127.0.0.1
 option remote-port {port}
 option remote-subvolume brick
end-volume
"""


def tmpfs(folder, size="32m", inodes=None):
    """A volume at `folder` that really fills."""
    options = f"size={size}" + (f",nr_inodes={inodes}" if inodes else "")
    return _kernel_mount("tmpfs", options, folder)


def overlay(folder, lower):
    """`lower` as a container sees a layer of its image. What it writes lands in folder/upper."""
    for name in ("upper", "work"):
        (folder / name).mkdir(parents=True)
    options = f"lowerdir={lower},upperdir={folder}/upper,workdir={folder}/work"
    return _kernel_mount("overlay", options, folder / "merged")


@contextlib.contextmanager
def bindfs(folder):
    """Two mounts of one folder, as two hosts. Neither sees the other's locks."""
    _need("bindfs")
    shared = folder / "shared"
    shared.mkdir(parents=True)
    with _two_hosts(folder, lambda at: ["bindfs", "-f", shared, at]) as hosts:
        yield hosts


@contextlib.contextmanager
def gluster(folder):
    """Two mounts of a GlusterFS volume on loopback, as two hosts. Locks hold between them."""
    _need("glusterfsd", "glusterfs")
    brick, server, client = folder / "brick", folder / "server.vol", folder / "client.vol"
    brick.mkdir(parents=True)
    try:
        os.setxattr(brick, "trusted.preheat", b"1")
    except OSError as error:
        pytest.skip(f"cannot mount GlusterFS: {brick} takes no trusted attributes ({error})")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server.write_text(GLUSTER_SERVER.format(brick=brick, port=port))
    client.write_text(GLUSTER_CLIENT.format(port=port))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with (
        _daemon(["glusterfsd", "-N", "-f", server, "-l", folder / "server.log"], listens),
        _two_hosts(folder, lambda at: ["glusterfs", "-Nf", client, "-l", f"{at}.log", at]) as hosts,
    ):
        yield hosts


def _need(*programs):
    if os.geteuid() != 0:
        pytest.skip("cannot mount: that needs root")
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"cannot mount: no {program}; run scripts/install-packages mounts")


@contextlib.contextmanager
def _kernel_mount(kind, options, at):
    _need("mount")
    at.mkdir(parents=True, exist_ok=True)
    command = ["mount", "-t", kind, "-o", options, kind, at]
    mounted = subprocess.run(command, capture_output=True, text=True)
    if mounted.returncode != 0:
        pytest.skip(f"cannot mount {kind}: {mounted.stderr.strip()}")
    try:
        yield at
    finally:
        subprocess.run(["umount", "--lazy", at], check=True)


@contextlib.contextmanager
def _daemon(command, is_ready):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            deadline = time.monotonic() + 60
            while not is_ready():
                if process.poll() is not None:
                    pytest.skip(f"cannot mount: {command[0]} ended: {process.stderr.read()}")
                assert time.monotonic() < deadline, f"{command[0]} does not start"
                time.sleep(0.02)
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def _two_hosts(folder, command_for):
    hosts = (folder / "a", folder / "b")
    with contextlib.ExitStack() as stack:
        for at in hosts:
            at.mkdir()
            stack.enter_context(_daemon(command_for(at), at.is_mount))
            stack.callback(subprocess.run, ["umount", "--lazy", at], check=True)
        yield hosts
