"""Real Triton, compiling for a GPU that need not be there."""

import pytest
from machines import WORKLOADS


@pytest.fixture(params=["triton", "torch-newest"], ids=["3.6", "latest"])
def app(request, peer):
    return peer(request.param) / "bin/python", WORKLOADS / "triton_app.py"


def test_a_fresh_machine_of_any_class_compiles_nothing(machines, app):
    cold = machines.run("b", *app, update=True)
    warm = machines.run("b", *app, ATEN_CPU_CAPABILITY="default")

    assert cold.printed["compiled"] == cold.report["tools"]["triton"]["compiled"] == 3
    assert warm.is_full_hit and warm.printed == cold.printed | {"compiled": 0}
    assert warm.report["tools"]["triton"]["reused"] == 3


def test_a_folder_hits_after_pack_under_run_and_after_unpack(machines, app, tmp_path):
    # Inductor makes this choice of folder itself, when it compiles for GPU 0.
    warm = machines.alone(*app, TRITON_CACHE_DIR=tmp_path / "made/triton/0") | {"compiled": 0}
    machines.preheat("pack", "made", "-o", "b")
    machines.preheat("unpack", "b", "-o", 'a "new" plâce', ATEN_CPU_CAPABILITY="default")
    (tmp_path / "made").rename(tmp_path / "moved by hand")

    assert machines.run("b", *app).printed == warm
    assert machines.alone(*app, TRITON_CACHE_DIR=tmp_path / 'a "new" plâce/triton/0') == warm
    assert machines.alone(*app, TRITON_CACHE_DIR=tmp_path / "moved by hand/triton/0") != warm


def test_a_torn_kernel_is_left_out_and_compiles_again(machines, app, tmp_path):
    cold = machines.alone(*app, TRITON_CACHE_DIR=tmp_path / "made")
    next(tmp_path.glob("made/*/double.json")).write_text("")
    assert "torn" in machines.preheat("pack", "made", "-o", "b").stderr
    assert machines.run("b", *app).printed == cold | {"compiled": 1}
