"""Keys as pods get them, from stand-ins for the services, and certificates for Redis."""

import json
import time
from datetime import datetime, timedelta, timezone
from urllib.parse import parse_qs

import pytest
from servers import ESCAPED_SECRET, SECRET
from stand_ins import Files, is_signed


def granted(token, seconds=3600):
    expiry = datetime.now(timezone.utc) + timedelta(seconds=seconds)
    keys = {"AccessKeyId": "pod", "SecretAccessKey": SECRET, "SessionToken": token}
    return keys | {"Expiration": expiry.strftime("%Y-%m-%dT%H:%M:%SZ")}


class Pod:
    """Each source grants the text of the file `token` as the session's token."""

    def __init__(self, stand_in, folder):
        self.stand_in, self.token, self.seconds = stand_in, folder / "token", 3600
        self.token.write_text("first\n")
        self.expired = set()
        self.s3 = stand_in(self.store)
        self.files = Files()
        self.env = {"AWS_ENDPOINT_URL_S3": self.s3.url, "PREHEAT_REMOTE": "s3://cache?timeout=20s"}

    def store(self, request):
        if request.headers["x-amz-security-token"] in self.expired:
            return 400, b"<Code>ExpiredToken</Code>"
        return self.files(request) if is_signed(request) else (403, b"")

    def tokens_seen(self):
        return list(dict.fromkeys(each.headers["x-amz-security-token"] for each in self.s3.heard))

    def web_identity(self):
        def sts(request):
            form = {name: value for name, [value] in parse_qs(request.body.decode()).items()}
            keys = granted(form.pop("WebIdentityToken"), self.seconds)
            assert "Authorization" not in request.headers and form == {
                "Action": "AssumeRoleWithWebIdentity",
                "Version": "2011-06-15",
                "RoleArn": "arn:aws:iam::1:role/a+b",
                "RoleSessionName": "preheat",
            }
            return 200, "".join(f"<{name}>{text}</{name}>" for name, text in keys.items()).encode()

        self.service = self.stand_in(sts)
        return self.env | {
            "AWS_WEB_IDENTITY_TOKEN_FILE": str(self.token),
            "AWS_ROLE_ARN": "arn:aws:iam::1:role/a+b",
            "AWS_ENDPOINT_URL_STS": self.service.url,
        }

    def container(self):
        def agent(request):
            keys = granted(request.headers["Authorization"], self.seconds)
            keys["Token"] = keys.pop("SessionToken")
            return 200, json.dumps(keys).encode()

        self.service = self.stand_in(agent)
        return self.env | {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{self.service.url}/v1/credentials",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(self.token),
        }

    def command(self):
        answer = json.dumps(granted("%s", self.seconds) | {"Version": 1})
        return self.env | {"PREHEAT_CREDENTIAL_COMMAND": f"printf '{answer}' $(cat {self.token})"}

    def profile(self):
        config = self.token.with_name("config")
        command = self.command()["PREHEAT_CREDENTIAL_COMMAND"]
        config.write_text(f"[profile ci]\ncredential_process = {command}\n")
        return self.env | {"AWS_CONFIG_FILE": str(config), "AWS_PROFILE": "ci"}


@pytest.fixture
def pod(stand_in, tmp_path):
    return Pod(stand_in, tmp_path)


@pytest.mark.parametrize("source", [Pod.web_identity, Pod.container, Pod.command, Pod.profile])
def test_keys_are_fetched_once_and_again_if_the_server_finds_them_expired(source, pod, rank):
    job = rank(source(pod), "compile", 3, pause=-1)
    job.next_line()
    pod.token.write_text("second\n")
    job.process.stdin.write("\n")
    job.process.stdin.flush()
    assert [job.next_line()[0], job.next_line()[0]] == ["got", "compiling"]
    assert pod.tokens_seen() == ["first"]
    pod.expired.add("first")
    assert job.finish().warnings == []
    assert pod.tokens_seen() == ["first", "second"] and len(pod.files.files) == 3


def test_keys_are_renewed_before_they_expire(pod, rank):
    pod.seconds = 3
    job = rank(pod.web_identity(), "compile", 1, pause=-1)
    job.next_line()
    pod.token.write_text("second\n")
    time.sleep(1.6)
    assert job.finish().warnings == []
    assert pod.s3.heard[-1].headers["x-amz-security-token"] == "second"


def test_the_containers_token_goes_through_no_proxy(pod, stand_in, rank):
    proxy = stand_in(lambda _: (404, b""))
    rank(pod.container() | {"http_proxy": proxy.url}, "get", 1).finish()
    assert [each.path for each in pod.service.heard] == ["/v1/credentials"]
    assert proxy.heard and all("/cache/" in each.path for each in proxy.heard)


def test_a_refusal_is_one_warning_with_no_secret(pod, stand_in, rank):
    sts = stand_in(lambda _: (400, f"<Code>InvalidIdentityToken</Code>{SECRET}".encode()))
    for env, words in [
        (pod.web_identity() | {"AWS_ENDPOINT_URL_STS": sts.url}, "HTTP 400 InvalidIdentityToken"),
        (pod.web_identity() | {"AWS_WEB_IDENTITY_TOKEN_FILE": SECRET}, "names no file"),
        (pod.web_identity() | {"AWS_ROLE_ARN": ""}, "needs AWS_ROLE_ARN"),
        (pod.env | {"PREHEAT_CREDENTIAL_COMMAND": f"echo {SECRET} >&2; exit 3"}, "status 3"),
        (pod.env | {"PREHEAT_CREDENTIAL_COMMAND": f"echo {SECRET}"}, "no JSON"),
        (pod.env | {"PREHEAT_CREDENTIAL_COMMAND": f"yes {SECRET}"}, "prints too much"),
        (pod.env, "AWS_WEB_IDENTITY_TOKEN_FILE"),
    ]:
        job = rank(env, "compile", 5).finish()
        [warning] = job.warnings
        assert len(job.results) == 5 and words in warning and "s3cr3t" not in warning
    assert pod.s3.heard == []


def test_rediss_sends_nothing_to_a_server_that_it_cannot_trust(valkey, rank):
    valkey("CONFIG", "RESETSTAT")
    login, ours = f"rediss://:{ESCAPED_SECRET}@", f"ca_file={valkey.certificate}"
    for rest, words in [
        (f"127.0.0.1:{valkey.tls_port}?{valkey.identity}", "self-signed"),
        (f"localhost:{valkey.tls_port}?{ours}&{valkey.identity}", "hostname mismatch"),
    ]:
        [warning] = (
            rank({"PREHEAT_REMOTE": f"{login}{rest}&timeout=20s"}, "get", 1).finish().warnings
        )
        assert words in warning and "s3cr3t" not in warning
    assert "cmdstat_auth:calls=1," in valkey("INFO", "commandstats"), "only this very question"
