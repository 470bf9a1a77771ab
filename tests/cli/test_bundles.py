"""save, load, inspect, merge, keygen and sign."""

import json
import os
import subprocess


def make_bundle(preheat, name, **contents):
    cache = "--dir", f"{name}-cache"
    for key, content in contents.items():
        preheat(*cache, "put", "pgo", key, "-", input=content)
    preheat(*cache, "save", name)
    return preheat.folder / name


def test_a_cache_travels_in_a_bundle(preheat):
    bundle = make_bundle(preheat, "mon modèle", a="first", b="second")
    found = json.loads(preheat("inspect", bundle, "--json").stdout)
    assert found["types"] == {"pgo": {"artifacts": 2, "size": 11}}
    assert (found["signer"], found["size"]) == (None, bundle.stat().st_size)
    assert preheat("get", "pgo", "a", env={"PREHEAT_BUNDLES": bundle}).stdout == "first"
    preheat("get", "pgo", "a", status=1)
    preheat("load", "/dev/stdin", input=bundle.read_bytes(), text=False)
    assert preheat("get", "pgo", "b").stdout == "second"


def test_a_bad_bundle_is_named_with_its_fault(preheat):
    bundle = make_bundle(preheat, "model", a="content")
    intact = bundle.read_bytes()
    changed = intact[:80] + b"!" + intact[81:]
    for content, words in (intact[:-1], "cut short"), (changed, "damaged"), (b"{}", "not a"):
        bundle.write_bytes(content)
        for command in ["load"], ["inspect"], ["merge", "-o", "out"]:
            assert f"preheat: model is {words}" in preheat(*command, "model", status=2).stderr
    assert sorted(os.listdir(preheat.folder)) == ["model", "model-cache"]


def test_a_save_never_drops_entries_silently(preheat):
    bundle = make_bundle(preheat, "model", a="content")
    assert "no cache" in preheat("--dir", "mistyped", "save", bundle, status=2).stderr
    preheat("load", bundle)
    good = bundle.read_bytes()
    entry = next(preheat.cache.rglob("*.ph-entry"))
    preheat("put", "aot", "other", "-", input="")
    assert "incomplete" in preheat("save", bundle, "aot", "pgoo", status=2).stderr
    for damaged in entry.read_bytes()[:-1] + b"!", b"torn":
        entry.write_bytes(damaged)
        assert "incomplete" in preheat("save", bundle, status=2).stderr
        preheat("save", "fresh", status=1)
    preheat("clear")
    assert "empty" in preheat("save", bundle, status=2).stderr
    assert bundle.read_bytes() == good
    preheat("save", bundle, "--force")
    preheat("save", bundle)
    assert json.loads(preheat("inspect", bundle, "--json").stdout)["types"] == {}


def test_merge_drops_a_signature_only_when_forced(preheat):
    signed, plain = make_bundle(preheat, "signed", a="1"), make_bundle(preheat, "plain", b="2")
    preheat("keygen", "ci")
    preheat("sign", signed, "--key", "ci")
    assert "is signed" in preheat("merge", "-o", "out", plain, signed, status=2).stderr
    assert not (preheat.folder / "out").exists()
    for option, is_signed in (["--key", "ci"], True), (["--force"], False):
        preheat("merge", "-o", "out", plain, signed, *option)
        assert bool(json.loads(preheat("inspect", "out", "--json").stdout)["signer"]) == is_signed


def test_a_dash_as_an_output_is_never_a_file(preheat):
    bundle = make_bundle(preheat, "model", a="1")
    for words in (
        ["save", "-"],
        ["keygen", "-"],
        ["merge", "-o", "-", bundle],
        ["pack", "model-cache", "-o", "-"],
        ["unpack", bundle, "-o", "-"],
        ["convert", bundle, "-o", "-", "--to", "torch"],
    ):
        assert "cannot go to stdout" in preheat(*words, status=2).stderr
    assert sorted(os.listdir(preheat.folder)) == ["model", "model-cache"]


def test_a_load_that_does_not_fit_says_so(preheat):
    bundle = make_bundle(preheat, "model", a="1", b="2")
    assert "not kept" in preheat("load", bundle, env={"PREHEAT_MAX_SIZE": "5kB"}, status=1).stderr


def test_merge_reports_conflicts_and_the_last_wins(preheat):
    first = make_bundle(preheat, "first", key="one", own="1")
    last = make_bundle(preheat, "last", key="two")
    result = preheat("merge", "-o", first, first, last, "--json")
    assert [conflict["key"] for conflict in json.loads(result.stdout)["conflicts"]] == ["key"]
    preheat("load", first)
    assert [preheat("get", "pgo", key).stdout for key in ("key", "own")] == ["two", "1"]


def test_keys_go_both_ways_with_openssl(preheat):
    def openssl(*words):
        return subprocess.check_output(["openssl", *words], cwd=preheat.folder)

    preheat("keygen", "ours")
    assert openssl("pkey", "-in", "ours", "-pubout") == (preheat.folder / "ours.pub").read_bytes()
    openssl("genpkey", "-algorithm", "ed25519", "-out", "theirs")
    public = openssl("pkey", "-in", "theirs", "-pubout")
    (preheat.folder / "theirs.pub").write_bytes(b"\xef\xbb\xbf" + public.replace(b"\n", b"\r\n"))

    bundle = make_bundle(preheat, "model", a="1")
    preheat("sign", bundle, "--key", "theirs")
    preheat("load", bundle, env={"PREHEAT_TRUST": "ours.pub:theirs.pub"})
    for command in ["load"], ["inspect"], ["merge", "-o", "out"]:
        result = preheat(*command, bundle, env={"PREHEAT_TRUST": "ours.pub"}, status=2)
        assert "not in PREHEAT_TRUST" in result.stderr
    piped = dict(env={"PREHEAT_TRUST": "/dev/stdin"}, input=public.decode())
    assert "Saved" in preheat("merge", "-o", "out", bundle, bundle, "--force", **piped).stdout
