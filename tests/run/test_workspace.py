"""What a run is served: from its bundle, through the workspace."""

import json
import os
import shutil
from pathlib import Path

import pytest
from runner import LIST, OTHER_CPU, compiles, listing, plant

WHERE = 'echo "$TRITON_CACHE_DIR"'
MEGABYTE = 'head -c 1000000 /dev/urandom > "$TRITON_CACHE_DIR/big"'


def test_a_fresh_machine_finds_what_an_update_compiled_and_says_nothing(run):
    run(f"{compiles('K/k.cubin')}; {compiles('plain')}", "--update")

    result = run(LIST, env=run.elsewhere())

    assert (result.stdout.split(), result.stderr) == (["K/k.cubin:code", "plain:code"], "")


def test_runs_of_one_bundle_share_one_private_copy_that_is_written_once(run, preheat):
    run(compiles("K/k"), "--update", env=run.elsewhere())
    script = f'{WHERE} $(stat -c "%i %z" "$TRITON_CACHE_DIR/K/k")'
    together = [preheat.start(*run.words(script, ())) for _ in range(8)]

    seen = {process.communicate()[0] for process in together} | {run(script).stdout}

    assert len(seen) == 1
    folder = Path(seen.pop().split()[0])
    assert folder.is_relative_to(preheat.cache)
    assert folder.parent.parent.stat().st_mode & 0o777 == 0o700


def test_with_no_bundle_the_workspace_serves(preheat):
    preheat("run", "--", "sh", "-c", compiles("K/k"))
    result = preheat("run", "--", "sh", "-c", LIST)
    assert (result.stdout, result.stderr) == ("K/k:code\n", "")


def test_the_workspace_follows_a_bundle_that_is_replaced(run):
    run(
        f"{compiles('A/old')}; {compiles('B/k')}; {compiles('C/k')}",
        "--update",
        env=run.elsewhere(),
    )
    run(compiles("local/k"))
    run.bundle.unlink()
    run(f"{compiles('A/new')}; {compiles('B/k', 'changed')}", "--update", env=run.elsewhere())

    assert run.served() == ["A/new:code", "B/k:changed", "local/k:code"]


def test_a_bundle_that_is_removed_starts_again(run):
    run(compiles("A/k"), "--update")
    run.bundle.unlink()
    run(compiles("B/k"), "--update")
    assert run.bundled() == ["B/k:code"]


def test_nothing_is_served_that_trust_would_now_refuse(run, preheat):
    preheat("keygen", "ci")
    run(compiles("K/k"), "--update")
    assert run.served() == ["K/k:code"]
    assert run.served(PREHEAT_TRUST="ci.pub") == []

    preheat("sign", run.bundle, "--key", "ci")
    assert run.served(PREHEAT_TRUST="ci.pub") == ["K/k:code"]
    preheat("keygen", "other")
    preheat("sign", run.bundle, "--key", "other")
    assert run.served(PREHEAT_TRUST="ci.pub") == []


@pytest.mark.parametrize("fault", ["missing", "cut", "flipped", "other", "untrusted"])
def test_a_bad_bundle_gets_one_line_and_a_cold_run_and_is_never_overwritten(run, preheat, fault):
    run(compiles("a"), "--update", env=run.elsewhere())
    whole = run.bundle.read_bytes()
    flipped = bytearray(whole)
    flipped[whole.index(b"code")] ^= 1
    env = {}
    if fault == "missing":
        run.bundle.unlink()
    elif fault == "untrusted":
        preheat("keygen", "ci")
        env = {"PREHEAT_TRUST": "ci.pub"}
    else:
        run.bundle.write_bytes({"cut": whole[:-9], "flipped": flipped, "other": b"notes"}[fault])

    result = run(f"{LIST}; exit 3", env=env, status=3)

    assert result.stdout == ""
    assert result.stderr.count("\n") == 1 and "running cold" in result.stderr
    assert "model.preheat" in result.stderr
    if fault != "missing":
        before = run.bundle.read_bytes()
        assert "no update" in run(compiles("b"), "--update", env=env).stderr
        assert run.bundle.read_bytes() == before


def test_a_named_pipe_is_not_waited_for_but_a_shells_pipe_is_read(run, preheat):
    run(compiles("a"), "--update")
    words = "run", "--bundle", "/dev/stdin", "--update", "--", "sh", "-c"
    piped = preheat(*words, f"{LIST}; {compiles('b')}", input=run.bundle.read_bytes(), text=False)
    assert piped.stdout == b"a:code\n" and b"not a regular file" in piped.stderr

    run.bundle.unlink()
    os.mkfifo(run.bundle)
    assert "model.preheat is not a regular file" in run("true", timeout=60).stderr
    refresh = {"PREHEAT_MODE": "refresh"}
    assert "not a regular file" in run(compiles("a"), "--update", env=refresh, timeout=60).stderr


def test_a_folder_that_the_user_chose_is_filled_where_it_is_and_keeps_what_it_has(run):
    run(compiles("K/k"), "--update")
    own = run.folder / "my cache"
    plant(own, {"warm/k": "mine\n"})

    assert run(WHERE, env={"TRITON_CACHE_DIR": "my cache"}).stdout == "my cache\n"
    assert run.served(TRITON_CACHE_DIR=own) == ["K/k:code", "warm/k:mine"]
    shutil.rmtree(own)
    assert run.served(TRITON_CACHE_DIR=own) == ["K/k:code"]
    run.bundle.unlink()
    assert run.served(TRITON_CACHE_DIR=own) == ["K/k:code"]


def test_the_users_own_version_of_a_unit_is_neither_replaced_nor_removed(run):
    run(compiles("K/k"), "--update")
    plant(run.folder, {"own/K/k": "mine\n", "own/K/notes": "mine\n"})
    assert run.served(TRITON_CACHE_DIR="own") == ["K/k:mine", "K/notes:mine"]


def test_of_a_folder_that_the_user_chose_only_the_runs_own_work_is_saved(run):
    plant(run.folder, {"own/other-project/k": "code"})
    os.utime(run.folder / "own/other-project/k", (1, 1))
    run(compiles("K/k"), "--update", env={"TRITON_CACHE_DIR": "own"})
    assert run.bundled() == ["K/k:code"]


def test_a_chosen_folder_that_cannot_be_filled_costs_only_the_hits(run):
    run(compiles("K/k"), "--update")
    result = run("echo ran", env={"TRITON_CACHE_DIR": "/proc/absent"})
    assert (result.stdout, result.stderr) == ("ran\n", "")


def test_idle_workspaces_are_evicted_oldest_first_and_busy_ones_never(run, preheat):
    run(MEGABYTE, "--update", env=run.elsewhere())
    preheat.env["PREHEAT_MAX_SIZE_WORKSPACE"] = "3.5MB"

    def start(name):
        shutil.copy(run.bundle, run.folder / name)
        process = preheat.start("run", "--bundle", name, "--", "sh", "-c", f"{WHERE}; read line")
        return process, Path(process.stdout.readline().strip())

    busy, folders = start("busy")
    folders = [folders]
    for name in "older", "newer", "newest":
        process, folder = start(name)
        process.communicate("\n")
        folders.append(folder)

    assert [folder.exists() for folder in folders] == [True, False, True, True]
    assert json.loads(preheat("stats", "--json").stdout)["workspace"]["entries"] == 3
    preheat("clear", "workspace")
    assert [folder.exists() for folder in folders] == [True, False, False, False]
    busy.communicate("\n")


@pytest.mark.parametrize(
    "name", ["ATEN_CPU_CAPABILITY", "TORCHINDUCTOR_VEC_ISA_OK", "TORCHINDUCTOR_CPP_MARCH"]
)
def test_gpu_kernels_serve_every_class_and_native_code_only_its_own(run, name):
    run(f"{compiles('K/k.cubin')}; {compiles('L/l.so', 'first')}", "--update")
    assert run.bundled(**{name: "0"}) == ["K/k.cubin:code"]

    run(compiles("L/l.so", "second"), "--update", env={name: "0"})

    assert run.bundled() == ["K/k.cubin:code", "L/l.so:first"]
    assert run.bundled(**{name: "0"}) == ["K/k.cubin:code", "L/l.so:second"]


def test_a_preloaded_allocator_makes_no_other_class(run):
    run(compiles("L/l.so"), "--update")
    assert run.bundled(LD_PRELOAD="libjemalloc.so.2") == ["L/l.so:code"]


def test_what_classes_share_is_stored_once(run):
    (run.folder / "big.so").write_bytes(b"x" + os.urandom(1 << 21))
    for env in ({}, OTHER_CPU):
        run('cp big.so "$TRITON_CACHE_DIR"', "--update", "--level", 0, env=env)
    assert run.bundle.stat().st_size < 1.1 * (1 << 21)


def test_a_bundle_of_release_0_2_0_serves_its_kernels_and_stays_whole(run, preheat, root):
    shutil.copy(root / "tests/run/golden/run-0.2.0.preheat", run.bundle)

    def artifacts():
        listed = json.loads(preheat("inspect", "--json", run.bundle).stdout)["artifacts"]
        return {artifact["key"] for artifact in listed}

    before = artifacts()
    group = json.loads(run('cat "$TRITON_CACHE_DIR/K/__grp__k.json"').stdout)
    assert Path(group["child_paths"]["k.cubin"]).read_text() == "cubin\n"
    assert run(listing("TORCHINDUCTOR_CACHE_DIR")).stdout == ""
    assert run('ls "$TRITON_CACHE_DIR/TORN"').stdout == ""

    assert "added 1 file" in run(compiles("new/k"), "--update").stderr
    assert before < artifacts() and any("fxgraph" in key for key in before)


def test_a_packed_folder_goes_to_its_tools_and_can_be_updated(run):
    group = '{"child_paths": {"k": "/old/k"}}'
    kernels = {
        f"triton/{gpu}/K/{name}": text
        for gpu in "01"
        for name, text in [("__grp__k.json", group), ("k", "code")]
    }
    run.pack({"fxgraph/ab/key/entry": "graph", **kernels})

    assert "K/k:code" in run.bundled(**OTHER_CPU)
    assert "added" not in run("true", "--update").stderr
    assert "added 1 file" in run(compiles("more"), "--update").stderr
    assert {"K/k:code", "more:code"} <= set(run.bundled())


def test_the_mode_decides_whether_the_bundle_is_read_and_written(run):
    run(f"{compiles('A/old')}; {compiles('B/k')}", "--update")

    assert run("echo $TRITON_CACHE_DIR", env={"PREHEAT_MODE": "off"}).stdout == "\n"
    assert "forbids" in run("true", "--update", env={"PREHEAT_MODE": "read-only"}).stderr
    refreshed = run(f"{LIST}; {compiles('A/new')}", "--update", env={"PREHEAT_MODE": "refresh"})

    assert refreshed.stdout == ""
    assert run.bundled() == run.served() == ["A/new:code", "B/k:code"]


def test_a_refresh_also_replaces_what_only_this_machine_had(preheat):
    preheat("run", "--", "sh", "-c", f"{compiles('A/stale')}; {compiles('B/k')}")
    preheat("run", "--", "sh", "-c", compiles("A/new"), env={"PREHEAT_MODE": "refresh"})
    assert "stale" not in preheat("run", "--", "sh", "-c", LIST).stdout
