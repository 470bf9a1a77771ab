"""A command under `preheat run` behaves as it does alone."""

import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from runner import LIST, compiles, heeding, plant, wait_for
from support import mounts

STAYS = "--report", "report.json"
BOTH_WAYS = pytest.mark.parametrize("options", [(), STAYS], ids=["replaced", "staying"])

COUNTS_SIGNALS = """
import signal, sys
wanted = {int(sys.argv[1])}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
seen = bool(signal.sigtimedwait(wanted, 30))
while signal.sigtimedwait(wanted, 0.1):
    seen += 1
print(int(seen))
"""


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@BOTH_WAYS
def test_streams_arguments_and_status_pass_through(run, preheat, options):
    assert run("cat; exit 7", *options, input="in", status=7).stdout == "in"
    run("kill -TERM $$", *options, status=-signal.SIGTERM)
    echo = "printf", "%s|", "a b", "--update", "--", ""
    assert preheat("run", *options, "--", *echo).stdout == "a b|--update|--||"
    assert "cannot run" in preheat("run", *options, "--", "./absent", status=127).stderr
    preheat("run", *options, "--", run.tmp, status=126)


def test_bad_usage_is_refused_before_the_command_runs(preheat):
    preheat("run", "--bundle", "b", status=2)
    for options in ["--update"], ["--cache", "not a name"], ["--report", "absent/report.json"]:
        assert preheat("run", *options, "--", "echo", "ran", status=2).stdout == ""
    assert "path is empty" in preheat("run", "--bundle", "", "--update", "--", "true").stderr


def test_with_nothing_left_to_do_the_command_takes_the_place_of_preheat(run):
    run(compiles("K/k"), "--update")
    for options, is_replaced in [((), True), (("--update",), False), (("--require-hit",), False)]:
        with run.start("echo $$", *options) as process:
            assert (int(process.first_line) == process.pid) == is_replaced


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1", "CONT", "RTMIN"])
@pytest.mark.parametrize("to", ["preheat", "the group", "each process"])
def test_a_signal_reaches_the_command_once(preheat, name, to):
    number = signal.Signals[f"SIG{name}"]
    command = "run", *STAYS, "--", sys.executable, "-c", COUNTS_SIGNALS, int(number)
    with preheat.start(*command, start_new_session=True) as process:
        process.stdout.readline()
        wait_for(lambda: len(children_of(process.pid)) == 2)
        targets = {"preheat": [process.pid], "the group": [-process.pid]}
        # Ours is stopped meanwhile, so that a busy machine cannot part the signals.
        held = to == "each process" and name != "CONT"
        if held:
            process.send_signal(signal.SIGSTOP)
        for target in targets.get(to, [*children_of(process.pid), process.pid]):
            os.kill(target, number)
        if held:
            process.send_signal(signal.SIGCONT)
        assert process.communicate(timeout=60)[0] == "1\n"
    assert process.returncode == 0


def test_a_signal_to_the_group_reaches_a_command_that_has_left_it(preheat):
    leaves = f"import os; os.setpgid(0, 0)\n{COUNTS_SIGNALS}"
    command = "run", *STAYS, "--", sys.executable, "-c", leaves, int(signal.SIGTERM)
    with preheat.start(*command, start_new_session=True) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGTERM)
        assert process.communicate(timeout=60)[0] == "1\n"


def test_no_search_for_preheat_by_name_finds_its_witness(run):
    with run.start("echo ready; read line", *STAYS) as process:

        def names():
            folders = [Path(f"/proc/{child}") for child in children_of(process.pid)]
            return [(f / "cmdline").read_text() + (f / "comm").read_text() for f in folders]

        wait_for(lambda: len(names()) == 2 and not any("preheat" in name for name in names()))
        process.communicate("\n")


def test_the_command_has_the_terminal_and_gets_one_interrupt_from_it(preheat):
    keyboard, terminal = pty.openpty()
    counts = f"import os; assert os.isatty(0)\n{COUNTS_SIGNALS}"
    command = "setsid", "--ctty", preheat.program, "run", *STAYS, "--", "python3", "-c", counts, "2"
    options = dict(stdin=terminal, stdout=subprocess.PIPE, env=preheat.env, text=True)
    with subprocess.Popen(command, cwd=preheat.folder, **options) as process:
        assert process.stdout.readline() == "ready\n"
        wait_for(lambda: len(children_of(process.pid)) == 2)
        os.write(keyboard, b"\x03")
        assert process.stdout.read() == "1\n"
    assert process.returncode == 0


def test_a_killed_run_takes_its_command_along(run):
    with run.start("echo ready; read line", *STAYS) as killed:
        killed.kill()
        assert killed.stdout.read() == ""  # Ends only once the command is dead too.


def test_as_the_first_process_of_a_container_it_reaps_orphans(preheat):
    box = "unshare", "-Urpf", "--mount-proc"
    if subprocess.run([*box, "true"]).returncode != 0:
        pytest.skip("this machine has no user namespaces")
    leaves_orphans = (
        "import glob, os, time\n"
        "os.system('(true &); (true &)')\n"
        "while len(glob.glob('/proc/[0-9]*')) > 3: time.sleep(0.01)"
    )
    command = *box, "--kill-child", preheat.program, "run", "--", "python3", "-c", leaves_orphans
    subprocess.run(command, env=preheat.env, check=True, timeout=60)


def test_a_parent_that_ignores_its_children_costs_no_update_and_no_warm_start(run):
    ignoring = dict(preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    run(compiles("K/k"), "--update", **ignoring)
    result = run(f"{LIST}; exit 7", *STAYS, status=7, env=run.elsewhere(), **ignoring)
    assert result.stdout == "K/k:code\n"


@BOTH_WAYS
def test_the_command_runs_though_nobody_reads_stderr_and_still_dies_of_sigpipe(run, options):
    reader, writer = os.pipe()
    os.close(reader)
    result = run("echo ran; echo lost >&2", *options, stderr=writer, status=-signal.SIGPIPE)
    os.close(writer)
    assert result.stdout == "ran\n"


def test_the_command_runs_though_a_file_is_past_the_size_limit(run):
    run('head -c 100000 /dev/zero > "$TRITON_CACHE_DIR/big"', "--update")
    limit = resource.RLIMIT_FSIZE, (50_000, 50_000)

    result = run("echo ran", env=run.elsewhere(), preexec_fn=lambda: resource.setrlimit(*limit))

    assert result.stdout == "ran\n" and "running cold" in result.stderr


def test_no_malformed_variable_stops_the_command(run):
    run(compiles("K/k"), "--update")
    names = "MAX_SIZE", "MAX_SIZE_ENGINE", "COMPILE_WAIT", "UPLOAD_WAIT", "REMOTE", "REMOTE_MODE"
    assert run.served(**{f"PREHEAT_{name}": "lots" for name in names}) == ["K/k:code"]

    cold = run("echo ran", env={"PREHEAT_MODE": "lots"})
    assert cold.stdout == "ran\n" and "running cold: PREHEAT_MODE" in cold.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_it_unpacks_ends_it_and_spoils_nothing(run, preheat, number):
    run('cd "$TRITON_CACHE_DIR"; seq 2000 | split -l1', "--update", env=run.elsewhere())
    with preheat.start(*run.words("exec sleep 60", ()), preexec_fn=heeding(number)) as process:
        wait_for(lambda: list(preheat.cache.glob("workspaces*/*/triton")))
        process.send_signal(number)
        assert process.communicate(timeout=30) == ("", "")
    assert process.returncode == -number
    assert not list(preheat.cache.rglob(".preheat-unpacking*"))
    assert len(run.served()) == 2000


def test_a_signal_ends_the_wait_for_a_piped_bundle(preheat):
    words = "run", "--bundle", "/dev/stdin", "--", "true"
    with preheat.start(*words, preexec_fn=heeding(signal.SIGTERM)) as waiting:
        wait_for(lambda: "pipe" in Path(f"/proc/{waiting.pid}/wchan").read_text())
        waiting.terminate()
        assert waiting.wait(30) == -signal.SIGTERM


@pytest.mark.parametrize("trouble", ["tiny", "noexec", "spaced", "absent"])
def test_a_place_that_compilers_cannot_use_is_passed_over(run, trouble):
    run(compiles("K/k"), "--update")
    with mounts.tmpfs(run.folder / "bad", size="400k" if trouble == "tiny" else "256m") as bad:
        if trouble == "noexec":
            subprocess.run(["mount", "-o", "remount,noexec", bad], check=True)
        bad = {"spaced": bad / "a b", "absent": Path("/proc/absent")}.get(trouble, bad)
        for variable, other in [("TMPDIR", run.preheat.cache), ("PREHEAT_DIR", run.tmp)]:
            result = run(f'echo "$TRITON_CACHE_DIR"; {LIST}', env={variable: bad})
            folder, files = result.stdout.split()
            assert Path(folder).is_relative_to(other) and files == "K/k:code"
            assert result.stderr == ""


def test_with_no_writable_place_the_command_runs_untouched(run, preheat):
    run(compiles("K/k"), "--update")
    if subprocess.run(["unshare", "-Urm", "true"]).returncode != 0:
        pytest.skip("this machine has no user namespaces")
    read_only = 'for d in /tmp /var/tmp; do mount -o bind,ro $d $d; done; exec "$@"'
    command = "unshare", "-Urm", "sh", "-c", read_only, "-", preheat.program
    env = preheat.env | {"PREHEAT_DIR": "/proc/absent", "TMPDIR": "/tmp"}
    script = "echo ran$TRITON_CACHE_DIR"

    result = subprocess.run([*command, *run.words(script, ())], env=env, capture_output=True)

    assert result.stdout == b"ran\n" and result.stderr.count(b"\n") == 1
    assert result.stderr.startswith(b"preheat: running cold")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_command_that_becomes_another_user_gets_its_own_defaults_back(run):
    with tempfile.TemporaryDirectory() as site:
        os.chmod(site, 0o755)
        plant(Path(site), {"jax.py": "import os; print(os.getenv('JAX_COMPILATION_CACHE_DIR'))"})
        drop = "setpriv --reuid 65534 --regid 65534 --clear-groups"
        result = run(f"{drop} python3 -c 'import jax'", "--update", env={"PYTHONPATH": site})
    assert result.stdout == "None\n" and "user 65534 cannot use" in result.stderr


def test_a_daemon_that_outlives_the_command_keeps_its_caches(run, preheat):
    run(compiles("K/k"), "--update")
    os.mkfifo(run.folder / "go")
    daemon = f"(read line < go; ({LIST}) > seen.tmp; mv seen.tmp seen) > /dev/null 2>&1 &"
    run(daemon, *STAYS)
    preheat("clear")
    (run.folder / "go").write_text("\n")
    wait_for((run.folder / "seen").exists)
    assert (run.folder / "seen").read_text() == "K/k:code\n"


def test_another_sitecustomize_still_runs_and_nothing_heavy_is_imported(run):
    plant(run.folder, {"site/sitecustomize.py": "marker = 'theirs'"})
    code = "import sitecustomize, sys; print(sitecustomize.marker, *sys.modules)"
    env = {"PYTHONPATH": run.folder / "site"}
    alone = subprocess.check_output(["/usr/bin/python3", "-c", code], env=env, text=True).split()

    marker, *modules = run.python(code, "--update", env=env).stdout.split()

    added = {name for name in set(modules) - set(alone) if not name.startswith("_preheat_hook")}
    assert marker == "theirs" and added <= {"__future__", "atexit"}


def test_a_run_inside_a_run_has_its_own_bundle(run, preheat):
    inner = f"{preheat.program} run --bundle inner --update -- sh -c '{compiles('I/k')}'"
    run(f"{inner}; {compiles('O/k')}", "--update")
    assert run.bundled() == ["O/k:code"]
    shutil.move(run.folder / "inner", run.bundle)
    assert run.bundled() == ["I/k:code"]
