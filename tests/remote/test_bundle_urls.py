"""A bundle at a URL, wherever a command takes a bundle."""

import json
import os
import random
import uuid

import pytest
from servers import s3_settings
from stand_ins import Files, Gcs


@pytest.fixture(params=["minio", "seaweed", "nginx", "gcs"])
def url(request, preheat):
    """That of a bundle that does not exist yet. The command gets the server's settings."""
    path = f"{uuid.uuid4().hex}/model a.preheat"
    if request.param == "nginx":
        return request.getfixturevalue("nginx").url(path)
    if request.param == "gcs":
        preheat.env |= s3_settings(request.getfixturevalue("stand_in")(Gcs()).server_port)
        return f"s3://cache/{path}?dialect=gcs&timeout=20s"
    preheat.env |= request.getfixturevalue(request.param).env
    return f"s3://cache/{path}?timeout=20s"


def update(url, name):
    write = f'echo {name} > "$TRITON_CACHE_DIR/{name}.txt"'
    return "--dir", name, "run", "--bundle", url, "--require-update", "--", "sh", "-c", write


def served(preheat, url, host="reader"):
    show = 'cat "$TRITON_CACHE_DIR"/*.txt 2>/dev/null; true'
    return preheat("--dir", host, "run", "--bundle", url, "--", "sh", "-c", show)


def save(preheat, url, content, *options):
    preheat("--dir", "builder", "put", "aot", "k", "-", input=content, text=False)
    return preheat("--dir", "builder", "save", url, *options)


def test_updates_from_many_hosts_all_survive(url, preheat):
    hosts = [preheat.start(*update(url, name)) for name in "abc"]
    for host in hosts:
        said = host.communicate()[1]
        assert host.returncode == 0 and "added 1 file" in said and "s3cr3t" not in said, said
    assert served(preheat, url).stdout.split() == list("abc")


@pytest.mark.parametrize("url", ["minio"], indirect=True)
def test_every_command_takes_one(url, keys, preheat, tmp_path):
    save(preheat, url, b"code")
    assert "1 artifact" in preheat("load", url).stdout
    assert preheat("get", "aot", "k").stdout == "code"
    mounted = {"PREHEAT_BUNDLES": f"{url}:"}
    assert preheat("--dir", "b", "get", "aot", "k", env=mounted).stdout == "code"

    refusal = preheat("inspect", url, env=keys[1], status=2).stderr
    assert "model a.preheat is not signed" in refusal
    preheat("sign", url, "--key", "ci")
    assert json.loads(preheat("inspect", url, "--json", env=keys[1]).stdout)["signer"]
    assert "left as it is" in preheat("--dir", "b", "save", url, "pgo", status=2).stderr

    (tmp_path / "folder").mkdir()
    assert "left as it is" in preheat("pack", "folder", "-o", url, status=2).stderr
    (tmp_path / "folder/kernel").write_text("code")
    preheat("pack", "folder", "-o", url)
    preheat("unpack", url, "-o", "unpacked")
    assert (tmp_path / "unpacked/kernel").read_text() == "code"
    preheat("prune", url, "--keep", 1)
    assert "only a bundle" in preheat("unpack", url, "-o", url, status=2).stderr
    assert not (tmp_path / "s3:").exists()


@pytest.mark.parametrize("url", ["minio"], indirect=True)
def test_merges_into_one_bundle_all_survive(url, preheat):
    save(preheat, url, b"code")
    for name in "abc":
        preheat("--dir", name, "put", "aot", name, "-", input=name)
        preheat("--dir", name, "save", f"{name}.preheat")
    hosts = [preheat.start("--dir", n, "merge", "-o", url, url, f"{n}.preheat") for n in "abc"]
    assert [(host.communicate()[1], host.returncode) for host in hosts] == [("", 0)] * 3
    artifacts = json.loads(preheat("inspect", url, "--json").stdout)["artifacts"]
    assert [each["key"] for each in artifacts] == list("abck")


@pytest.mark.parametrize("folder", ["once", "whole"])
def test_it_is_downloaded_once_for_each_change(folder, nginx, preheat):
    url = nginx.url(f"{folder}/b")
    for round, size in enumerate([10_000_000, 9_000_000]):
        content = random.Random(round).randbytes(size)
        save(preheat, url, content)
        # The ETag of a file of this very second is not relied on.
        os.utime(nginx.files / folder / "b", (1000 + round, 1000 + round))
        preheat("load", url)
        before = len(nginx.answers(folder))
        preheat("load", url)
        assert nginx.answers(folder)[before:] == [(206, 76) if folder == "once" else (304, 0)]
        assert preheat("get", "aot", "k", text=False).stdout == content


def test_ranks_that_start_together_share_one_download(nginx, preheat):
    save(preheat, nginx.url("ranks/b"), random.Random(1).randbytes(3_000_000))
    ranks = [preheat.start("inspect", nginx.url("ranks/b")) for _ in range(6)]
    assert [(each.communicate()[1], each.returncode) for each in ranks] == [("", 0)] * 6
    assert sum(size for _, size in nginx.answers("ranks")) < 3_100_000


@pytest.fixture
def flaky(stand_in):
    """A server of `files`, whose `trouble(request)` may answer first."""
    server = stand_in(lambda request: server.trouble(request) or server.files(request))
    server.files, server.trouble = Files(), lambda _: None
    return server


def pack_to(preheat, url, text):
    preheat(*update(f"{text}.preheat", text))
    preheat("--dir", "builder", "merge", "-o", url, f"{text}.preheat")


def test_the_last_copy_serves_while_the_server_is_down(flaky, preheat):
    url = f"{flaky.url}/b?X-Amz-Signature=hunter%2F2"
    pack_to(preheat, url, "a")
    assert served(preheat, url).stdout == "a\n"
    assert flaky.heard[-1].path == "/b?X-Amz-Signature=hunter%2F2"
    flaky.trouble = lambda _: (502, b"")
    result = served(preheat, url)
    assert result.stdout == "a\n" and "last copy" in result.stderr and "hunter" not in result.stderr
    assert "running cold: cannot fetch" in served(preheat, url, "fresh").stderr
    assert "not updated" in preheat(*update(url, "reader"), status=2).stderr
    assert "cannot write" in preheat("merge", "-o", url, "a.preheat", status=2).stderr

    flaky.trouble = lambda _: (404, b"")
    assert "there is no bundle" in served(preheat, url).stderr
    flaky.trouble = lambda _: (502, b"")
    assert served(preheat, url).stdout == ""


def test_a_damaged_download_is_not_kept(flaky, preheat):
    url = f"{flaky.url}/b"
    save(preheat, url, random.Random(1).randbytes(10_000))
    good = flaky.files.files["/b"]
    flaky.files.files["/b"] = good[:500] + b"damage" + good[506:]
    assert "/b is damaged" in preheat("load", url, status=2).stderr
    flaky.files.files["/b"] = good
    preheat("load", url)


def test_an_update_that_was_overwritten_is_made_again(flaky, preheat):
    url = f"{flaky.url}/b"
    pack_to(preheat, url, "a")
    lost = [(200, b"")]
    flaky.trouble = lambda r: lost.pop() if lost and (r.command, r.path) == ("PUT", "/b") else None
    preheat(*update("b.preheat", "b"))
    preheat("merge", "-o", url, url, "b.preheat")
    assert not lost and served(preheat, url).stdout.split() == ["a", "b"]


def test_a_save_that_an_update_overwrites_is_made_again(flaky, preheat):
    url = f"{flaky.url}/b"
    pack_to(preheat, url, "a")
    lost = [(200, b"")]
    flaky.trouble = lambda r: lost.pop() if lost and (r.command, r.path) == ("PUT", "/b") else None
    pack_to(preheat, url, "b")
    assert not lost and served(preheat, url).stdout == "b\n"


def test_bundles_that_differ_in_their_query_are_not_mixed_up(flaky, preheat):
    first, second = f"{flaky.url}/b?z=1&id=1", f"{flaky.url}/b?z=1&id=2"
    pack_to(preheat, first, "a")
    pack_to(preheat, second, "b")
    preheat("merge", "-o", first, first, second)
    assert "/b?z=1&id=1" in flaky.files.files
    assert served(preheat, first).stdout.split() == ["a", "b"]
    flaky.trouble = lambda _: (502, b"")
    assert served(preheat, second).stdout == ""


def test_a_signer_does_not_adopt_a_strangers_bundle(flaky, keys, preheat):
    url = f"{flaky.url}/b"
    pack_to(preheat, url, "evil")
    signs = {"PREHEAT_SIGNING_KEY": keys[0]["PREHEAT_SIGNING_KEY"]}
    assert "not signed" in preheat(*update(url, "own"), env=signs, status=2).stderr
    assert "not signed" in preheat("merge", "-o", url, url, env=signs, status=2).stderr


def test_a_secret_in_a_misplaced_url_is_not_shown(preheat):
    url = "http://127.0.0.1:1/b?token=a:s3cr3t"
    assert "s3cr3t" not in preheat("put", "aot", "k", url, status=2).stderr
    result = preheat("get", "aot", "k", env={"PREHEAT_BUNDLES": url}, status=2)
    assert "%3A" in result.stderr and "s3cr3t" not in result.stderr


def test_copies_stay_within_their_bound(flaky, preheat):
    for name in "abc":
        save(preheat, f"{flaky.url}/{name}", random.Random(1).randbytes(100_000))
        preheat("inspect", f"{flaky.url}/{name}", env={"PREHEAT_MAX_SIZE_BUNDLE": "250kB"})
    flaky.trouble = lambda _: (502, b"")
    for name, status in {"a": 2, "b": 0, "c": 0}.items():
        preheat("inspect", f"{flaky.url}/{name}", status=status)


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ("gs://bucket/b", "must start with s3://"),
        ("http://127.0.0.1", "names no file"),
        ("http://me:hunter/2@127.0.0.1/b", "stray @"),
    ],
)
def test_a_bad_url_is_refused_and_the_command_still_runs(bad, words, preheat, tmp_path):
    assert words in preheat("save", bad, "--force", status=2).stderr
    said = preheat("run", "--bundle", bad, "--update", "--", "true").stderr
    assert words in said and "hunter" not in said
    assert not list(tmp_path.glob("*:"))
