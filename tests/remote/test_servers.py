"""What works on each real server."""

import json
import os
import subprocess
import urllib.parse
import xml.etree.ElementTree as ElementTree

import pytest
from servers import SECRET


def test_the_store_contract(remote, build):
    command = [build / "tests/remote/remote_test", "--gtest_filter=OnServer*", "--gtest_brief=1"]
    env = {**os.environ, **remote, "PREHEAT_TEST_SERVER": "yes"}
    result = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout + result.stderr
    assert " 0 tests" not in result.stdout


def test_a_hit_from_another_host_is_kept_on_disk(remote, preheat):
    assert preheat("--dir", "a", "put", "inductor", "k", "-", input="code", env=remote).stderr == ""
    assert preheat("--dir", "b", "get", "inductor", "k", env=remote).stdout == "code"
    assert preheat("--dir", "b", "get", "inductor", "k").stdout == "code"
    preheat("--dir", "b", "get", "inductor", "other", env=remote, status=1)

    tiers = json.loads(preheat("--dir", "b", "stats", "--json").stdout)["inductor"]["tiers"]
    counts = {name: (tier["hits"], tier["misses"], tier["errors"]) for name, tier in tiers.items()}
    assert counts == {"local": (1, 2, 0), "remote": (1, 1, 0)}


def test_queued_uploads_go_before_the_exit_and_prefetch_gets_them(remote, rank, preheat):
    assert rank(remote, "put", 150).finish().warnings == []
    assert preheat("prefetch", "inductor", *range(150), env=remote).stderr == ""
    assert preheat("get", "inductor", 149).stdout.startswith("[149,")
    assert preheat("prefetch", "inductor", 149, "absent", env=remote, status=1).stdout == "absent\n"


def test_a_read_only_host_publishes_nothing(redis, rank):
    env = {"PREHEAT_REMOTE": redis.url}
    rank(env, "compile", 1).finish()
    redis("CONFIG", "RESETSTAT")
    reader = rank({**env, "PREHEAT_REMOTE_MODE": "read-only"}, "compile", 2, "inductor").finish()
    assert reader.compiled == ["1"]
    assert "cmdstat_set" not in redis("INFO", "commandstats")


def test_redis_takes_a_user_a_database_a_prefix_and_an_expiry(redis, rank):
    rights = ["+get", "+set", "+exists", "+del", "+pexpire", "+eval", "+select"]
    redis("ACL", "SETUSER", "builder", "on", ">p@ss", "~team:*", *rights)
    env = {
        "PREHEAT_REMOTE": f"redis://builder:p%40ss@127.0.0.1:{redis.port}/3?prefix=team&expiry=1h"
    }
    assert rank(env, "compile", 1).finish().warnings == []
    [name] = redis("-n", 3, "KEYS", "*").split()
    assert name.startswith("team:inductor-")
    assert 3000 < int(redis("-n", 3, "TTL", name)) <= 3600


def test_uploads_are_compressed(redis, preheat):
    preheat("put", "aot", "k", "-", input="mov eax, 1\n" * 10000, env={"PREHEAT_REMOTE": redis.url})
    assert 0 < int(redis("STRLEN", redis("KEYS", "*"))) < 1000


def test_s3_takes_temporary_credentials(minio, preheat):
    form = urllib.parse.urlencode({"Action": "AssumeRole", "Version": "2011-06-15"})
    sign = ["--aws-sigv4", "aws:amz:eu-north-1:sts", "--user", f"tester:{SECRET}"]
    command = ["curl", "-q", "-sSf", *sign, "--data", form, minio.env["AWS_ENDPOINT_URL"] + "/"]
    granted = ElementTree.fromstring(subprocess.check_output(command))
    env = {
        **minio.env,
        "PREHEAT_REMOTE": "s3://cache?timeout=20s",
        "AWS_ACCESS_KEY_ID": granted.findtext(".//{*}AccessKeyId"),
        "AWS_SECRET_ACCESS_KEY": granted.findtext(".//{*}SecretAccessKey"),
    }
    assert "HTTP 403" in preheat("get", "aot", "k", env=env, status=1).stderr
    env["AWS_SESSION_TOKEN"] = granted.findtext(".//{*}SessionToken")
    preheat("--dir", "a", "put", "aot", "k", "-", input="code", env=env)
    assert preheat("--dir", "b", "get", "aot", "k", env=env).stdout == "code"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"AWS_SECRET_ACCESS_KEY": None}, "needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        ({"AWS_REGION": "eu:1"}, "is not a region"),
        ({"AWS_SESSION_TOKEN": f"{SECRET}\nHost: x"}, "AWS_SESSION_TOKEN must be one line"),
        ({"PREHEAT_REMOTE": "s3://cache?region=x"}, "unknown option; it takes timeout, max_size"),
        ({"PREHEAT_REMOTE": "s3://cache?dialect=azure"}, "not aws or gcs"),
    ],
)
def test_a_bad_setting_is_named(minio, preheat, changes, words):
    env = {**minio.env, "PREHEAT_REMOTE": "s3://cache", **changes}
    message = preheat("get", "aot", "k", env=env, status=2).stderr
    assert words in message and SECRET not in message
