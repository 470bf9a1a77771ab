"""put, get, ls, rm and explain, and what all commands share."""

import json
import os
import shutil
import signal
import time

import pytest


def keys(preheat):
    return [entry["key"] for entry in json.loads(preheat("ls", "--json").stdout)]


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_get_ends_with_its_command_though_a_daemon_keeps_stdout_open(preheat, tmp_path):
    os.mkfifo(tmp_path / "stop")
    command = "sh", "-c", "read line < stop 2> /dev/null & echo code"
    try:
        assert (
            preheat("get", "pgo", "k", "--", *command, stderr=None, timeout=30).stdout == "code\n"
        )
    finally:
        (tmp_path / "stop").write_text("\n")


def test_help_version_and_bad_usage(preheat):
    assert preheat("--version").stdout.startswith("preheat 0.")
    assert "Examples:" in preheat("--help").stdout
    assert "preheat put " in preheat("put", "--help").stdout
    for words in (
        [],
        ["frobnicate"],
        ["put", "pgo"],
        ["get", "pgo", "k", "--"],
        ["ls", "Bad/Type"],
        ["--dir", "", "clear"],
    ):
        result = preheat(*words, status=2)
        assert (result.stdout, result.stderr[:9]) == ("", "preheat: ")


def test_a_malformed_setting_is_named(preheat):
    result = preheat("ls", env={"PREHEAT_MAX_SIZE": "5 gigs"}, status=2)
    assert 'PREHEAT_MAX_SIZE="5 gigs" is not a size' in result.stderr


@pytest.mark.parametrize("name", ["PREHEAT_MAX_SIZE", "PREHEAT_TRUST", "PREHEAT_REMOTE"])
def test_a_slip_in_a_setting_stops_no_compile(preheat, name):
    result = preheat("get", "aot", "key", "--", "echo", "made", env={name: "slip"})
    assert result.stdout == "made\n"
    assert [name in line for line in result.stderr.splitlines()] == [True]
    preheat("put", "aot", "key", "-", input="", env={name: "slip"}, status=2)


def test_a_result_that_cannot_be_stored_is_still_delivered(preheat):
    printed = preheat("get", "autotune", "key", "--", "echo", "no JSON")
    assert printed.stdout == "no JSON\n" and "without storing" in printed.stderr
    huge = preheat("get", "engine", "key", "-o", "out", "--", "truncate", "-s", "65G", "out")
    assert (preheat.folder / "out").stat().st_size == 65 << 30 and "limit" in huge.stderr
    assert keys(preheat) == []


def test_the_file_that_the_command_wrote_is_not_written_again(preheat):
    preheat("get", "aot", "key", "-o", "out", "--", "sh", "-c", "echo code > out; ln out twin")
    assert (preheat.folder / "out").samefile(preheat.folder / "twin")


@pytest.mark.parametrize("key", ["../x", "/a/b", "größe 核", "k" * 60_000, "[a,b]", "++", "ls", ""])
def test_any_key_works_and_stays_inside_the_cache(preheat, key):
    content = bytes(range(256))
    preheat("put", "pgo", key, "-", input=content, text=False)
    assert keys(preheat) == [key]
    assert preheat("get", "pgo", key, text=False).stdout == content
    assert os.listdir(preheat.folder) == ["cache"]
    preheat("rm", "pgo", key)
    assert keys(preheat) == []


def test_a_key_that_starts_with_a_dash_follows_two_dashes(preheat):
    preheat("get", "pgo", "--", "-x", "--", "echo", "made")
    assert preheat("get", "pgo", "--", "-x").stdout == "made\n"
    preheat("rm", "pgo", "--", "-x")


def test_a_miss_is_status_1_and_empty_content_is_a_hit(preheat):
    preheat("get", "pgo", "key", "-o", "out", status=1)
    preheat("rm", "pgo", "key", status=1)
    assert not (preheat.folder / "out").exists()
    preheat("put", "pgo", "key", "-", input="")
    assert preheat("get", "pgo", "key").stdout == ""


def test_ls_gives_one_line_to_each_entry(preheat):
    preheat("put", "pgo", "two\nlines\x1b[31m", "-", input="abc")
    assert preheat("ls").stdout == 'pgo  3 B  "two\\nlines\\x1b[31m"\n'


def test_autotune_content_must_be_json(preheat):
    assert "JSON" in preheat("put", "autotune", "k", "-", input="block=1", status=2).stderr
    assert "absent" in preheat("put", "pgo", "k", "absent", status=2).stderr


def test_an_output_keeps_links_devices_and_the_executable_bit(preheat):
    preheat("put", "aot", "tool", shutil.which("true"))
    (preheat.folder / "naïve tool").write_text("earlier")
    (preheat.folder / "link").symlink_to("naïve tool")
    preheat("get", "aot", "tool", "-o", "link")
    assert (preheat.folder / "link").is_symlink()
    assert os.access(preheat.folder / "naïve tool", os.X_OK)
    preheat("put", "aot", "text", "-", input="text")
    assert preheat("get", "aot", "text", "-o", "/dev/stdout").stdout == "text"


def test_an_output_follows_a_link_that_leads_nowhere_yet(preheat):
    preheat("put", "aot", "key", "-", input="text")
    (preheat.folder / "links").mkdir()
    (preheat.folder / "links/out").symlink_to("../target")
    (preheat.folder / "circle").symlink_to("circle")
    preheat("get", "aot", "key", "-o", "links/out")
    assert (preheat.folder / "target").read_text() == "text"
    assert "symbolic links" in preheat("save", "circle", status=2).stderr


def test_an_output_that_is_stdout_or_a_pipe_loses_nothing(preheat):
    preheat("put", "aot", "key", "-", input="text")
    log = preheat.folder / "log"
    log.write_text("earlier ")
    with log.open("a") as appending:
        preheat("get", "aot", "key", "-o", "/dev/stdout", stdout=appending)
    assert log.read_text() == "earlier text"

    os.mkfifo(preheat.folder / "pipe")
    with preheat.start("get", "aot", "key", "-o", "pipe"):
        time.sleep(0.2)
        assert (preheat.folder / "pipe").read_text() == "text"


def test_a_full_or_closed_stdout_is_no_success(preheat):
    preheat("put", "pgo", "key", "-", input="content")
    with open("/dev/full", "w") as full:
        preheat("ls", stdout=full, status=2)
        preheat("put", "pgo", "k" * 60_000, "-", input="")
        assert "stdout: No space" in preheat("ls", stdout=full, status=2).stderr
        preheat("get", "pgo", "key", stdout=full, status=2)
    reader, writer = os.pipe()
    os.close(reader)
    assert preheat("ls", stdout=writer, status=-signal.SIGPIPE).stderr == ""
    os.close(writer)


def test_eight_callers_run_the_command_once(preheat):
    command = "sh", "-c", "echo >> runs; sleep 0.2; echo result"
    callers = [preheat.start("get", "aot", "key", "--", *command) for _ in range(8)]
    assert [caller.communicate()[0] for caller in callers] == ["result\n"] * 8
    assert (preheat.folder / "runs").read_text() == "\n"


def test_the_file_that_the_command_writes_is_stored_and_never_a_stale_one(preheat):
    out = preheat.folder / "out"
    preheat("get", "aot", "a", "-o", out, "--", "sh", "-c", "echo chatter; echo code > out")
    assert preheat("get", "aot", "a").stdout == "code\n"
    assert "neither" in preheat("get", "aot", "b", "-o", out, "--", "true", status=2).stderr
    preheat("get", "aot", "c", "-o", out, "--", "echo", "printed")
    assert out.read_text() == "printed\n"
    like_make = "test -e out && echo up to date || echo built > out"
    preheat("get", "aot", "d", "-o", out, "--", "sh", "-c", like_make)
    preheat("get", "aot", "e", "-o", out, "--", "false", status=1)
    assert out.read_text() == preheat("get", "aot", "d").stdout == "built\n"
    assert keys(preheat) == ["a", "c", "d"]
    assert sorted(os.listdir(preheat.folder)) == ["cache", "out"]


def test_a_failed_command_leaves_no_half_of_its_file(preheat):
    out, fail = preheat.folder / "out", ("sh", "-c", "echo half > out; exit 3")
    preheat("get", "aot", "key", "-o", out, "--", *fail, status=1)
    assert not out.exists()
    out.write_text("earlier")
    preheat("get", "aot", "key", "-o", out, "--", *fail, status=1)
    assert out.read_text() == "earlier"
    assert sorted(os.listdir(preheat.folder)) == ["cache", "out"]


@pytest.mark.parametrize("script", ["echo half; exit 3", "echo half; kill -9 $$"])
def test_a_failed_command_stores_nothing(preheat, script):
    assert preheat("get", "aot", "key", "--", "sh", "-c", script, status=1).stdout == ""
    assert keys(preheat) == []


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGINT])
def test_a_waiter_takes_over_from_a_caller_that_is_stopped(preheat, fate):
    with preheat.start("get", "aot", "k", "--", "sh", "-c", ": > began; exec sleep 60") as first:
        wait_for(preheat.folder / "began")
        second = preheat.start("get", "aot", "k", "--", "echo", "mine")
        first.send_signal(fate)
        assert second.communicate(timeout=30)[0] == "mine\n"
    assert first.returncode == -fate


def test_a_command_may_ask_for_its_own_key(preheat):
    inner = preheat.program, "get", "aot", "key", "--", "echo", "inner"
    assert preheat("get", "aot", "key", "--", *inner, timeout=30).stdout == "inner\n"


def test_explain_shows_how_a_subjects_entries_differ(preheat, root):
    preheat("explain", "inductor", "matmul", status=1)
    preheat("load", root / "tests/bundle/golden.preheat")
    preheat("put", "inductor", "matmul", "-", input="")
    entries = json.loads(preheat("explain", "inductor", "matmul", "--json").stdout)
    assert [entry["differs_in"].get("arch") for entry in entries] == [None, "90"]
    assert preheat("explain", "inductor", "matmul").stdout.split()[:3] == ["arch", "source", "key"]
