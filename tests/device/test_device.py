"""Device::current and the CUDA example, on this machine and against a stand-in driver."""

import ctypes
import shutil
import subprocess

import pytest

A = "Stand-in A (sm_90, 132 SMs, 232448 B shared, CUDA 12.4)"
B = "Stand-in B (sm_86, 84 SMs, 101376 B shared, CUDA 12.4)"


def runner(preheat, program):
    if not program.exists():
        pytest.skip(f"{program.name} is not built")
    preheat.program = program
    return preheat


@pytest.fixture
def probe(preheat, build):
    preheat.program = build / "tests/device/device_probe"
    return preheat


@pytest.fixture
def cuda_jit(preheat, build):
    return runner(preheat, build / "examples/cuda_jit")


@pytest.fixture
def stand_in(build):
    """Gives the environment for the stand-in, in which one call may return a chosen result."""
    folder = build / "tests/device/stand_in"
    if not (folder / "libcuda.so.1").exists():
        pytest.skip("the stand-in driver needs the CUDA toolkit")
    return lambda call=None, result=None: {
        "LD_LIBRARY_PATH": folder,
        "STAND_IN_FAILS": call,
        "STAND_IN_RESULT": result,
    }


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


def driver_calls(result):
    return [line.split()[1] for line in result.stderr.splitlines() if line.startswith("stand-in:")]


def closing_line(result):
    return dict(field.split("=") for field in result.stdout.splitlines()[-1].split())


@pytest.mark.skipif(has_driver(), reason="there is a CUDA driver")
def test_no_driver_is_quietly_no_gpu(probe):
    result = probe(0, 3)
    assert (result.stdout, result.stderr) == ("no GPU\nno GPU\n", "")


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="there is no GPU")
def test_a_real_gpu_is_as_nvidia_smi_says(probe):
    query = ["nvidia-smi", "--id=0", "--query-gpu=name,compute_cap", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True)
    if answer.returncode != 0:
        pytest.skip("there is no GPU")
    name, capability = answer.stdout.strip().split(", ")
    found = probe(0, env={"CUDA_DEVICE_ORDER": "PCI_BUS_ID", "CUDA_VISIBLE_DEVICES": None})
    assert found.stdout.startswith(f"{name} (sm_{capability.replace('.', '')}, ")


def test_each_ordinal_is_its_own_gpu(probe, stand_in):
    assert probe(0, 1, env=stand_in()).stdout.splitlines() == [A, B]


def test_the_default_is_the_gpu_of_the_threads_context(probe, stand_in):
    assert probe("current", env=stand_in()).stdout.splitlines() == [A]
    assert probe("current", env={**stand_in(), "STAND_IN_CURRENT": 1}).stdout.splitlines() == [B]


def test_the_driver_is_asked_once_and_makes_no_context(probe, stand_in):
    calls = driver_calls(probe(0, 1, 0, env=stand_in()))
    assert calls.count("cuInit") == 1
    assert [call for call in calls if "Ctx" in call] == []


def test_the_driver_is_left_alone_when_the_caller_names_a_device(preheat, build, stand_in):
    example = runner(preheat, build / "examples/engine_cache")
    assert driver_calls(example(env=stand_in())) == []


def test_a_forked_child_knows_its_parents_gpus(probe, stand_in):
    assert probe(0, "fork", 1, env=stand_in()).stdout.splitlines() == [A, B]


@pytest.mark.parametrize("ordinal", [2, -1])
def test_an_ordinal_out_of_range_is_refused(probe, stand_in, ordinal):
    assert f"no GPU with ordinal {ordinal}" in probe(ordinal, env=stand_in(), status=1).stderr


@pytest.mark.parametrize("result", [100, 34])
def test_a_driver_that_finds_no_gpu_is_no_gpu(probe, stand_in, result):
    assert probe(0, env=stand_in("cuInit", result)).stdout == "no GPU\n"


def test_a_driver_that_does_not_start_costs_only_the_caching(probe, stand_in):
    assert probe("compile", "compile", env=stand_in()).stdout.split() == ["2", "0"]
    probe.env["PREHEAT_DIR"] += "-other"
    broken = probe("compile", "compile", env=stand_in("cuInit", 803))
    assert broken.stdout.split() == ["2", "2"]
    assert broken.stderr.count("does not start") == 1
    assert not list(probe.folder.glob("cache-other/**/*.ph-entry"))


@pytest.mark.parametrize(
    "call, result, words",
    [
        ("cuInit", 3, "check it with nvidia-smi or, if this process was forked"),
        ("cuInit", 803, "does not start (error 803"),
        ("cuDeviceGetAttribute", 999, "cannot describe the GPU"),
    ],
)
def test_a_gpu_that_cannot_be_described_is_an_error(probe, stand_in, call, result, words):
    assert words in probe(0, env=stand_in(call, result), status=1).stderr


def test_the_example_launches_cached_cubins_and_checks_them(cuda_jit, stand_in):
    cuda_jit("--arch", 90)
    warm = cuda_jit(env=stand_in())
    assert closing_line(warm)["compiles"] == "0"
    assert driver_calls(warm).count("cuLaunchKernel") == 12
    assert f"gave the right product on {A}" in warm.stdout

    idle = cuda_jit(env=stand_in("cuLaunchKernel", 0), status=1)
    assert "the product is wrong" in idle.stderr


def test_a_users_file_is_compiled_again_when_a_header_changes(cuda_jit, tmp_path):
    (tmp_path / "src/parts").mkdir(parents=True)
    (tmp_path / "src/fill.cu").write_bytes(
        b'\xef\xbb\xbf#include <cuda_fp16.h>\r\n#include "parts/outer.cuh"\r\n'
        b"__global__ void fill(__half* out) { *out = __float2half(value); }\r\n"
    )
    (tmp_path / "src/parts/outer.cuh").write_text('#include "inner.cuh"\n')

    def run_with(value):
        (tmp_path / "src/parts/inner.cuh").write_text(f"constexpr float value = {value};\n")
        return closing_line(cuda_jit("src/fill.cu"))

    first, other, again = run_with(1), run_with(2), run_with(1)
    assert [run["compiles"] for run in (first, other, again)] == ["1", "1", "0"]
    assert first["digest"] == again["digest"] != other["digest"]


def test_line_ends_do_not_change_the_cubin(cuda_jit, tmp_path):
    digests = set()
    for end in (b"\n", b"\r\n", b"\r"):
        (tmp_path / "idle.cu").write_bytes(b"// A comment" + end + b"__global__ void idle() {}")
        digests.add(closing_line(cuda_jit("idle.cu"))["digest"])
    assert len(digests) == 1


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["broken.cu"], 1, '"nonsense" is undefined'),
        (["wide.cu"], 1, "save it as UTF-8"),
        (["absent.cu"], 1, "absent.cu"),
        (["--arch", "sm_90"], 2, "compute capability"),
        (["--save"], 2, "needs a value"),
    ],
)
def test_the_example_says_what_is_wrong(cuda_jit, tmp_path, arguments, status, words):
    (tmp_path / "broken.cu").write_text("__global__ void kernel() { nonsense(); }\n")
    (tmp_path / "wide.cu").write_text("__global__ void kernel() {}\n", encoding="utf-16")
    assert words in cuda_jit(*arguments, status=status).stderr
