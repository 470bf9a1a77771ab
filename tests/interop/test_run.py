"""`preheat run`, with shell commands in the place of compilers."""

import fcntl
import json
import os
import pty
import random
import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

LIST = 'cd "$TORCHINDUCTOR_CACHE_DIR/.."; grep -r "" inductor triton | sort'
OTHER_CPU = {"ATEN_CPU_CAPABILITY": "avx2"}


def compiles(name, content="code", tool="TORCHINDUCTOR"):
    path = f'"${tool}_CACHE_DIR/{name}"'
    return f'mkdir -p "$(dirname {path})"; echo {content} > {path}'


def pack(preheat, bundle, *names):
    """Packs a tool's folder of these files."""
    folder = Path(tempfile.mkdtemp(dir=preheat.folder))
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("code\n")
    preheat("pack", folder, "-o", bundle)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def heeding(number):
    """A shell starts its background jobs, and so perhaps these tests, with SIGINT ignored."""
    return lambda: signal.signal(number, signal.SIG_DFL)


class Runner:
    def __init__(self, preheat):
        self.preheat = preheat
        self.bundle = preheat.folder / "model.preheat"
        self.tmp = preheat.folder / "tmp"
        self.tmp.mkdir()
        preheat.env["TMPDIR"] = str(self.tmp)

    def words(self, script, options):
        return "run", "--bundle", self.bundle.name, *options, "--", "sh", "-c", script

    def __call__(self, script, *options, **more):
        return self.preheat(*self.words(script, options), **more)

    def start(self, script, *options, **more):
        """Starts the script, and waits for its first line."""
        process = self.preheat.start(*self.words(script, options), **more)
        process.first_line = process.stdout.readline().strip()
        return process

    def files(self, **more):
        return self(LIST, **more).stdout.split()


@pytest.fixture
def run(preheat):
    return Runner(preheat)


def test_a_later_run_finds_what_an_update_compiled(run):
    run(f"{compiles('ab/graph')}; {compiles('K/k.cubin', tool='TRITON')}", "--update")

    result = run(LIST)

    assert result.stdout.split() == ["inductor/ab/graph:code", "triton/K/k.cubin:code"]
    assert result.stderr == ""
    assert sorted(os.listdir(run.preheat.folder)) == ["model.preheat", "tmp"]
    assert os.listdir(run.tmp) == []


def test_the_folder_is_private_and_the_precompiled_header_is_off_unless_asked_for(run):
    script = 'stat -c %a "$TRITON_CACHE_DIR/.."; echo $TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS'
    asked = {"TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS": 1}
    assert run(script).stdout.split() == ["700", "0"]
    assert run(script, env=asked).stdout.split() == ["700", "1"]


def test_a_folder_made_with_the_precompiled_header_gets_a_warning_and_not_the_header(run, preheat):
    name = "TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS"
    pack(preheat, run.bundle, "fxgraph/graph", "precompiled_headers/h.gch")
    result = run(LIST)
    assert result.stdout == "inductor/fxgraph/graph:code\n" and name in result.stderr
    assert run("true", env={name: 1}).stderr == ""


def test_the_merged_folders_of_both_tools_each_go_to_their_own(run, preheat):
    pack(preheat, "graphs", "fxgraph/graph")
    tritons = f"{'K' * 52}/__grp__k.json", f"{'L' * 52}/launcher"
    pack(preheat, "kernels", *tritons)
    preheat("merge", "-o", run.bundle, "graphs", "kernels")
    expected = "inductor/fxgraph/graph", *(f"triton/{name}" for name in tritons)
    assert run.files() == [f"{name}:code" for name in expected]


def test_streams_arguments_and_status_pass_through(run, preheat):
    assert run("cat; exit 7", input="in", status=7).stdout == "in"
    echo = "printf", "%s|", "a b", "--update", "--", ""
    assert preheat("run", "--bundle", "b", "--", *echo).stdout == "a b|--update|--||"
    assert "cannot run" in preheat("run", "--bundle", "b", "--", "./absent", status=127).stderr
    preheat("run", "--bundle", "b", "--", run.tmp, status=126)
    preheat("run", "--bundle", "b", status=2)
    assert "path is empty" in preheat("run", "--bundle", "", "--update", "--", "true").stderr


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP", "USR1"])
def test_a_signal_reaches_the_command(run, name):
    script = f"trap 'exit 9' {name}; echo ready; while :; do sleep 0.01; done"
    number = signal.Signals[f"SIG{name}"]
    with run.start(script, preexec_fn=heeding(number)) as process:
        process.send_signal(number)
        assert process.wait(60) == 9
    assert os.listdir(run.tmp) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_it_unpacks_leaves_nothing(run, preheat, number):
    pack(preheat, run.bundle, *map(str, range(2000)))
    with preheat.start(*run.words("exec sleep 60", ()), preexec_fn=heeding(number)) as process:
        wait_for(lambda: os.listdir(run.tmp))
        process.send_signal(number)
        assert process.communicate(timeout=30) == ("", "")
    assert process.returncode == -number and os.listdir(run.tmp) == []


def test_a_signal_while_it_updates_leaves_nothing_and_changes_nothing(run, preheat):
    with open(preheat.folder / ".preheat-model.preheat.lock", "w") as turn:
        fcntl.lockf(turn, fcntl.LOCK_EX)
        script = f"{compiles('a')}; echo ready"
        with run.start(script, "--update", preexec_fn=heeding(signal.SIGINT)) as process:
            files = Path(f"/proc/{process.pid}/fd")
            wait_for(lambda: turn.name in subprocess.getoutput(f"ls -l {files}"))
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
    assert not run.bundle.exists() and os.listdir(run.tmp) == []


def test_preheat_dies_as_its_command_did_and_updates_nothing(run):
    run(f"{compiles('a')}; kill -TERM $$", "--update", status=-signal.SIGTERM)
    run(f"{compiles('a')}; exit 1", "--update", status=1)
    assert not run.bundle.exists() and os.listdir(run.tmp) == []


def test_the_command_has_the_terminal_and_gets_one_interrupt_from_it(run, preheat):
    counts = (
        "import os, signal as s; s.pthread_sigmask(s.SIG_BLOCK, [2]); print('tty', os.isatty(0));"
        "s.sigwait([2]); print('again', s.sigtimedwait([2], 0.3))"
    )
    keyboard, terminal = pty.openpty()
    command = ["setsid", "--ctty", preheat.program, *run.words(f'exec python3 -uc "{counts}"', ())]
    options = dict(stdin=terminal, stdout=subprocess.PIPE, env=preheat.env, text=True)
    with subprocess.Popen(command, cwd=preheat.folder, **options) as process:
        assert process.stdout.readline() == "tty True\n"
        os.write(keyboard, b"\x03")
        assert process.stdout.read() == "again None\n"
    assert process.returncode == 0


def test_a_killed_run_takes_its_command_along_and_a_later_run_cleans_up(run):
    waits = 'dirname "$TRITON_CACHE_DIR"; read line'
    with run.start(waits) as living, run.start(waits) as killed:
        killed.kill()
        killed.wait()
        assert killed.stdout.read() == ""  # Ends only once the command is dead too.
        assert Path(killed.first_line).exists()

        run("true")

        assert list(run.tmp.iterdir()) == [Path(living.first_line)]
        living.communicate("\n")


@pytest.mark.parametrize("fault", ["missing", "cut", "flipped", "other", "untrusted"])
def test_a_bad_bundle_gets_one_line_and_a_cold_run_and_is_never_overwritten(run, preheat, fault):
    run(compiles("a"), "--update")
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
    assert piped.stdout == b"inductor/a:code\n" and b"not a regular file" in piped.stderr

    run.bundle.unlink()
    os.mkfifo(run.bundle)
    assert "running cold: model.preheat is not a regular file" in run("true", timeout=60).stderr
    refresh = {"PREHEAT_MODE": "refresh"}
    assert "not a regular file" in run(compiles("a"), "--update", env=refresh, timeout=60).stderr


def test_an_update_makes_the_file_that_a_link_names(run, preheat):
    run.bundle.symlink_to("shared files/modèle")
    run(compiles("a"), "--update")
    assert run.bundle.is_symlink() and os.listdir(preheat.folder / "shared files") == ["modèle"]
    assert run.files() == ["inductor/a:code"]


def test_no_malformed_variable_stops_the_command(run):
    run(compiles("a"), "--update")
    names = "MAX_SIZE", "MAX_SIZE_ENGINE", "COMPILE_WAIT", "UPLOAD_WAIT", "REMOTE", "REMOTE_MODE"
    unaffected = run(LIST, env={f"PREHEAT_{name}": "lots" for name in names})
    assert (unaffected.stdout, unaffected.stderr) == ("inductor/a:code\n", "")

    cold = run("echo ran", env={"PREHEAT_MODE": "lots"})
    assert cold.stdout == "ran\n" and "running cold: PREHEAT_MODE" in cold.stderr


def test_the_command_runs_even_with_no_room_for_the_folder(run):
    result = run("echo ran", env={"TMPDIR": run.tmp / "absent"})
    assert result.stdout == "ran\n" and "running cold" in result.stderr


def test_a_parent_that_ignores_its_children_costs_no_update_and_no_warm_start(run):
    ignoring = dict(preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    run(compiles("graph"), "--update", **ignoring)
    assert run(f"{LIST}; exit 7", status=7, **ignoring).stdout == "inductor/graph:code\n"


def test_the_command_runs_though_nobody_reads_stderr_and_still_dies_of_sigpipe(run):
    reader, writer = os.pipe()
    os.close(reader)
    result = run("echo ran; echo lost >&2", stderr=writer, status=-signal.SIGPIPE)
    os.close(writer)
    assert result.stdout == "ran\n" and os.listdir(run.tmp) == []


def test_the_command_runs_though_a_file_is_past_the_size_limit(run):
    run('head -c 100000 /dev/zero > "$TRITON_CACHE_DIR/big"', "--update")
    limit = resource.RLIMIT_FSIZE, (50_000, 50_000)

    result = run("echo ran", preexec_fn=lambda: resource.setrlimit(*limit))

    assert result.stdout == "ran\n" and "running cold" in result.stderr


def test_an_update_that_adds_nothing_leaves_the_file_alone(run):
    group = '{"child_paths": {"k.json": "%s/K/k.json"}}'
    writes_group = (
        f"""printf '{group}' "$TRITON_CACHE_DIR" > "$TRITON_CACHE_DIR/K/__grp__k.json" """
    )
    script = f"{compiles('a')}; {compiles('K/k.json', tool='TRITON')}; {writes_group}"
    run(script, "--update")
    before = run.bundle.stat()

    result = run(f"{script}; {compiles('locks/a.lock')}", "--update")

    after = run.bundle.stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert result.stderr == ""


def test_concurrent_updates_lose_nothing(run):
    run.bundle.touch()
    scripts = [f"echo ready; {compiles(f'f{i}')}; read line" for i in range(8)]
    processes = [run.start(script, "--update") for script in scripts]
    for process in processes:
        process.stdin.write("\n")
        process.stdin.flush()
    for process in processes:
        assert "added 1 file" in process.communicate()[1]

    assert run.files() == [f"inductor/f{i}:code" for i in range(8)]


def test_an_update_does_not_undo_a_change_made_while_it_ran(run):
    run(compiles("tuning", "old"), "--update")
    with run.start(f"echo ready; {compiles('slow')}; read line", "--update") as slow:
        run(compiles("tuning", "new"), "--update")
        slow.communicate("\n")

    assert run.files() == ["inductor/slow:code", "inductor/tuning:new"]


def test_a_signed_bundle_is_updated_only_with_a_key(run, preheat):
    preheat("keygen", "ci")
    trusting = {"PREHEAT_TRUST": "ci.pub"}
    run(compiles("a"), "--update", "--key", "ci")

    assert "drop the signature" in run(compiles("b"), "--update").stderr
    assert run.files(env=trusting) == ["inductor/a:code"]

    run(compiles("b"), "--update", "--key", "ci", env=trusting)
    assert run.files(env=trusting) == ["inductor/a:code", "inductor/b:code"]

    run.bundle.unlink()
    assert "next run would refuse" in run(compiles("a"), "--update", env=trusting).stderr


@pytest.mark.parametrize(
    "name", ["ATEN_CPU_CAPABILITY", "TORCHINDUCTOR_VEC_ISA_OK", "TORCHINDUCTOR_CPP_MARCH"]
)
def test_each_class_of_host_gets_only_its_own_files(run, name):
    run(compiles("graph", "first"), "--update")

    result = run(f"{LIST}; {compiles('graph', 'second')}", "--update", env={name: "0"})

    assert result.stdout == ""
    assert f'{name} is "0" here, not unset' in result.stderr
    assert run.files() == ["inductor/graph:first"]
    assert run.files(env={name: "0"}) == ["inductor/graph:second"]
    assert run.files(env={name: ""}) == []


def test_a_variable_that_the_command_line_sets_counts(run):
    run(compiles("graph"), "--update", env=OTHER_CPU)
    assert run(f"export ATEN_CPU_CAPABILITY=avx2; {LIST}").stdout == "inductor/graph:code\n"
    assert run(f"export ATEN_CPU_CAPABILITY=avx512; {LIST}", env=OTHER_CPU).stdout == ""


@pytest.mark.parametrize(
    "script",
    [
        "export ATEN_CPU_CAPABILITY=$WIDTH",
        'export ATEN_CPU_CAPABILITY="$(echo avx2)"',
        "unset ATEN_CPU_CAPABILITY",
        "ATEN_CPU_CAPABILITY=avx512; ATEN_CPU_CAPABILITY=avx2 true",
        "export LD_PRELOAD=$LIBRARIES",
    ],
)
def test_a_command_that_leaves_its_class_in_doubt_runs_cold(run, script):
    env = OTHER_CPU | {"TRITON_CACHE_DIR": "own"}

    result = run(f"{script}; echo $TRITON_CACHE_DIR", "--update", env=env)

    assert result.stdout == "own\n"
    assert "running cold, with no update: cannot tell" in result.stderr
    assert os.listdir(run.tmp) == []


@pytest.mark.parametrize(
    "script",
    [
        "MY_ATEN_CPU_CAPABILITY=avx512 ATEN_CPU_CAPABILITY_2=avx512",
        ": $ATEN_CPU_CAPABILITY ${ATEN_CPU_CAPABILITY}",
        "(export ATEN_CPU_CAPABILITY='avx2')",
    ],
)
def test_a_command_that_does_not_change_a_variable_keeps_its_class(run, script):
    run(compiles("graph"), "--update", env=OTHER_CPU)
    assert run(f"{script}; {LIST}", env=OTHER_CPU).stdout == "inductor/graph:code\n"


def test_code_made_with_preloaded_libraries_is_used_only_with_them(run, preheat):
    run(compiles("graph"), "--update", env={"LD_PRELOAD": "libm.so.6:libc.so.6"})

    without = run(LIST)
    assert without.stdout == ""
    assert 'LD_PRELOAD is unset here, not "libc:libm"' in without.stderr

    elsewhere = "LD_PRELOAD=/elsewhere/libc.so libm.so.6"
    by_env = preheat("run", "--bundle", run.bundle, "--", "env", elsewhere, "sh", "-c", LIST)
    by_shell = run(f'LD_PRELOAD="$PREFIX/libm.so libc.so.6"; {LIST}')
    assert by_env.stdout == by_shell.stdout == "inductor/graph:code\n"


def test_preloading_nothing_is_like_not_preloading(run):
    run(compiles("graph"), "--update", env={"LD_PRELOAD": None})
    assert run.files(env={"LD_PRELOAD": ":"}) == ["inductor/graph:code"]


def test_gpu_kernels_serve_every_class_but_launchers_do_not(run):
    kernel, launcher = (compiles(name, tool="TRITON") for name in ("K/k.cubin", "L/launcher.so"))
    run(f"{kernel}; {launcher}", "--update")
    assert run.files(env=OTHER_CPU) == ["triton/K/k.cubin:code"]


def test_what_classes_share_is_stored_once_and_inspect_shows_them(run, preheat):
    (preheat.folder / "big").write_bytes(random.Random(1).randbytes(1 << 20))
    for env in ({}, OTHER_CPU):
        run('cp big "$TORCHINDUCTOR_CACHE_DIR"', "--update", "--level", 0, env=env)

    assert run.bundle.stat().st_size < 1.1 * (1 << 20)
    assert "ATEN_CPU_CAPABILITY=avx2" in preheat("inspect", run.bundle).stdout
    classes = json.loads(preheat("inspect", "--json", run.bundle).stdout)["host_classes"]
    assert sorted((len(c["variables"]), c["files"]) for c in classes) == [(0, 1), (1, 1)]


def test_a_difference_that_only_costs_speed_is_named_and_the_files_are_used(run, preheat):
    for program in ("cxx", "a/bin/python", "b/bin/python"):
        path = preheat.folder / program
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            '#!/bin/sh\necho "g++ 99.1"' if program == "cxx" else '#!/bin/sh\nsh -c "$1"'
        )
        path.chmod(0o755)

    def python(prefix, script, *options, **env):
        command = f"{prefix}/bin/python", script
        return preheat("run", "--bundle", run.bundle, *options, "--", *command, env=env)

    python("a", compiles("graph"), "--update")
    for result, words in [
        (python("a", LIST, OMP_NUM_THREADS=77), "thread count (OMP_NUM_THREADS) is 77 here"),
        (python("a", LIST, CXX="./cxx"), "the compiler is g++ 99.1 here"),
        (python("b", LIST), f"Python's prefix is {preheat.folder}/b here"),
    ]:
        assert result.stdout == "inductor/graph:code\n"
        assert words in result.stderr and result.stderr.count("\n") == 1

    python("a", compiles("for-77-threads"), "--update", OMP_NUM_THREADS=77)
    assert python("a", LIST, OMP_NUM_THREADS=77).stderr == python("a", LIST).stderr == ""


def test_a_secret_stops_the_update(run):
    result = run(compiles("graph", "$TORCH_API_KEY"), "--update", env={"TORCH_API_KEY": "made-up"})

    assert "TORCH_API_KEY" in result.stderr and "made-up" not in result.stderr
    assert not run.bundle.exists()


def test_a_required_update_that_cannot_be_made_fails_the_job(run):
    leaks = compiles("graph", "$TORCH_API_KEY")
    refused = run(leaks, "--require-update", env={"TORCH_API_KEY": "made-up"}, status=2)
    assert "is not updated" in refused.stderr and os.listdir(run.tmp) == []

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


def test_a_signal_ends_the_wait_for_a_piped_bundle(run, preheat):
    words = "run", "--bundle", "/dev/stdin", "--", "true"
    with preheat.start(*words, preexec_fn=heeding(signal.SIGTERM)) as waiting:
        wait_for(lambda: os.listdir(run.tmp))
        waiting.terminate()
        assert waiting.wait(30) == -signal.SIGTERM


def test_the_kernels_in_a_packed_inductor_folder_go_where_inductor_looks(run, preheat):
    kernels = "triton/0/A/k.cubin", "triton/1/A/k.cubin", "triton/1/B/k.cubin"
    pack(preheat, run.bundle, "fxgraph/graph", *kernels)

    assert run.files(env=OTHER_CPU) == ["triton/A/k.cubin:code", "triton/B/k.cubin:code"]
    assert "added" not in run("true", "--update").stderr
    run(compiles("A/k.cubin", "new", tool="TRITON"), "--update")
    assert run.files()[1:] == ["triton/A/k.cubin:new", "triton/B/k.cubin:code"]


def test_a_folder_that_the_command_keeps_for_each_rank_stays_in_its_place(run):
    run(f"{compiles('fxgraph/graph')}; {compiles('0/A/k.cubin', tool='TRITON')}", "--update")
    assert run.files() == ["inductor/fxgraph/graph:code", "triton/0/A/k.cubin:code"]


@pytest.mark.parametrize(
    "name, tool", [("fxgraph/graph", "inductor"), ("K/__grp__k.json", "triton")]
)
def test_a_packed_folder_goes_to_its_tool_and_can_be_updated(run, preheat, name, tool):
    path = preheat.folder / "made" / name
    path.parent.mkdir(parents=True)
    path.write_text("code\n")
    preheat("pack", "made", "-o", run.bundle)

    assert "added 1 file" in run(compiles("more"), "--update").stderr
    assert run.files() == sorted([f"{tool}/{name}:code", "inductor/more:code"])


def test_the_mode_decides_whether_the_bundle_is_read_and_written(run):
    run(compiles("a", "old"), "--update")

    assert run("echo $TRITON_CACHE_DIR", env={"PREHEAT_MODE": "off"}).stdout == "\n"
    run(compiles("b"), "--update", env={"PREHEAT_MODE": "read-only"})
    refreshed = run(f"{LIST}; {compiles('a', 'new')}", "--update", env={"PREHEAT_MODE": "refresh"})

    assert refreshed.stdout == ""
    assert run.files() == ["inductor/a:new"]
