"""Real PyTorch and real Triton, each run on a machine as fresh as variables can make it."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

WORKLOADS = Path(__file__).parent / "workloads"


def fresh_machine(folder):
    """Variables under which no earlier run's cache can be found."""
    machine = Path(tempfile.mkdtemp(dir=folder))
    (machine / "tmp").mkdir()
    tools = ("PREHEAT_", "TORCH", "TRITON", "ATEN_", "XDG_")
    env = {name: None for name in os.environ if name.startswith(tools)}
    return env | {"HOME": machine, "TMPDIR": machine / "tmp"}


def run_directly(command, env):
    merged = {k: str(v) for k, v in (os.environ | env).items() if v is not None}
    return json.loads(subprocess.check_output(command, env=merged))


class Torch:
    """The workload, and one cold run of it at this CPU's widest vectors."""

    def __init__(self, prefix, program, folder):
        self.prefix, self.folder = prefix, folder
        self.app = [prefix / "bin/python", WORKLOADS / "torch_app.py"]
        self.bundle, self.blob = folder / "model.preheat", folder / "model.bin"
        record = [program, "run", "--bundle", self.bundle, "--update", "--"]
        self.cold = run_directly([*record, *self.app, "--save", self.blob], self.machine())

    def machine(self, **more):
        # Without this library, conda-forge's build fails its vector probes and emits scalar code.
        return fresh_machine(self.folder) | {"LD_PRELOAD": self.prefix / "lib/libsleef.so", **more}


@pytest.fixture(scope="module")
def torch(peer, build, tmp_path_factory):
    return Torch(peer("torch"), build / "preheat", tmp_path_factory.mktemp("torch"))


def test_pytorch_compiles_nothing_on_a_fresh_machine(preheat, torch):
    assert torch.cold["right"] and torch.cold["builds"] > 0
    before = torch.bundle.stat()
    machine = torch.machine()

    result = preheat("run", "--bundle", torch.bundle, "--update", "--", *torch.app, env=machine)

    warm = {"builds": 0, "graph_hits": 1, "graph_misses": 0}
    assert json.loads(result.stdout) == torch.cold | warm
    assert "preheat:" not in result.stderr
    assert torch.bundle.stat().st_mtime_ns == before.st_mtime_ns
    assert not list(machine["TMPDIR"].glob("preheat-*"))


def test_narrower_vectors_get_right_numbers_and_a_class_of_their_own(preheat, torch):
    narrower = {512: "avx2", 256: "default"}.get(torch.cold["vector_bits"])
    if not narrower:
        pytest.skip("this CPU has only one vector width")
    shutil.copy(torch.bundle, preheat.folder / "fleet")

    def run(*options, **variables):
        env = torch.machine(**variables)
        result = preheat("run", "--bundle", "fleet", *options, "--", *torch.app, env=env)
        return json.loads(result.stdout), result.stderr

    first, messages = run("--update", ATEN_CPU_CAPABILITY=narrower)
    assert "another kind of host" in messages and "ATEN_CPU_CAPABILITY" in messages
    assert first["right"] and first["graph_hits"] == 0
    assert first["vector_bits"] < torch.cold["vector_bits"]

    for variables in ({"ATEN_CPU_CAPABILITY": narrower}, {}):
        again, _ = run(**variables)
        assert again["right"] and again["builds"] == 0 and again["graph_hits"] == 1


def test_pytorch_loads_a_blob_that_preheat_wrote(preheat, torch):
    preheat("convert", torch.blob, "-o", "bundle", "--to", "preheat")
    preheat("convert", "bundle", "-o", "ours.bin", "--to", "torch")

    machine = torch.machine(TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS=0)
    loaded = run_directly([*torch.app, "--load", preheat.folder / "ours.bin"], machine)

    assert loaded["right"] and (loaded["graph_hits"], loaded["graph_misses"]) == (1, 0)


def test_a_secret_that_inductor_copied_stops_the_bundle(preheat, torch):
    # With the compiled code at hand and the graphs gone, only the graph's entry is written anew.
    cache = preheat.folder / "unpacked/inductor"
    preheat("unpack", torch.bundle, "-o", cache.parent, env=torch.machine())
    for graphs in ("fxgraph", "aotautograd"):
        shutil.rmtree(cache / graphs)
    variables = {"TORCHINDUCTOR_CACHE_DIR": cache, "TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS": 0}
    run_directly(torch.app, torch.machine(TORCH_HUB_TOKEN="hf_made_up_value", **variables))

    result = preheat("pack", cache, "-o", "leaky", status=2)

    assert "TORCH_HUB_TOKEN" in result.stderr and "hf_made_up_value" not in result.stderr
    assert not (preheat.folder / "leaky").exists()


@pytest.fixture
def triton_app(peer):
    return [peer("triton") / "bin/python", WORKLOADS / "triton_app.py"]


def test_triton_compiles_nothing_on_a_fresh_machine_of_any_class(preheat, triton_app, tmp_path):
    def run(*options, **variables):
        env = fresh_machine(tmp_path) | variables
        return json.loads(
            preheat("run", "--bundle", "b", *options, "--", *triton_app, env=env).stdout
        )

    cold = run("--update")

    assert cold["compiled"] == 3
    assert run(ATEN_CPU_CAPABILITY="default") == cold | {"compiled": 0}


def test_a_triton_cache_hits_after_pack_and_unpack(preheat, triton_app, tmp_path):
    def run_on(folder):
        env = fresh_machine(tmp_path) | {"TRITON_CACHE_DIR": tmp_path / folder}
        return run_directly(triton_app, env)

    warm = run_on("made") | {"compiled": 0}
    preheat("pack", "made", "-o", "b")
    preheat("unpack", "b", "-o", 'a "new" plâce')
    (tmp_path / "made").rename(tmp_path / "moved by hand")

    assert run_on('a "new" plâce') == warm
    assert run_on("moved by hand")["compiled"] == 3


def test_the_kernels_that_inductor_keeps_for_a_gpu_hit_under_run(preheat, triton_app, tmp_path):
    # Inductor makes this choice of folder itself, when it compiles for GPU 0.
    env = fresh_machine(tmp_path) | {"TRITON_CACHE_DIR": tmp_path / "made/triton/0"}
    warm = run_directly(triton_app, env) | {"compiled": 0}
    (tmp_path / "made/fxgraph").mkdir()
    (tmp_path / "made/fxgraph/graph").touch()
    preheat("pack", "made", "-o", "b")
    preheat("unpack", "b", "-o", "out")
    shutil.rmtree(tmp_path / "made")

    under_run = preheat("run", "--bundle", "b", "--", *triton_app, env=fresh_machine(tmp_path))
    assert json.loads(under_run.stdout) == warm
    assert run_directly(triton_app, env | {"TRITON_CACHE_DIR": tmp_path / "out/triton/0"}) == warm
