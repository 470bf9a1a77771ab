"""Real PyTorch, in the oldest and the newest release that the hook knows.

Each workload compares its results with eager mode, and fails if they differ.
"""

import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from machines import WORKLOADS, Machines

PEERS = {"oldest": "torch", "newest": "torch-newest"}
only_newest = pytest.mark.parametrize("torch", ["newest"], indirect=True)


class Torch(Machines):
    """One release, and a bundle from a cold run of it at this CPU's widest vectors."""

    def __init__(self, prefix, program, folder):
        # Without this library, conda-forge's build fails its vector probes and emits scalar code.
        sleef = ":".join(map(str, prefix.glob("lib/libsleef.so")))
        # For one kernel, building the header takes longer than it saves.
        super().__init__(
            program, folder, LD_PRELOAD=sleef, TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS=0
        )
        self.prefix, self.python = prefix, prefix / "bin/python"
        self.app = self.python, WORKLOADS / "torch_app.py"
        self.bundle = folder / "model.preheat"
        self.with_header = {"TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS": 1}
        self.cold = self.run(self.bundle, *self.app, update=True, **self.with_header)

    def copy_of_bundle(self):
        return Path(shutil.copy(self.bundle, tempfile.mkdtemp(dir=self.folder)))

    def narrower(self):
        narrower = {512: "avx2", 256: "default"}.get(self.cold.printed["vector_bits"])
        return narrower or pytest.skip("this CPU has only one vector width")

    def is_cold_and_narrower(self, outcome):
        widest = self.cold.printed["vector_bits"]
        return outcome.printed["graph_hits"] == 0 and outcome.printed["vector_bits"] < widest


@pytest.fixture(scope="module")
def releases(peer, build, tmp_path_factory):
    made = {}

    def release(name):
        if name not in made:
            made[name] = Torch(peer(PEERS[name]), build / "preheat", tmp_path_factory.mktemp(name))
        return made[name]

    return release


@pytest.fixture(params=PEERS)
def torch(request, releases):
    return releases(request.param)


def test_a_fresh_machine_compiles_nothing_says_nothing_and_adds_nothing(torch):
    assert torch.cold.printed["builds"] > 0 and torch.cold.report["compiled"] > 1
    before = torch.bundle.stat()

    warm = torch.run(torch.bundle, *torch.app, update=True, **torch.with_header)

    assert warm.is_full_hit and warm.report["seconds_saved"] > 1
    assert warm.printed == torch.cold.printed | {"builds": 0, "graph_hits": 1}
    assert torch.bundle.stat().st_mtime_ns == before.st_mtime_ns


def test_vectors_that_a_script_or_the_program_narrows_miss_and_then_join_the_bundle(torch):
    bundle, narrower = torch.copy_of_bundle(), torch.narrower()
    script = "sh", "-c", f'export ATEN_CPU_CAPABILITY={narrower}; exec "$@"', "-", *torch.app
    program = *torch.app, "--before", f"os.environ['ATEN_CPU_CAPABILITY'] = '{narrower}'"

    first = torch.run(bundle, *script, update=True)

    assert torch.is_cold_and_narrower(first) and "made for vectors" in first.said[0]
    by_program = torch.run(bundle, *program)
    assert by_program.printed["vector_bits"] == first.printed["vector_bits"]
    assert torch.run(bundle, *script).is_full_hit and torch.run(bundle, *torch.app).is_full_hit


def test_a_compiler_that_lacks_the_widest_vectors_misses(torch):
    lacked = {"avx2": "-mavx512f", "default": "-mavx2"}[torch.narrower()]
    compiler = torch.folder / "older-g++"
    compiler.write_text(f'#!/bin/sh\ncase " $* " in *" {lacked} "*) exit 1;; esac\nexec g++ "$@"\n')
    compiler.chmod(0o755)
    assert torch.is_cold_and_narrower(torch.run(torch.bundle, *torch.app, CXX=compiler))


def test_a_bundle_from_a_host_whose_probes_timed_out_misses_elsewhere(torch):
    torch.narrower()
    times_out = (
        "import torch._inductor.codecache, torch._inductor.cpu_vec_isa as isa;"
        "isa.VecISA._probe_load = lambda *_: False"
    )
    loaded = torch.run("loaded", *torch.app, "--before", times_out, update=True)
    assert loaded.printed["vector_bits"] == 0

    elsewhere = torch.run("loaded", *torch.app)

    assert elsewhere.printed["graph_hits"] == 0 and "made for vectors none" in elsewhere.said[0]


def test_a_graph_with_no_cpu_code_has_one_key_for_every_cpu(torch):
    command = torch.python, WORKLOADS / "graph_keys.py"
    widest = torch.run(torch.bundle, *command).printed
    narrow = torch.run(torch.bundle, *command, ATEN_CPU_CAPABILITY=torch.narrower()).printed
    assert widest["meta"] == narrow["meta"] and widest["cpu"] != narrow["cpu"]


def test_a_refresh_replaces_stale_graphs(torch):
    bundle, app = torch.copy_of_bundle(), (torch.python, WORKLOADS / "custom_gradient.py")
    same_machine = torch.fresh()
    assert torch.run(bundle, *app, 2, update=True, **same_machine).printed == [2]

    assert torch.run(bundle, *app, 3, update=True, PREHEAT_MODE="refresh").printed == [3]

    later = torch.run(bundle, *app, 3, **same_machine)
    assert later.printed == [3] and later.is_full_hit


def replace_file(link, text):
    """Writing through the link would change the original."""
    link.unlink()
    link.write_text(text)


def test_the_same_build_hits_at_another_path_and_misses_once_it_is_upgraded_there(torch):
    moved = torch.folder / "moved"
    subprocess.run(["cp", "--recursive", "--symbolic-link", torch.prefix, moved], check=True)
    # Python takes its prefix from where its program really is.
    python = moved / "bin/python"
    python.unlink()
    shutil.copy(torch.python, python)
    # Conda writes the prefix into these as it installs.
    for settings in moved.glob("lib/python3.*/_sysconfigdata*.py"):
        # Conda's link lib/python3.1 leads back into the original, which must stay as it is.
        if settings.parent.resolve().is_relative_to(moved):
            replace_file(settings, settings.read_text().replace(str(torch.prefix), str(moved)))
    preload = f"{torch.variables['LD_PRELOAD']} libjemalloc.so.2"
    where = "--before", f"assert torch.__file__.startswith('{moved}')"
    app = python, torch.app[1], *where
    machine = torch.fresh(LD_PRELOAD=preload)
    assert torch.run(torch.bundle, *app, **machine).report["tools"]["inductor"]["compiled"] == 0

    header = next(moved.glob("**/include/torch/csrc/inductor/cpp_prefix.h"))
    assert header.parent.resolve().is_relative_to(moved)
    replace_file(header, f"{header.read_text()}\n// A later release.\n")

    upgraded = torch.run(torch.bundle, *app, **machine)
    assert upgraded.printed["builds"] >= 2 and "made for PyTorch build" in upgraded.said[0]


def test_a_model_from_hugging_face(torch, peer):
    bundle, app = torch.copy_of_bundle(), (*torch.app, "--model", peer("model"))
    assert torch.run(bundle, *app, update=True, **torch.with_header).report["compiled"] > 2
    warm = torch.run(bundle, *app)
    assert warm.is_full_hit and warm.printed["builds"] == 0


def test_cpp_wrapper(torch):
    bundle, wrapper = torch.copy_of_bundle(), {"TORCHINDUCTOR_CPP_WRAPPER": 1}
    assert torch.run(bundle, *torch.app, update=True, **wrapper).printed["builds"] > 0
    warm = torch.run(bundle, *torch.app, **wrapper, **torch.with_header)
    assert warm.is_full_hit and warm.printed["builds"] == 0


def test_training_on_two_ranks_with_run_outside_torchrun_and_with_one_for_each_rank(torch):
    bundle, step = torch.copy_of_bundle(), (torch.app[1], "--train")
    loopback = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1}
    torchrun = "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"
    meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"

    cold = torch.run(bundle, torch.python, *torchrun, *meeting, *step, update=True, **loopback)
    assert [line.split()[1] for line in cold.said] == ["compiled", "added"]

    machine = torch.fresh(MEETING=f"file://{torch.folder}/meeting", **loopback)
    with ThreadPoolExecutor() as pool:
        ranks = pool.map(
            lambda n: torch.run(bundle, torch.python, *step, update=True, RANK=n, **machine), "01"
        )
        assert [(rank.is_full_hit, rank.printed["graph_hits"]) for rank in ranks] == [(True, 2)] * 2


def test_the_folders_that_vllm_and_sglang_give_inductor_are_filled_and_collected(torch):
    def moving(root):
        folder = f"os.environ['{root}'] + '/torch_compile_cache/ab/rank_0_0/inductor_cache'"
        return *torch.app, "--before", f"os.environ['TORCHINDUCTOR_CACHE_DIR'] = {folder}"

    bundle, threads = torch.copy_of_bundle(), {"OMP_NUM_THREADS": 1}
    cold = torch.run(bundle, *moving("VLLM_CACHE_ROOT"), update=True, **threads)
    assert cold.printed["graph_hits"] == 0 and "made for threads" in cold.said[0]
    assert torch.run(bundle, *moving("SGLANG_CACHE_DIR"), **threads).is_full_hit


@only_newest
@pytest.mark.parametrize(
    "launcher, flags, cause",
    [
        ((), ("-I",), "without preheat's hook"),
        (("env", "PYTHONPATH="), (), "without preheat's hook"),
        ((), (), "and this is 2.99.0"),
    ],
)
def test_with_no_hook_or_an_unknown_inductor_a_run_is_cold_and_says_why(
    torch, launcher, flags, cause
):
    bundle = torch.copy_of_bundle()
    later = "from torch.torch_version import TorchVersion as V; torch.__version__ = V('2.99.0')"
    command = *launcher, torch.python, *flags, torch.app[1], "--before", later * ("2.99" in cause)

    # Scalar code needs no probes, which saves their time.
    cold = torch.run(bundle, *command, update=True, TORCHINDUCTOR_VEC_ISA_OK=0)

    assert cold.printed["graph_hits"] == 0 and cold.report["tools"]["inductor"]["compiled"] > 0
    assert len(cold.said) == 1 and cause in cold.said[0]
    assert bundle.read_bytes() == torch.bundle.read_bytes()


@only_newest
def test_a_bundle_from_another_release_is_named_as_the_cause(torch, releases):
    missed = torch.run(releases("oldest").bundle, *torch.app)
    assert len(missed.said) == 1 and "made for PyTorch 2.13.0, this is 2." in missed.said[0]


@only_newest
def test_the_weights_that_aot_inductor_builds_in_never_travel(torch):
    bundle = torch.copy_of_bundle()
    torch.run(bundle, torch.python, WORKLOADS / "aot_inductor.py", update=True)
    assert bundle.read_bytes() == torch.bundle.read_bytes()


@only_newest
def test_what_was_made_without_the_hook_compiles_once_more_and_keeps_to_its_kind_of_host(torch):
    folder, other = torch.folder / "unhooked", {"ATEN_CPU_CAPABILITY": torch.narrower()}
    torch.alone(*torch.app, "--save", "blob", TORCHINDUCTOR_CACHE_DIR=folder)
    torch.preheat("pack", folder, "-o", "packed")
    torch.preheat("convert", "blob", "-o", "converted", "--to", "preheat")

    torch.preheat("unpack", "packed", "-o", "there", status=1, **other)
    torch.preheat("convert", "converted", "-o", "there.bin", "--to", "torch", status=1, **other)
    assert not (torch.folder / "there").exists()
    assert b"cpp_prefix" not in (torch.folder / "there.bin").read_bytes()
    torch.preheat("convert", "converted", "-o", "here.bin", "--to", "torch")
    assert torch.alone(*torch.app, "--load", "here.bin")["graph_hits"] == 1

    again = torch.run("packed", *torch.app, update=True)
    assert again.printed["graph_hits"] == 0 and "cannot be vouched for" in again.said[0]
    assert torch.run("packed", *torch.app, TORCHINDUCTOR_CACHE_DIR=folder).is_full_hit


@pytest.mark.parametrize("torch", ["oldest"], indirect=True)
def test_a_secret_that_inductor_copied_stops_the_update(torch):
    bundle, app = torch.copy_of_bundle(), (torch.python, WORKLOADS / "custom_gradient.py", 2)
    leaky = torch.run(bundle, *app, update=True, TORCH_HUB_TOKEN="hf_made_up_value")
    assert "TORCH_HUB_TOKEN" in leaky.said[-1] and "hf_made_up_value" not in leaky.said[-1]
    assert bundle.read_bytes() == torch.bundle.read_bytes()
