"""`preheat pack` and `preheat unpack`."""

import json
import os
import shutil
import subprocess

import pytest

OTHER_CPU = {"ATEN_CPU_CAPABILITY": "avx2"}


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def carry(preheat, files, *options, **unpack_options):
    """Packs the files, and gives those that an unpack writes."""
    fill(preheat.folder / "in", files)
    preheat("pack", "in", "-o", "b", *options)
    preheat("unpack", "b", "-o", "out", **unpack_options)
    return files_in(preheat.folder / "out")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "f.so"
    subprocess.run(["c++", "-shared", "-xc", "-", "-o", path], input=b"int f;", check=True)
    return path.read_bytes()


def test_files_come_back_without_locks_and_temporary_files(preheat):
    kept = {"a/b/c": b"1", "empty": b"", "K/tmp.cubin": b"2", "K/lock.ptx": b"3", "-\n é": b"4"}
    scratch = ["locks/a", "a/__pycache__/a.pyc", "K/lock", "a.lock", ".1.2.tmp", "K/tmp.pid_1_a/k"]
    assert carry(preheat, kept | dict.fromkeys(scratch, b"")) == kept


def test_the_executable_bit_is_kept(preheat, tmp_path):
    fill(tmp_path / "in", {"program": b"same", "data": b"same"})
    (tmp_path / "in/program").chmod(0o4700)
    carry(preheat, {}, umask=0o022)
    modes = {p.name: p.stat().st_mode & 0o7777 for p in (tmp_path / "out").iterdir()}
    assert modes == {"program": 0o755, "data": 0o644}


def test_tritons_paths_are_rewritten_and_leave_no_trace_in_the_bundle(preheat, tmp_path):
    for place in ("here", "there"):
        group = json.dumps({"child_paths": {"k.ptx": f"/{place}/K/k.ptx"}, "more": 1}).encode()
        fill(tmp_path / place, {"K/__grp__k.json": group, "K/k.ptx": b"ptx"})
        preheat("pack", place, "-o", f"{place}.preheat")
    preheat("unpack", "here.preheat", "-o", "./out/")

    rewritten = json.loads((tmp_path / "out/K/__grp__k.json").read_text())
    assert rewritten == {"child_paths": {"k.ptx": f"{tmp_path}/out/K/k.ptx"}, "more": 1}
    assert (tmp_path / "here.preheat").read_bytes() == (tmp_path / "there.preheat").read_bytes()


def test_a_group_that_triton_could_not_read_is_left_out(preheat):
    deep = b'{"child_paths": {}, "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}"
    contents = [b"", b"{", b"[]", b'{"child_paths": 1}', b'{"child_paths": {"a": 1}}', deep]
    contents += [b'{"child_paths": {"a": "/past/the/limit"}}'.ljust((256 << 10) + 1)]
    groups = {f"K{i}/__grp__k.json": content for i, content in enumerate(contents)}
    assert carry(preheat, groups | {"notes": b"1"}) == {"notes": b"1"}


@pytest.mark.parametrize("name", ["fxgraph/ab/g", "x.so", "x.o", "model.pt2", "elf"])
def test_what_is_not_known_to_be_portable_stays_with_its_class_unless_packed_for_any_host(
    preheat, library, name
):
    files = {name: library if name == "elf" else b"code", "index": b"names the code"}

    assert carry(preheat, files, env=OTHER_CPU, status=1) == {}
    assert carry(preheat, files) == files
    assert carry(preheat, files | {"index": b"2"}, "--any-host", env=OTHER_CPU)["index"] == b"2"


def test_beside_portable_kernels_other_files_still_stay_with_their_class(preheat):
    kernel = {"K/__grp__k.json": b'{"child_paths":{}}', "K/k.cubin": b"cubin"}
    assert carry(preheat, kernel | {"mine/x.o": b"code"}, env=OTHER_CPU, status=1) == kernel


def test_a_ninja_folder_keeps_its_times_and_is_left_out_once_an_input_differs(preheat, tmp_path):
    rules = (
        "rule cc\n command = c++ -MD -MF $out.d -c $in -o $out\n depfile = $out.d\n deps = gcc\n"
    )
    source = {"a.cpp": b'#include "a.h"', "a.h": b"int a = 1;"}
    fill(
        tmp_path,
        source | {"cache/op/build.ninja": f"{rules}build a.o: cc {tmp_path}/a.cpp\n".encode()},
    )

    def builds():
        return b"no work" not in subprocess.check_output(["ninja", "-C", tmp_path / "cache/op"])

    def unpack(folder):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        return preheat("unpack", "b", "-o", folder).stderr

    assert builds()
    preheat("pack", "cache", "-o", "b")
    assert "only at their old path" in unpack("elsewhere")
    assert unpack("cache") == "" and not builds()

    fill(tmp_path, {"a.h": b"int a = 2;"})
    os.utime(tmp_path / "a.h", (1, 1))
    assert "a.h has changed" in unpack("cache") and not (tmp_path / "cache/op").exists()


def test_an_empty_folder_replaces_a_bundle_only_by_force(preheat, tmp_path):
    carry(preheat, {"a": b"1"})
    (tmp_path / "in/a").unlink()
    preheat("pack", "in", "-o", "b", status=2)
    assert "1 file" in preheat("unpack", "b", "-o", "out").stdout
    assert "0 files" in preheat("pack", "in", "-o", "b", "--force").stdout


def test_a_file_past_the_limit_is_refused_before_any_is_read(preheat, tmp_path):
    fill(tmp_path / "in", {"huge": b""})
    os.truncate(tmp_path / "in/huge", (64 << 30) + 1)
    assert "the limit is 64" in preheat("pack", "in", "-o", "b", status=2, timeout=20).stderr


@pytest.mark.parametrize("end", [0, 3, 20, 64, -1])
def test_a_shared_object_that_is_cut_short_is_left_out(preheat, library, end):
    whole = {"whole.so": library, "whole.so.done": b""}
    assert carry(preheat, whole | {"cut.so": library[:end]}) == whole


def test_links_and_pipes_are_left_out_with_a_warning(preheat, tmp_path):
    fill(tmp_path, {"in/a": b"1", "private/key": b"2"})
    (tmp_path / "in/file").symlink_to("../private/key")
    (tmp_path / "in/folder").symlink_to("../private")
    os.mkfifo(tmp_path / "in/pipe")

    assert "3 of the items" in preheat("pack", "in", "-o", "b").stderr
    assert carry(preheat, {}) == {"a": b"1"}


def test_links_in_the_target_lead_no_write_out_of_it(preheat, tmp_path):
    outside = {"soft": b"safe", "hard": b"safe"}
    fill(tmp_path / "outside", outside)
    fill(tmp_path / "out", {"unrelated": b"stays"})
    (tmp_path / "out/soft").symlink_to("../outside/soft")
    os.link(tmp_path / "outside/hard", tmp_path / "out/hard")
    files = {"soft": b"1", "hard": b"2"}
    assert carry(preheat, files) == files | {"unrelated": b"stays"}

    (tmp_path / "out/folder").symlink_to("../outside")
    carry(preheat, {"folder/deeper/a": b"3"}, status=2)

    assert sorted(os.listdir(tmp_path / "outside")) == ["hard", "soft"]
    assert files_in(tmp_path / "outside") == outside


def test_a_bundle_in_the_folder_is_not_packed_into_itself(preheat, tmp_path):
    fill(tmp_path / "in", {"a": b"1"})
    for _ in range(2):
        assert "Packed 1 file," in preheat("pack", "in/", "-o", "in/b").stdout


@pytest.mark.parametrize("name", ["HF_TOKEN", "A_SECRET_KEY", "db_password", "SOME_API_KEY"])
def test_a_secret_is_named_and_no_bundle_is_written(preheat, tmp_path, name):
    fill(tmp_path / "in", {"entry": b"\0 made-up-value \0"})
    result = preheat("pack", "in", "-o", "b", env={name: "made-up-value"}, status=2)
    assert name in result.stderr and "made-up-value" not in result.stderr
    assert not (tmp_path / "b").exists()


def test_settings_that_only_sound_like_secrets_pass(preheat, tmp_path):
    env = {
        "TOKENIZERS_PARALLELISM": "false",
        "TOKENIZER": "gpt2-large",
        "TORCH_MAX_TOKENS": "131072",
        "TORCH_USE_TOKEN": "1",
        "TORCH_TOKEN_FILE": "/run/token",
        "TORCH_TOKEN": "",
    }
    copies = "\n".join(f"os.environ['{name}'] = '{value}'" for name, value in env.items())
    fill(tmp_path / "in", {"entry": copies.encode()})
    preheat("pack", "in", "-o", "b", env=env)


def test_what_is_not_a_folder_or_not_a_packed_one_is_refused(preheat):
    assert "no folder absent" in preheat("pack", "absent", "-o", "b", status=2).stderr
    preheat("put", "pgo", "key", "-", input="profile")
    preheat("save", "saved")
    assert "not a folder" in preheat("pack", "saved", "-o", "b", status=2).stderr
    assert "preheat load" in preheat("unpack", "saved", "-o", "out", status=2).stderr


def test_an_untrusted_or_damaged_bundle_writes_nothing(preheat, tmp_path):
    fill(tmp_path / "in", {"a": b"first", "b": b"second"})
    preheat("keygen", "ci")
    preheat("pack", "in", "-o", "b", "--level", 0)
    preheat("unpack", "b", "-o", "out", env={"PREHEAT_TRUST": "ci.pub"}, status=2)
    (tmp_path / "b").write_bytes((tmp_path / "b").read_bytes().replace(b"second", b"secund"))
    preheat("unpack", "b", "-o", "out", status=2)
    assert not (tmp_path / "out").exists()
