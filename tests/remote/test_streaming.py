"""Large entries, and uploads that outlast their process."""

import filecmp
import os
import pty
import random
import shutil
import subprocess
import time

import pytest
from servers import s3_request
from stand_ins import BazelRemote, Files

MIB = 1 << 20


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """A file of which a part compresses, and the rest needs three parts on S3."""
    path = tmp_path_factory.mktemp("engine") / "engine"
    path.write_bytes(random.Random(1).randbytes(34 * MIB) + b"weights " * MIB + b"end")
    return path


def round_trip(preheat, engine, env):
    assert preheat("--dir", "a", "put", "engine", "k", engine, env=env).stderr == ""
    assert preheat("--dir", "b", "get", "engine", "k", "-o", "out", env=env).stderr == ""
    assert filecmp.cmp(engine, preheat.folder / "out", shallow=False)


def test_a_large_signed_entry_comes_back_and_is_kept(remote, engine, keys, preheat):
    round_trip(preheat, engine, remote | keys[0])
    preheat("--dir", "b", "verify")
    preheat("--dir", "b", "get", "engine", "k", "-o", os.devnull)


def test_s3_gets_it_in_parts(minio, engine, preheat):
    round_trip(preheat, engine, minio.env | {"PREHEAT_REMOTE": "s3://cache/parts?timeout=20s"})
    assert "-3&#34;</ETag>" in s3_request(minio.env, "cache?list-type=2&prefix=parts")


def test_http_gives_each_byte_once_in_ranges(nginx, engine, preheat):
    round_trip(preheat, engine, {"PREHEAT_REMOTE": nginx.url("ranges")})
    [value] = (nginx.files / "ranges").iterdir()
    statuses, sizes = zip(*nginx.answers("ranges"), strict=True)
    assert set(statuses) == {206} and len(sizes) > 8
    assert sum(sizes) == value.stat().st_size < 35 * MIB


def test_bazel_remotes_paths_and_a_server_without_ranges(stand_in, engine, preheat):
    server = stand_in(BazelRemote())
    round_trip(preheat, engine, {"PREHEAT_REMOTE": f"{server.url}/team?layout=bazel&timeout=20s"})
    assert [request.command for request in server.heard] == ["PUT", "GET", "GET"]


@pytest.mark.parametrize("setting", [{"PREHEAT_MODE": "read-only"}, {"PREHEAT_MAX_SIZE": "1MB"}])
def test_a_host_that_cannot_keep_it_still_gets_it(setting, nginx, engine, preheat):
    env = {"PREHEAT_REMOTE": nginx.url("unkept")}
    preheat("--dir", "a", "put", "engine", "k", engine, env=env)
    preheat("get", "engine", "k", "-o", "out", env=env | setting)
    assert filecmp.cmp(engine, preheat.folder / "out", shallow=False)
    preheat("get", "engine", "k", status=1)


def test_a_damaged_piece_is_a_miss_and_leaves_nothing(nginx, engine, preheat):
    env = {"PREHEAT_REMOTE": nginx.url("damaged")}
    preheat("--dir", "a", "put", "engine", "k", engine, env=env)
    with next((nginx.files / "damaged").iterdir()).open("r+b") as value:
        value.seek(20 * MIB)
        value.write(b"damage")
    assert "fails its checksum" in preheat("get", "engine", "k", env=env, status=1).stderr
    assert list(preheat.cache.glob("engine/entries/*")) == []


@pytest.mark.parametrize("trouble", ["breaks off", "is replaced"])
def test_a_download_outlives_its_trouble(trouble, stand_in, engine, preheat):
    files = Files()
    env = {"PREHEAT_REMOTE": stand_in(files).url + "?timeout=20s"}
    preheat("--dir", "a", "put", "engine", "k", "-", input="x" * 42 * MIB + "old", env=env)
    [old] = files.files.values()
    preheat("--dir", "a", "put", "engine", "k", engine, env=env)
    [new] = files.files.values()
    broken = 200, new[: 9 * MIB], {"Content-Length": len(new)}
    # The old value's start is padded, so that the rest must be asked for.
    first = [(200, new), broken] if trouble == "breaks off" else [(200, old[:-9] + bytes(MIB))]
    server = stand_in(lambda request: first.pop(0) if first else files(request))
    env = {"PREHEAT_REMOTE": server.url + "?timeout=20s"}
    assert preheat("get", "engine", "k", "-o", "out", env=env).stderr == ""
    assert filecmp.cmp(engine, preheat.folder / "out", shallow=False)


def test_memory_does_not_follow_the_size(nginx, preheat, build, tmp_path):
    if "-fsanitize" in (build / "CMakeCache.txt").read_text():
        pytest.skip("a sanitizer's own memory hides the program's")
    block = random.Random(1).randbytes(4 * MIB)
    with (tmp_path / "large").open("wb") as large:
        large.writelines([block] * 64)
    env = {"PREHEAT_REMOTE": nginx.url("memory")}
    for words in "--dir a put engine k large", f"--dir b get engine k -o {os.devnull}":
        # A child's peak starts at its parent's size, so a small program starts the command.
        measure = ["/usr/bin/time", "-f", "%M", preheat.program, *words.split()]
        result = subprocess.run(measure, env=env, cwd=tmp_path, capture_output=True, check=True)
        peak = int(result.stderr) << 10
        assert peak < 128 * MIB
    for folder in tmp_path / "a", tmp_path / "b", nginx.files / "memory":
        shutil.rmtree(folder)


def test_hosts_that_fetch_a_large_value_do_not_make_redis_evict(redis, engine, rank, preheat):
    env = {"PREHEAT_REMOTE": f"{redis.url}?timeout=20s"}
    rank(env, "put", 50).finish()
    preheat("put", "engine", "k", engine, env=env)
    used = int(redis("INFO", "memory").split("used_memory:")[1].split()[0])
    redis("CONFIG", "SET", "maxmemory", used + 16 * MIB, "maxmemory-policy", "allkeys-lru")
    hosts = [preheat.start("--dir", i, "prefetch", "engine", "k", env=env) for i in range(8)]
    assert [(host.communicate(), host.returncode) for host in hosts] == [(("", ""), 0)] * 8
    assert redis("DBSIZE") == "51"


def test_a_redis_user_without_getrange_gets_it_too(redis, engine, preheat):
    redis("ACL", "SETUSER", "default", "-getrange")
    round_trip(preheat, engine, {"PREHEAT_REMOTE": f"{redis.url}?timeout=20s"})


def test_s3_parts_are_not_left_behind_by_an_error_within_a_success(
    stand_in, engine, preheat, minio
):
    def answer(request):
        if request.path.endswith("?uploads="):
            return 200, b"<UploadId>a/b</UploadId>"
        failure = b"<Error><Code>InternalError</Code></Error>"
        return 200, failure if request.command == "POST" else b"", {"ETag": '"tag"'}

    server = stand_in(answer)
    env = {"AWS_ENDPOINT_URL": server.url, "PREHEAT_REMOTE": "s3://cache?timeout=20s"}
    assert "InternalError" in preheat("put", "engine", "k", engine, env=minio.env | env).stderr
    last = server.heard[-1]
    assert (last.command, last.path.split("?")[1]) == ("DELETE", "uploadId=a%2Fb")


def test_the_exit_waits_for_an_upload_that_moves(fake_server, engine, preheat):
    def read_slowly(connection):
        connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        with connection.makefile("rb") as request:
            lines = [line.lower() for line in iter(request.readline, b"\r\n")]
            [size] = [int(line.split()[1]) for line in lines if line.startswith(b"content-length")]
            for at in range(0, size, MIB):
                request.read(min(MIB, size - at))
                time.sleep(0.08)
        connection.sendall(b"HTTP/1.1 204 X\r\n\r\n")

    env = {"PREHEAT_REMOTE": f"http://{fake_server(read_slowly)}?timeout=20s"}
    put = preheat("put", "engine", "k", engine, env=env | {"PREHEAT_UPLOAD_WAIT": "2s"})
    assert put.stderr == "" and list(preheat.cache.glob("uploads.*/*")) == []


@pytest.mark.parametrize("type", ["inductor", "autotune"])
def test_another_process_makes_an_upload_that_failed(type, redis, preheat):
    env = {"PREHEAT_REMOTE": redis.url}
    redis.kill()
    assert "cannot be reached" in preheat("put", type, "k", "-", input="1", env=env).stderr
    preheat("get", type, "k", env=env)
    redis.start()
    preheat("get", type, "k", env={"PREHEAT_REMOTE": f"{redis.url}?prefix=others"})
    assert redis("DBSIZE") == "0"
    assert preheat("put", "aot", "another", "-", input="code", env=env).stderr == ""
    assert preheat("--dir", "b", "get", type, "k", env=env).stdout == "1"
    assert list(preheat.cache.glob("uploads.*/*")) == []


def test_an_old_upload_does_not_replace_a_newer_value(redis, preheat):
    env = {"PREHEAT_REMOTE": redis.url}
    redis.kill()
    preheat("put", "aot", "k", "-", input="old", env=env)
    [note] = preheat.cache.glob("uploads.*/*")
    os.utime(note, (1, 1))
    redis.start()
    preheat("--dir", "b", "put", "aot", "k", "-", input="new", env=env)
    preheat("put", "aot", "another", "-", input="", env=env)
    assert not note.exists()
    assert preheat("--dir", "c", "get", "aot", "k", env=env).stdout == "new"


def test_another_process_makes_the_upload_of_one_that_was_killed(stand_in, preheat):
    files, victims = Files(), []

    def answer(request):
        if not victims:
            return files(request)
        victims.pop().kill()
        return 500, b""

    env = {"PREHEAT_REMOTE": stand_in(answer).url + "?timeout=20s"}
    with preheat.start("put", "aot", "k", "-", env=env) as killed:
        victims.append(killed)
        killed.communicate("code")
    assert killed.returncode == -9 and not files.files
    preheat("get", "aot", "k", env=env)
    assert preheat("--dir", "b", "get", "aot", "k", env=env).stdout == "code"


@pytest.mark.parametrize(
    ("words", "label"),
    [("prefetch engine k", b"Fetching"), ("get engine k -o out", b"Downloading")],
)
def test_a_terminal_sees_progress(words, label, stand_in, engine, preheat):
    files = Files()

    def slowly(request):
        time.sleep(0.1)
        return files(request)

    env = {"PREHEAT_REMOTE": stand_in(slowly).url + "?timeout=20s"}
    preheat("--dir", "a", "put", "engine", "k", engine, env=env)
    screen, terminal = pty.openpty()
    preheat(*words.split(), env=env, stderr=terminal)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert shown.read(4096).startswith(b"\r" + label)
