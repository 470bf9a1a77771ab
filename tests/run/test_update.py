"""`run --update` loses no compile."""

import os
import shutil
import signal
import subprocess

import pytest
from runner import compiles, heeding, wait_for
from support import mounts

GROUP = """printf '{"child_paths": {"k.json": "%s/K/k.json"}}' "$TRITON_CACHE_DIR" """
KERNEL = f'{compiles("K/k.json", "{}")}; {GROUP} > "$TRITON_CACHE_DIR/K/__grp__k.json"'


def test_an_update_makes_the_file_that_a_link_names(run):
    run.bundle.symlink_to("shared files/modèle")
    run(compiles("a"), "--update")
    assert run.bundle.is_symlink() and os.listdir(run.folder / "shared files") == ["modèle"]
    assert run.bundled() == ["a:code"]


def test_an_update_that_adds_nothing_leaves_the_file_alone(run):
    run(KERNEL, "--update")
    before = run.bundle.stat()

    for env in {}, run.elsewhere():
        assert run(f"{KERNEL}; {compiles('locks/a.lock')}", "--update", env=env).stderr == ""

    after = run.bundle.stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize(
    "tear",
    [": > K/k.json", "rm K/k.json", "echo { > K/__grp__k.json", "mv K/__grp__k.json K/k.source"],
)
def test_a_torn_kernel_never_travels(run, tear):
    run(f'{KERNEL}; {compiles("whole")}; cd "$TRITON_CACHE_DIR"; {tear}', "--update")
    assert run.bundled() == ["whole:code"]


def test_a_server_publishes_once_it_has_gone_quiet_and_again_when_it_is_stopped(run):
    script = f"{compiles('A/k')}; echo ready; read line; {compiles('B/k')}; echo; exec sleep 60"
    with run.start(script, "--update") as server:
        wait_for(run.bundle.exists)
        assert run.bundled() == ["A/k:code"]
        print(file=server.stdin, flush=True)
        server.stdout.readline()
        server.terminate()
        assert "added 2 files" in server.communicate()[1]
    assert server.returncode == -signal.SIGTERM
    assert run.bundled() == ["A/k:code", "B/k:code"]


@pytest.mark.parametrize("end, status", [("exit 1", 1), ("kill -KILL $PPID", -signal.SIGKILL)])
def test_what_a_failed_run_compiled_waits_for_the_next_update(run, end, status):
    run(f"{compiles('K/k')}; {end}", "--update", status=status)
    assert not run.bundle.exists()
    run("true", "--update")
    assert run.bundled() == ["K/k:code"]


def update_at_once(run, bundles):
    """One update for each path, each on a machine of its own."""
    processes = []
    for i, bundle in enumerate(bundles):
        script = f"echo ready; {compiles(f'K{i}/k')}; read line"
        words = "run", "--bundle", bundle, "--require-update", "--", "sh", "-c", script
        processes.append(run.preheat.start(*words, env=run.elsewhere()))
        processes[-1].stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    for process in processes:
        assert "added 1 file" in process.communicate()[1] and process.returncode == 0


def test_concurrent_updates_lose_nothing(run):
    run.bundle.touch()
    update_at_once(run, [run.bundle] * 8)
    assert run.bundled() == [f"K{i}/k:code" for i in range(8)]


@pytest.mark.parametrize("system", [mounts.gluster, mounts.bindfs])
def test_updates_from_two_hosts_all_survive_whether_or_not_locks_cross(run, system):
    with system(run.folder / "net") as hosts:
        update_at_once(run, [host / "model" for host in hosts] * 4)
        run.bundle = hosts[0] / "model"
        wait_for(lambda: run.bundled() == [f"K{i}/k:code" for i in range(8)])


def test_a_host_that_shares_the_cache_folder_leaves_anothers_workspace_alone(run, preheat):
    run(compiles("K/k"), "--update")
    with mounts.bindfs(run.folder / "net") as (a, b):
        script = 'echo "$TRITON_CACHE_DIR"; read line; cat "$TRITON_CACHE_DIR/K/k"'
        with run.start(script, env={"PREHEAT_DIR": a}) as living:
            other = f'hostname other; "$0" clear; "$0" run --bundle {run.bundle} -- printenv'
            command = "unshare", "--uts", "sh", "-ec", other, preheat.program
            env = preheat.env | {"PREHEAT_DIR": str(b), "PREHEAT_MAX_SIZE": "1"}
            theirs = subprocess.check_output(command, env=env, text=True)
            assert str(b) in theirs and living.first_line.removeprefix(str(a)) not in theirs
            assert living.communicate("\n")[0] == "code\n"


def test_an_update_does_not_undo_a_change_made_while_it_ran(run):
    run(compiles("tuning", "old"), "--update")
    with run.start(f"echo ready; {compiles('slow')}; read line", "--update") as slow:
        run(compiles("tuning", "new"), "--update", env=run.elsewhere())
        slow.communicate("\n")
    assert run.bundled() == ["slow:code", "tuning:new"]


def test_a_bundle_that_is_copied_over_in_mid_run_still_gets_the_update(run):
    run(compiles("theirs"), "--update", env=run.elsewhere())
    shutil.move(run.bundle, run.folder / "other")
    with run.start(f"{compiles('ours')}; echo ready; read line", "--require-update") as process:
        wait_for(run.bundle.exists)
        wait_for(lambda: list(run.preheat.cache.rglob(".preheat-triton-*.units")))
        shutil.copyfile(run.folder / "other", run.bundle)
        assert run.served() == ["ours:code", "theirs:code"]
        process.communicate("\n")
    assert process.returncode == 0 and run.bundled() == ["ours:code", "theirs:code"]


def test_a_signal_while_it_waits_for_its_turn_changes_nothing(run):
    turn = run.folder / ".preheat-model.preheat.turn"
    turn.write_text("another host's")
    with run.start(f"{compiles('a')}; echo $$", "--update", preexec_fn=heeding(2)) as process:
        wait_for(lambda: not os.path.exists(f"/proc/{process.first_line}"))
        wait_for(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
    assert process.returncode == -signal.SIGINT and turn.exists() and not run.bundle.exists()


def test_the_turn_of_an_update_that_was_killed_is_taken_at_once(run):
    turn = run.folder / ".preheat-model.preheat.turn"
    slow = 'head -c 30000000 /dev/urandom | base64 > "$TRITON_CACHE_DIR/big"; echo'
    with run.start(slow, "--update", "--level", 19, env=run.elsewhere()) as killed:
        wait_for(lambda: turn.exists() and turn.stat().st_size)
        killed.kill()
    run(compiles("a"), "--require-update", timeout=20)
    assert not turn.exists()


def test_a_report_that_cannot_be_written_costs_no_update(run):
    (run.folder / "out").mkdir()
    assert "out" in run(f"{compiles('a')}; rmdir out", "--update", "--report", "out/r").stderr
    run(compiles("b"), "--update", "--report", "/dev/null")
    assert run.bundled() == ["a:code", "b:code"]


def test_a_signed_bundle_is_updated_only_with_a_key(run, preheat):
    preheat("keygen", "ci")
    run(compiles("a"), "--update", "--key", "ci")

    assert "drop the signature" in run(compiles("b"), "--update").stderr
    assert run.bundled(PREHEAT_TRUST="ci.pub") == ["a:code"]

    trusting = {"PREHEAT_TRUST": "ci.pub"}
    run(compiles("b"), "--update", "--key", "ci", env=trusting)
    assert run.bundled(**trusting) == ["a:code", "b:code"]

    run.bundle.unlink()
    assert "next run would refuse" in run(compiles("a"), "--update", env=trusting).stderr


def test_a_secret_stops_the_update_and_does_not_wait_for_the_next(run):
    result = run(compiles("K/k", "$TORCH_API_KEY"), "--update", env={"TORCH_API_KEY": "made-up"})
    assert "TORCH_API_KEY" in result.stderr and "made-up" not in result.stderr
    assert not run.bundle.exists()

    run(compiles("clean"), "--update")
    assert run.bundled() == ["clean:code"]


def test_a_required_update_that_cannot_be_made_fails_the_job(run):
    leaks = compiles("K/k", "$TORCH_API_KEY")
    refused = run(leaks, "--require-update", env={"TORCH_API_KEY": "made-up"}, status=2)
    assert "is not updated" in refused.stderr
    assert "compiled nothing" in run("true", "--require-update", status=2).stderr

    run("exit 7", "--require-update", status=7)
    assert "added 1 file" in run(compiles("a"), "--require-update").stderr
    assert run("true", "--require-update").stderr == ""

    read_only = {"PREHEAT_MODE": "read-only"}
    assert run("echo ran", "--require-update", env=read_only, status=2).stdout == ""
    run.bundle.write_text("notes")
    assert run("echo ran", "--require-update", status=2).stdout == ""


def test_a_required_update_needs_the_key_before_the_command_runs(run, preheat):
    preheat("keygen", "key")
    trusting = {"PREHEAT_TRUST": "key.pub"}
    assert run("echo ran", "--require-update", env=trusting, status=2).stdout == ""
    run(compiles("a"), "--require-update", "--key", "key", env=trusting)
    assert run("echo ran", "--require-update", status=2).stdout == ""


@pytest.mark.parametrize("how", ["read-only", "mounted by itself"])
def test_a_required_update_refuses_a_bundle_that_cannot_be_replaced_at_once(run, how):
    with mounts.tmpfs(run.folder / "volume") as volume:
        run.bundle = volume / "model"
        run(compiles("a"), "--update")
        change = (
            ["-o", "remount,ro", volume] if how == "read-only" else ["--bind", *[run.bundle] * 2]
        )
        subprocess.run(["mount", *change], check=True)

        assert run("echo ran", "--require-update", status=2).stdout == ""
        assert run("true", "--update").stderr == ""
