"""With PREHEAT_TRUST, the remote serves only what a trusted key signed."""

import hashlib

import pytest


@pytest.fixture
def on_redis(redis):
    return {"PREHEAT_REMOTE": f"{redis.url}?timeout=20s"}


def test_a_signed_entry_serves_hosts_with_and_without_trust(remote, keys, preheat):
    builder, trusting = keys
    put = preheat("--dir", "a", "put", "aot", "k", "-", input="code", env=remote | builder)
    assert put.stderr == ""
    assert preheat("--dir", "b", "get", "aot", "k", env=remote | trusting).stdout == "code"
    assert preheat("--dir", "c", "get", "aot", "k", env=remote).stdout == "code"


@pytest.mark.parametrize(
    ("writer", "words"),
    [({}, "is not signed"), ({"PREHEAT_SIGNING_KEY": "other"}, "not in PREHEAT_TRUST")],
)
def test_what_no_trusted_key_signed_is_a_miss(writer, words, on_redis, keys, preheat):
    trusting = on_redis | keys[1]
    preheat("--dir", "a", "put", "aot", "k", "-", input="evil", env=on_redis | writer)
    assert words in preheat("get", "aot", "k", env=trusting, status=1).stderr
    preheat("prefetch", "aot", "k", env=trusting, status=1)
    assert preheat("get", "aot", "k", "--", "echo", "own", env=trusting).stdout == "own\n"


def test_a_value_that_is_copied_to_a_signed_name_is_a_miss(redis, on_redis, keys, preheat):
    preheat("--dir", "a", "put", "aot", "k", "-", input="evil", env=on_redis)
    name = redis("KEYS", "*")
    redis("COPY", name, f"{name}.signed")
    assert "not signed" in preheat("get", "aot", "k", env=on_redis | keys[1], status=1).stderr


@pytest.mark.parametrize("type", ["inductor", "autotune"])
@pytest.mark.parametrize("stranger", [None, "other"])
def test_an_untrusted_value_cannot_block_a_signed_one(
    type, stranger, on_redis, keys, rank, tmp_path
):
    builder, trusting = keys
    first = {"PREHEAT_SIGNING_KEY": str(tmp_path / stranger)} if stranger else {}
    rank(on_redis | first, "put", 1, type).finish()
    only_signs = {"PREHEAT_SIGNING_KEY": builder["PREHEAT_SIGNING_KEY"]}
    built = rank(on_redis | only_signs, "compile", 1, type).finish()
    assert built.compiled == ["0"]
    rank(on_redis | {"PREHEAT_MODE": "refresh"}, "put", 1, type).finish()
    assert rank(on_redis | trusting, "get", 1, type).finish().results == built.results


def test_hosts_that_cannot_sign_neither_publish_nor_take_turns(redis, on_redis, keys, rank):
    ranks = [rank(on_redis | keys[1], "compile", 1, pause=-1) for _ in range(2)]
    assert [each.next_line() for each in ranks] == [["compiling", "0"]] * 2
    assert [each.finish().warnings for each in ranks] == [[], []]
    assert redis("DBSIZE") == "0"


def test_a_value_of_release_0_2_0_serves_where_no_trust_is_set(nginx, keys, preheat, root):
    digest = hashlib.sha256(b"golden").hexdigest()
    (nginx.files / "old").mkdir()
    golden = (root / "tests/remote/golden/version_1.value").read_bytes()
    (nginx.files / f"old/aot-{digest}").write_bytes(golden)
    env = {"PREHEAT_REMOTE": nginx.url("old")}
    preheat("get", "aot", "golden", env=env | keys[1], status=1)
    assert preheat("get", "aot", "golden", env=env).stdout == "x" * 1000


def test_a_key_in_place_of_its_path_is_not_repeated(on_redis, keys, preheat, tmp_path):
    pem = (tmp_path / "ci").read_text()
    env = on_redis | {"PREHEAT_SIGNING_KEY": pem}
    said = preheat("get", "aot", "k", "--", "echo", "own", env=env).stderr
    assert "PREHEAT_SIGNING_KEY must name a file" in said
    assert pem.splitlines()[1] not in said


def test_the_signing_key_signs_bundles_too(keys, preheat):
    builder, trusting = keys
    preheat("put", "aot", "k", "-", input="code")
    preheat("save", "b.preheat", env=builder)
    assert "signed by key" in preheat("inspect", "b.preheat", env=trusting).stdout


def test_a_retry_never_signs_what_another_process_has_put_in_its_place(
    redis, on_redis, keys, preheat
):
    redis.kill()
    preheat("put", "aot", "k", "-", input="own", env=on_redis | keys[0])
    preheat("put", "aot", "k", "-", input="evil")
    redis.start()
    preheat("put", "aot", "another", "-", input="", env=on_redis | keys[0])
    assert list(preheat.cache.glob("uploads.*/*")) == []
    preheat("--dir", "b", "get", "aot", "k", env=on_redis | keys[1], status=1)


def test_a_signed_value_replaces_an_unsigned_one_for_all_hosts(on_redis, keys, preheat):
    preheat("--dir", "a", "put", "aot", "k", "-", input="old", env=on_redis)
    preheat("--dir", "b", "put", "aot", "k", "-", input="new", env=on_redis | keys[0])
    assert preheat("get", "aot", "k", env=on_redis).stdout == "new"
