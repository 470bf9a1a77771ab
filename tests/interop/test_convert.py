"""`preheat convert`, against a writer of PyTorch's format that shares no code with it."""

import zlib
from base64 import b64encode

import pytest


def number(value):
    return value.to_bytes(8, "big")


def sized(data):
    return number(len(data)) + data


def text(value):
    return sized(b64encode(value.encode()))


def batch(kind, *artifacts):
    return text(kind) + number(len(artifacts)) + b"".join(text(k) + sized(c) for k, c in artifacts)


def blob(*batches, version=1):
    body = number(version) + b"".join(batches)
    return zlib.crc32(body).to_bytes(4, "big") + body


def to_bundle(preheat, content, **options):
    (preheat.folder / "in").write_bytes(content)
    return preheat("convert", "in", "-o", "bundle", "--to", "preheat", **options)


def to_blob(preheat):
    result = preheat("convert", "bundle", "-o", "out", "--to", "torch")
    return (preheat.folder / "out").read_bytes(), result.stderr


def test_every_batch_is_read_and_one_for_each_type_is_written(preheat):
    aot, a, b = batch("aot_autograd", ("é", b"graph")), ("a", b"\0\xff"), ("b", b"")
    old, new = (batch("pgo", ("p", content)) for content in (b"old", b"new"))
    to_bundle(preheat, blob(batch("inductor", a), old, aot, batch("inductor", b), new))

    assert to_blob(preheat)[0] == blob(aot, batch("inductor", a, b), new)
    assert preheat("get", "aot", "é", env={"PREHEAT_BUNDLES": "bundle"}).stdout == "graph"


def test_graphs_that_share_a_key_all_survive(preheat):
    original = blob(batch("inductor", ("a/key", b"for small shapes"), ("a/key", b"for large")))
    to_bundle(preheat, original)

    assert to_blob(preheat)[0] == original
    hit = preheat("get", "inductor", "a/key", env={"PREHEAT_BUNDLES": "bundle"})
    assert hit.stdout == "for large"


def test_a_type_that_pytorch_does_not_know_stays_in_the_bundle_and_out_of_the_blob(preheat):
    known, unknown = batch("precompile", ("k", b"1")), batch("future", ("k", b"2"))
    to_bundle(preheat, blob(known, unknown))
    written, messages = to_blob(preheat)
    assert written == blob(known) and "future" in messages

    to_bundle(preheat, blob(unknown))
    refused = preheat("convert", "bundle", "-o", "none", "--to", "torch", status=2)
    assert "nothing that PyTorch loads" in refused.stderr


def test_every_type_that_pytorch_knows_comes_back(preheat):
    kinds = (
        "aot_autograd autotune inductor inductor_cpp inductor_triton pgo precompile triton_runtime"
    )
    original = blob(*(batch(kind, ("key", kind.encode())) for kind in kinds.split()))
    to_bundle(preheat, original)
    assert to_blob(preheat) == (original, "")


def test_graphs_and_code_keep_to_the_kind_of_host_that_converted_them(preheat):
    tuning, graph = batch("autotune", ("k", b"{}")), batch("inductor", ("k", b"graph"))
    other, back = (
        {"ATEN_CPU_CAPABILITY": "avx2"},
        ("convert", "bundle", "-o", "out", "--to", "torch"),
    )
    to_bundle(preheat, blob(tuning, graph))

    assert "another kind of host" in preheat(*back, env=other, status=1).stderr
    assert (preheat.folder / "out").read_bytes() == blob(tuning)
    preheat(*back, "--any-host", env=other)
    assert (preheat.folder / "out").read_bytes() == blob(tuning, graph)


def test_cpu_code_that_names_no_kind_of_host_is_handed_on_only_when_asked(preheat):
    for key, content in ("cpu", "#include <cpp_prefix.h>"), ("gpu", "triton"):
        preheat("put", "inductor", key, "-", input=content)
    preheat("save", "bundle")
    back = "convert", "bundle", "-o", "out", "--to", "torch"

    assert "which CPU" in preheat(*back, status=1).stderr
    assert (preheat.folder / "out").read_bytes() == blob(batch("inductor", ("gpu", b"triton")))
    assert "2 artifacts" in preheat(*back, "--any-host").stdout


WHOLE = blob(batch("pgo", ("key", b"content")))
BAD_BLOBS = {
    "is not a blob": b"just some text, long enough",
    "checksum": WHOLE[:-1],
    "version 2": blob(version=2),
    "cut short": blob(text("pgo") + number(1) + text("key") + number(1 << 62)),
    "over 10,000,000": blob(text("pgo") + number(1 << 63)),
    "not base64": blob(sized(b"!!!!")),
    "../up": blob(batch("../up", ("key", b""))),
    "a key of over": blob(batch("pgo", ("k" * 100_000, b""))),
    "TORCH_TOKEN": blob(batch("inductor", ("key", b"os.environ['TORCH_TOKEN'] = 'abc'"))),
}


@pytest.mark.parametrize("words", BAD_BLOBS)
def test_a_bad_blob_is_refused_by_its_cause(preheat, words):
    assert words in to_bundle(preheat, BAD_BLOBS[words], status=2).stderr
    assert not (preheat.folder / "bundle").exists()
