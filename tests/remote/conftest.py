"""Fixtures for the tests that need a server."""

import os
import shutil
import socketserver
import subprocess
import threading
import uuid
from contextlib import ExitStack, suppress

import pytest
from servers import ESCAPED_SECRET, Minio, Nginx, Redis, Seaweed
from stand_ins import StandIn


def installed(program):
    found = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="session", autouse=True)
def no_outside_settings():
    """Keeps the user's own account, remote and proxy out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "PREHEAT_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        yield


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path / "redis", installed("redis-server")) as server:
        yield server


@pytest.fixture
def valkey(tmp_path, peer):
    with Redis(tmp_path / "valkey", peer("valkey") / "bin/valkey-server").with_tls() as server:
        yield server


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory, peer):
    folder = tmp_path_factory.mktemp("seaweed") / "server"
    with Seaweed(folder, peer("seaweedfs") / "bin/weed") as server:
        yield server


@pytest.fixture(scope="session", autouse=True)
def seaweed_starts_first(request):
    """SeaweedFS holds back conditional writes for its first 15 seconds."""
    with suppress(pytest.skip.Exception):
        request.getfixturevalue("seaweed")


@pytest.fixture
def stand_in():
    """Starts a `StandIn`."""
    with ExitStack() as stack:
        yield lambda answer: stack.enter_context(StandIn(answer))


@pytest.fixture
def keys(preheat):
    """The settings of a builder and of a host that trusts it. `other` is a key of somebody else."""
    for name in "ci", "other":
        preheat("keygen", name)
    trust = {"PREHEAT_TRUST": str(preheat.folder / "ci.pub")}
    return {**trust, "PREHEAT_SIGNING_KEY": str(preheat.folder / "ci")}, trust


@pytest.fixture(scope="session")
def nginx(tmp_path_factory):
    with Nginx(tmp_path_factory.mktemp("nginx") / "server", installed("nginx")) as server:
        yield server


@pytest.fixture(scope="session")
def minio(tmp_path_factory, peer):
    with Minio(tmp_path_factory.mktemp("minio") / "server", peer("s3") / "bin/minio") as server:
        yield server


@pytest.fixture(params=["redis", "valkey over TLS", "s3", "seaweed", "http", "https"])
def remote(request):
    """The environment for an empty remote, on each kind of server in turn."""
    place = uuid.uuid4().hex
    if request.param == "redis":
        return {"PREHEAT_REMOTE": request.getfixturevalue("redis").url + "/2?prefix=a[*]"}
    if request.param == "valkey over TLS":
        return {"PREHEAT_REMOTE": request.getfixturevalue("valkey").tls_url + "&timeout=20s"}
    if request.param in ("s3", "seaweed"):
        env = request.getfixturevalue("minio" if request.param == "s3" else "seaweed").env
        return {**env, "PREHEAT_REMOTE": f"s3://cache/{place}/a b+c?timeout=20s"}
    nginx = request.getfixturevalue("nginx")
    port = nginx.port if request.param == "http" else nginx.tls_port
    options = f"token={ESCAPED_SECRET}&ca_file={nginx.certificate}&timeout=20s"
    return {"PREHEAT_REMOTE": f"{request.param}://127.0.0.1:{port}/{place}/a b?{options}"}


@pytest.fixture
def fake_server():
    """Starts a server that calls `serve(connection)` for each client, and gives its address."""
    with ExitStack() as stack:

        def start(serve):
            def handle(connection, *_):
                with suppress(OSError):
                    serve(connection)

            server = stack.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle))
            server.daemon_threads = True
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            stack.callback(server.shutdown)
            return f"127.0.0.1:{server.server_address[1]}"

        yield start


class Rank:
    """One run of rank.cpp, with a cache folder of its own, as on a host of its own."""

    def __init__(self, command, env):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.process = subprocess.Popen(command, env=env, text=True, **pipes)
        self.lines = []

    def next_line(self):
        self.lines.append(self.process.stdout.readline().split())
        return self.lines[-1]

    def finish(self):
        """Waits for its success, and fills in `compiled`, `results`, `seconds` and `warnings`."""
        self.process.stdin.close()
        self.lines += [line.split() for line in self.process.stdout]
        self.warnings = self.process.stderr.read().splitlines()
        assert self.process.wait() == 0, self.warnings
        self.compiled = [line[1] for line in self.lines if line[0] == "compiling"]
        self.results = {line[1]: line[2] for line in self.lines if line[0] == "got"}
        self.seconds = float(self.lines[-1][1])
        return self


@pytest.fixture
def rank(build, tmp_path):
    """Starts a `Rank`."""
    with ExitStack() as stack:

        def start(env, action, keys, type="inductor", pause=0):
            env = {**os.environ, **env, "PREHEAT_DIR": str(tmp_path / uuid.uuid4().hex)}
            command = [build / "tests/remote/rank", action, type, str(keys), str(pause)]
            started = Rank(command, env)
            stack.enter_context(started.process)
            stack.callback(started.process.kill)
            return started

        yield start
