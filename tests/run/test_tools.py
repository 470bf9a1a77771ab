"""Each row of the table of tools, on stand-ins that lay their files out as the tool does."""

import os
import subprocess

import pytest
from runner import OTHER_CPU, compiles, plant

# For each tool's variable: files that travel, files that do not, and whether they serve any CPU.
ROWS = {
    "VLLM_CACHE_ROOT": (
        [
            "torch_compile_cache/ab/rank_0_0/backbone/vllm_compile_cache.py",
            "torch_compile_cache/torch_aot_compile/cd/rank_0_0/model",
        ],
        ["gpu_p2p_access_cache_for_0.json", "torch_compile_cache/ab/rank_0_0/inductor_cache/k.so"],
        False,
    ),
    "SGLANG_CACHE_DIR": (
        ["jit/sm90/norm/build-1/deps-2/norm.so", "torch_compile_cache/ab/rank_0_0/m/graph.py"],
        ["jit/sm90/norm/build-1/.staging-3/norm.so", "paged_experts/weights"],
        False,
    ),
    "WARP_CACHE_PATH": (["1.20/wp_m_1/m.o"], ["1.20/wp_m_1_p12_t34/m.o"], False),
    "CUPY_CACHE_DIR": (["ab.cubin"], ["tmpa1b2c3d4"], True),
    "TILELANG_CACHE_DIR": (["ab/kernel_lib.so"], [".staging/ab/kernel_lib.so"], False),
    "DG_JIT_CACHE_DIR": (["cache/kernel.gemm.ab/kernel.cubin"], ["tmp/cd/kernel.cubin"], True),
    "MY_JIT_CACHE": (["a/kernel.o"], ["a/kernel.lock"], False),
}
EXTRA = "--cache", "MY_JIT_CACHE"


@pytest.mark.parametrize("variable", ROWS)
def test_a_tools_caches_travel_and_nothing_else_does(run, variable):
    carried, left, is_portable = ROWS[variable]
    run("; ".join(compiles(name, variable=variable) for name in carried + left), "--update", *EXTRA)

    expected = [f"{name}:code" for name in carried]
    assert run.bundled(variable, *EXTRA) == expected
    assert run.bundled(variable, *EXTRA, **OTHER_CPU) == (expected if is_portable else [])
    assert len(run.environments()[0]["tools"]) == 1


def test_a_tool_that_cannot_report_a_miss_gets_a_line_for_another_kind_of_host(run):
    run(compiles("k.o", variable="MY_JIT_CACHE"), "--update", *EXTRA)
    assert 'ATEN_CPU_CAPABILITY is "avx2" here' in run("true", *EXTRA, env=OTHER_CPU).stderr


VLLM = """
import os, pathlib
model = pathlib.Path(os.environ["VLLM_CACHE_ROOT"], "torch_compile_cache/ab/rank_0_0/model")
if not model.exists():
    model.parent.mkdir(parents=True)
    model.write_text(os.environ.get("ATEN_CPU_CAPABILITY", "widest"))
print(model.read_text())
"""


def test_vllms_saved_graph_reaches_no_process_that_has_changed_its_kind(run):
    plant(run.folder, {"vllm.py": VLLM})
    widest = "python3 -c 'import vllm'"
    narrow = f"ATEN_CPU_CAPABILITY=avx2 {widest}"
    run(widest, "--update")

    assert run(narrow, "--update", env=run.elsewhere()).stdout == "avx2\n"

    for script, env, kind in (
        (narrow, {}, "avx2"),
        (widest, OTHER_CPU, "avx2"),
        (widest, {}, "widest"),
    ):
        assert run(script, "--require-hit", env=run.elsewhere(**env)).stdout == f"{kind}\n"


def test_a_folder_that_hosts_of_two_kinds_share_gives_each_its_own_graph(run):
    plant(run.folder, {"vllm.py": VLLM})
    for _ in range(2):
        for env, kind in (OTHER_CPU, "avx2"), ({}, "widest"):
            shared = run.elsewhere(VLLM_CACHE_ROOT="shared", **env)
            assert run("python3 -c 'import vllm'", "--update", env=shared).stdout == f"{kind}\n"
    assert [line.split(":")[1] for line in run.bundled("VLLM_CACHE_ROOT", **OTHER_CPU)] == ["avx2"]


def test_a_warm_folder_of_a_tool_that_the_command_never_uses_stays_out_of_the_bundle(run):
    plant(run.folder, {"cupy/other-project.cubin": "code"})
    os.utime(run.folder / "cupy/other-project.cubin", (1, 1))
    run(compiles("K/k"), "--update", env={"CUPY_CACHE_DIR": "cupy"})
    assert run.environments()[0]["tools"] == ["triton"]


@pytest.mark.parametrize(
    "home, rest", [("TRITON_HOME", ".triton/cache"), ("SGLANG_CACHE_DIR", "triton")]
)
def test_a_warm_folder_that_the_user_named_less_directly_is_used_too(run, home, rest):
    run(compiles("K/k"), "--update")
    plant(run.folder / "home" / rest, {"warm/k": "mine\n"})
    assert run.served(**{home: "home"}) == ["K/k:code", "warm/k:mine"]


def test_updates_and_merges_keep_a_unit_whole(run, preheat):
    def kernel(*names):
        return "; ".join(compiles(f"K/{name}", names[-1]) for name in names)

    run(kernel("index", "first"), "--update", env=run.elsewhere())
    first = run.bundle.rename(run.folder / "first")
    with run.start(f"echo; {kernel('index', 'second')}; read line", "--update") as second:
        os.link(first, run.bundle)
        second.communicate("\n")
    assert run.bundled() == ["K/index:second", "K/second:second"]

    preheat("merge", "-o", run.bundle, run.bundle, first)
    assert run.bundled() == ["K/first:first", "K/index:first"]


@pytest.fixture
def uv_environment(run):
    """An environment with no bytecode, which holds a library and the user's own project."""
    subprocess.run(
        ["/usr/bin/python3", "-m", "venv", "--without-pip", run.folder / "env"], check=True
    )
    site = next(run.folder.glob("env/lib/*/site-packages"))
    project = {"direct_url.json": "{}", "RECORD": "project/__init__.py,,\n"}
    plant(site, {f"project-1.dist-info/{name}": text for name, text in project.items()})
    plant(site, {"library-1.dist-info/RECORD": "library.py,,\n", "copied.py": "own = 'hidden'"})
    plant(site, {"library.py": "def f(): return 'one'", "project/__init__.py": "own = 'hidden'"})
    plant(run.folder, {"script.py": "own = 'hidden'"})
    run.preheat.env["PYTHONDONTWRITEBYTECODE"] = "1"
    return site


def test_a_librarys_bytecode_travels_by_its_content_and_the_users_never_does(run, uv_environment):
    def start(prefix, *options, flags=""):
        code = "import library, project, copied, script\n"
        code += "print(library.f(), library.f.__code__.co_filename)"
        script = f"{prefix}/bin/python {flags} -c '{code}'"
        words = run(script, *options, "--report", "report.json", env=run.elsewhere()).stdout.split()
        python = run.report()["tools"]["python"]
        assert words[1].startswith(f"{run.folder}/{prefix}/")
        return words[0], python["compiled"], python["reused"]

    assert start("env", "--update", "--level", 0) == ("one", 1, 0)
    assert b"hidden" not in run.bundle.read_bytes()
    assert start("env", flags="-O")[::2] == ("one", 0)
    (run.folder / "env").rename(run.folder / "moved")
    assert start("moved") == ("one", 0, 1)

    library = next(run.folder.glob("moved/lib/*/site-packages/library.py"))
    before = library.stat()
    library.write_text("def f(): return 'two'")
    os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert start("moved") == ("two", 1, 0)


def test_an_environment_that_has_its_bytecode_adds_none(run, uv_environment):
    subprocess.run(["/usr/bin/python3", "-m", "compileall", "-q", uv_environment], check=True)
    run(f"env/bin/python -c 'import library, json'; {compiles('K/k')}", "--update")
    assert run.environments()[0]["tools"] == ["triton"]


def test_the_hooks_own_imports_are_no_compiles(run):
    bare = {"PYTHONDONTWRITEBYTECODE": 1, "PYTHONPYCACHEPREFIX": run.folder / "none"}
    assert "python modules" in run.python("import json", "--update", env=bare).stderr
    assert run.python("import json", env=run.elsewhere(**bare)).stderr == ""


def test_tuning_results_reach_only_the_same_model_of_gpu(run, build):
    driver = build / "tests/device/stand_in"
    if not driver.exists():
        pytest.skip("the stand-in driver needs the CUDA toolkit")

    def on(model):
        return {"LD_LIBRARY_PATH": driver, "STAND_IN_MODEL": model}

    run(f"{compiles('T/k.autotune.json')}; {compiles('K/k.cubin')}", "--update", env=on("L4"))
    assert run.bundled(**on("L4"), **OTHER_CPU) == ["K/k.cubin:code", "T/k.autotune.json:code"]
    assert run.bundled(**on("L40S")) == ["K/k.cubin:code"]
