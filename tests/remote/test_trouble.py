"""A server's trouble is a miss and one warning, with no secret in it."""

import hashlib
import random
import socket
import time

import pytest
from servers import ESCAPED_SECRET, SECRET

SCHEMES = ["redis", "http", "s3"]


def settings(scheme, address, options=""):
    return {
        "PREHEAT_REMOTE": {
            "redis": f"redis://{address}?{options}",
            "http": f"http://{address}/cache?token={ESCAPED_SECRET}&{options}",
            "s3": f"s3://cache?{options}",
        }[scheme],
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": SECRET,
    }


def expect_one_warning(finished, words, keys=5):
    assert len(finished.compiled) == len(finished.results) == keys
    [warning] = finished.warnings
    assert words in warning
    assert "s3cr3t" not in warning


def page(status, body="", length=None):
    head = f"HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length or len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


def answering(*replies, heard=None):
    """Gives each client the next reply, and the last to all the rest."""
    left = list(replies)

    def serve(connection):
        request = connection.recv(1 << 16)
        if heard is not None:
            heard.append(request)
        connection.sendall(left.pop(0) if len(left) > 1 else left[0])
        connection.shutdown(socket.SHUT_WR)
        never_answer(connection)

    return serve


def never_answer(connection):
    while connection.recv(1 << 16):
        pass


@pytest.mark.parametrize("scheme", SCHEMES)
def test_refused(scheme, rank):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        expect_one_warning(rank(settings(scheme, address), "compile", 5).finish(), "onnect")


def test_a_thousand_lookups_lose_little_to_a_hung_server(fake_server, rank):
    callers = []
    address = fake_server(lambda connection: (callers.append(1), never_answer(connection)))
    for each in [rank(settings(scheme, address), "get", 1000) for scheme in SCHEMES]:
        [warning] = each.finish().warnings
        assert "did not answer in time (timeout=1000ms)" in warning
    assert len(callers) == 2 * len(SCHEMES)


@pytest.mark.parametrize(
    ("scheme", "start"),
    [("redis", b"$9000\r\n"), ("http", page(200, length=9000))],
    ids=["redis", "http"],
)
def test_a_reply_that_trickles(scheme, start, fake_server, rank):
    def trickle(connection):
        connection.sendall(start)
        while connection.send(b"x"):
            time.sleep(0.01)

    env = settings(scheme, fake_server(trickle), "timeout=100ms")
    expect_one_warning(rank(env, "compile", 5).finish(), "did not answer in time")


@pytest.mark.parametrize(
    ("scheme", "start", "options", "words"),
    [
        ("redis", b"$900000000\r\n", "max_size=1MB", "more than max_size"),
        ("http", page(200, length=900_000_000), "max_size=1MB", "more than max_size"),
        ("http", page(502, length=900_000_000), "", "HTTP 502"),
    ],
    ids=["redis", "http", "error page"],
)
def test_a_flood_is_cut_off_and_rests_the_tier(scheme, start, options, words, fake_server, rank):
    callers, drained = [], []

    def flood(connection):
        callers.append(1)
        connection.recv(1 << 16)
        connection.sendall(start)
        for _ in range(100):
            connection.sendall(bytes(1 << 20))
        drained.append(1)

    env = settings(scheme, fake_server(flood), f"timeout=20s&{options}")
    [warning] = rank(env, "get", 20).finish().warnings
    assert words in warning
    assert len(callers) < 20
    assert not drained


@pytest.mark.parametrize(
    ("scheme", "reply", "words"),
    [
        ("redis", b"$100\r\nabc", "hung up before its reply was complete"),
        ("redis", b":7\r\n", "wrong kind"),
        ("redis", b"$-1\r\n" * 9, "more replies"),
        ("redis", b"*100000000\r\n", "does not answer as Redis does"),
        ("redis", b"-LOADING wait\r\n", "LOADING"),
        ("redis", page(400), "does not answer as Redis does"),
        ("http", page(200, "abc", length=100), "partial file"),
        ("http", page(200, "<html>Please sign in</html>"), "sent a bad value"),
        ("http", page(502, f"<html>Bearer {SECRET}</html>"), "HTTP 502"),
        ("http", page(301).replace(b"\r\n", b"\r\nLocation: /moved\r\n", 1), "HTTP 301"),
        ("s3", page(301, "<Code>PermanentRedirect</Code>"), "Redirect; set AWS_REGION"),
        ("s3", page(404, "<html>Not found</html>"), "HTTP 404"),
        ("s3", page(400, f"<Code>ExpiredToken</Code><Token-0>{SECRET}</Token-0>"), "ExpiredToken"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply(scheme, reply, words, fake_server, rank):
    env = settings(scheme, fake_server(answering(reply)))
    expect_one_warning(rank(env, "compile", 5).finish(), words)


@pytest.mark.parametrize(
    ("scheme", "status", "requests"),
    [
        ("s3", 503, 3),
        ("s3", 500, 3),
        ("s3", 403, 1),
        ("http", 408, 3),
        ("http", 500, 1),
        ("s3", 429, 4),
        ("http", 429, 4),
    ],
)
def test_only_what_is_retryable_is_retried(scheme, status, requests, fake_server, rank):
    heard = []
    rank(settings(scheme, fake_server(answering(page(status), heard=heard))), "get", 1).finish()
    assert len(heard) == requests


def test_s3_repeats_a_conflict_and_does_without_conditional_writes(fake_server, rank):
    heard = []
    conflict = page(409, "<Code>ConditionalRequestConflict</Code>")
    address = fake_server(
        answering(page(404), page(404), conflict, page(501), page(200), heard=heard)
    )
    rank(settings("s3", address), "put", 1, type="autotune").finish()
    asked = [(request.split()[0], b"If-None-Match: *" in request) for request in heard]
    assert asked[:5] == [(b"HEAD", False)] * 2 + [(b"PUT", True)] * 2 + [(b"PUT", False)]


def test_wrong_credentials(remote, rank):
    env = {name: value.replace("s3cr3t", "s3cr3t-not") for name, value in remote.items()}
    words = "WRONGPASS" if env["PREHEAT_REMOTE"].startswith("redis") else "credentials"
    expect_one_warning(rank(env, "compile", 5).finish(), words)


def test_a_password_that_the_server_repeats_is_left_out(fake_server, rank):
    reply = f"-ERR unknown command 'AUTH', with args beginning with: '{SECRET}'\r\n".encode()
    env = {"PREHEAT_REMOTE": f"redis://:{ESCAPED_SECRET}@{fake_server(answering(reply))}"}
    expect_one_warning(rank(env, "compile", 5).finish(), "refused the login")


def test_a_certificate_must_be_trusted_and_name_the_host(nginx, rank):
    for rest in [
        f"127.0.0.1:{nginx.tls_port}?",
        f"localhost:{nginx.tls_port}?ca_file={nginx.certificate}&",
    ]:
        env = {"PREHEAT_REMOTE": f"https://{rest}timeout=20s&token={ESCAPED_SECRET}"}
        expect_one_warning(rank(env, "compile", 5).finish(), "certificate")


def test_a_missing_bucket(minio, rank):
    env = {**minio.env, "PREHEAT_REMOTE": "s3://absent?timeout=20s"}
    expect_one_warning(rank(env, "compile", 5).finish(), "NoSuchBucket")


def test_a_full_server_still_serves_hits(redis, rank):
    env = {"PREHEAT_REMOTE": redis.url}
    rank(env, "compile", 20).finish()
    redis("DEL", *[f"preheat:inductor-{hashlib.sha256(b'%d' % i).hexdigest()}" for i in range(10)])
    redis("CONFIG", "SET", "maxmemory", 1)
    finished = rank(env, "compile", 20).finish()
    assert finished.compiled == [str(i) for i in range(10)]
    [warning] = finished.warnings
    assert "OOM" in warning


def test_a_value_under_another_keys_name_is_replaced(redis, rank):
    env = {"PREHEAT_REMOTE": redis.url}
    rank(env, "compile", 2, type="autotune").finish()
    redis("COPY", *redis("KEYS", "*").split(), "REPLACE")
    mender = rank(env, "compile", 2, type="autotune").finish()
    assert len(mender.compiled) == len(mender.warnings) == 1
    assert all(result.startswith(f"[{key},") for key, result in mender.results.items())
    assert rank(env, "get", 2, type="autotune").finish().results == mender.results


@pytest.mark.parametrize("size", [100_000, 20_000_000])
@pytest.mark.parametrize("server", ["redis", "nginx"])
def test_an_entry_over_the_servers_limit_stays_local(server, size, request, preheat):
    started = request.getfixturevalue(server)
    if server == "redis":
        started("CONFIG", "SET", "proto-max-bulk-len", "1mb")
        url = started.url + ("?max_size=64KiB" if size < 1e6 else "")
    else:
        url = f"http://127.0.0.1:{started.port}/small?token={ESCAPED_SECRET}"
    content = random.Random(1).randbytes(size)
    put = preheat("put", "engine", "k", "-", input=content, text=False, env={"PREHEAT_REMOTE": url})
    [warning] = put.stderr.splitlines()
    assert b"too large for the remote" in warning
    assert preheat("get", "engine", "k", text=False).stdout == content


@pytest.mark.parametrize("scheme", ["redis", "http"])
def test_the_exit_waits_for_uploads_only_so_long(scheme, fake_server, rank):
    env = settings(scheme, fake_server(never_answer), "timeout=1h")
    finished = rank({**env, "PREHEAT_UPLOAD_WAIT": "100ms"}, "put", 5).finish()
    assert "gave up on 5 of the uploads" in finished.warnings[0]
