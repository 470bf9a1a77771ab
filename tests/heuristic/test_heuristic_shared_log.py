"""One log, appended to by many processes and by PyTorch."""

import os
import subprocess

import pytest

PYTORCH = """
import sys
import torch._inductor.autoheuristic.autoheuristic as ah
from torch._inductor import config

ah.get_gpu_shared_memory = lambda: 0  # It asks Triton's driver, which needs a GPU.
context = ah.AHContext()
context.add_feature("m", 0)
context.add_feature("dtype", ah.torch.float16, is_categorical=True)
context.add_feature("scale", 1e-5)
context.add_feature("größe", True, is_categorical=True)
for config.autoheuristic_log_path in sys.argv[1:]:
    ah.AutoHeuristic(None, ["torch"], ah.LocalFeedback(lambda choice: 0.25), context, "mm")
"""


@pytest.fixture
def appender(build):
    return build / "tests/heuristic/log_appender"


def test_many_processes_leave_one_header_and_every_row(appender, tmp_path):
    log = tmp_path / "new/mm.txt"
    writers = [subprocess.Popen([appender, log, f"writer{i}", "300"]) for i in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    rows = [f"{m},torch.float16,1e-05,True,writer{i},0.25" for m in range(300) for i in range(8)]
    assert sorted(log.read_text().splitlines()[2:]) == sorted(rows)


def test_pytorch_and_preheat_append_to_each_others_logs(appender, peer, preheat, tmp_path):
    ours, theirs = tmp_path / "ours.txt", tmp_path / "theirs.txt"
    subprocess.run([appender, ours, "preheat", "1"], check=True)
    env = {**os.environ, "TORCHINDUCTOR_AUTOHEURISTIC_COLLECT": "mm", "PYTHONUTF8": "1"}
    subprocess.run([peer("torch") / "bin/python", "-c", PYTORCH, ours, theirs], env=env, check=True)
    subprocess.run([appender, theirs, "preheat", "1"], check=True)

    metadata, names, first, second = ours.read_text().splitlines()
    assert first.replace("preheat", "torch") == second
    assert theirs.read_text().splitlines() == [metadata, names, second, first]
    preheat("heuristic", "train", ours, theirs, "-o", "model")


def test_a_heuristic_asks_once_for_the_gpu_of_its_thread(appender, build, preheat):
    driver = build / "tests/device/stand_in"
    if not (driver / "libcuda.so.1").exists():
        pytest.skip("the stand-in driver needs the CUDA toolkit")
    preheat.program = appender
    env = {"LD_LIBRARY_PATH": driver, "STAND_IN_CURRENT": 1, "PREHEAT_HEURISTIC_COLLECT": "mm"}
    assert preheat(env=env).stderr.count("cuCtxGetDevice") == 1
    log = preheat.cache / "autoheuristic/Stand-in_B/mm.txt"
    assert log.read_text().startswith('{"shared_memory": 101376, "device_capa": [8, 6]')
