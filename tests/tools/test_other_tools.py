"""Real JAX, Numba, Warp and C++ extensions. Each workload computes 2.75 * FACTOR + 1."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from machines import WORKLOADS

PEERS = {"jax": "tools", "numba": "tools", "warp": "tools", "torch_extensions": "torch-newest"}


def set_factor(checkout, factor):
    """With the size and an old time that any other factor has too."""
    for name, text in ("settings.py", "FACTOR = {}\n"), ("settings.h", "#define FACTOR {}\n"):
        (checkout / name).write_text(text.format(factor))
        os.utime(checkout / name, (1, 1))


@pytest.fixture
def checkout(peer, machines):
    """Gives the command for a tool's workload, in a checkout at a path of its own."""
    machines.variables.update(PYTHONDONTWRITEBYTECODE=1, JAX_PLATFORMS="cpu")

    def make(tool, factor):
        folder = Path(tempfile.mkdtemp(dir=machines.folder))
        set_factor(folder, factor)
        return peer(PEERS[tool]) / "bin/python", Path(
            shutil.copy(WORKLOADS / f"{tool}_app.py", folder)
        )

    return make


@pytest.mark.parametrize("tool", PEERS)
def test_a_fresh_machine_compiles_nothing_until_the_source_changes(machines, checkout, tool):
    cold = machines.run("b", *checkout(tool, 2), update=True)
    assert cold.printed == {"value": 6.5, "compiled": 1}
    assert cold.report["tools"][tool]["compiled"] == cold.report["compiled"] == 1

    app, machine = checkout(tool, 2), machines.fresh()
    warm = machines.run("b", *app, update=True, **machine)
    assert warm.printed == {"value": 6.5, "compiled": 0} and warm.is_full_hit

    set_factor(app[1].parent, 4)
    for variables in machine, {}:
        assert machines.run("b", *app, **variables).printed == {"value": 12, "compiled": 1}


def test_a_merge_of_two_numba_runs_never_mixes_their_files(machines, checkout):
    app = checkout("numba", 2)
    machines.run("integer first", *app, "--integer-first", update=True)
    machines.run("float alone", *app, update=True)

    for order in ("integer first", "float alone"), ("float alone", "integer first"):
        machines.preheat("merge", "-o", "both", *order)
        assert machines.run("both", *app).printed == {"value": 6.5, "compiled": 0}


def test_numbas_options_count_wherever_they_come_from(machines, checkout):
    app = checkout("numba", 2)
    machines.run("b", *app, update=True)
    assert machines.run("b", *app, "--fast").printed["compiled"] == 1


def test_a_torn_entry_of_jaxs_is_written_again_before_it_travels(machines, checkout):
    app, machine = checkout("jax", 2), machines.fresh()
    machines.run("b", *app, update=True, **machine)
    os.truncate(next(Path(machine["HOME"]).rglob("jit_*-cache")), 100)

    assert machines.run("b", *app, update=True, **machine).report["compiled"] == 1
    assert machines.run("b", *app).is_full_hit


def test_a_path_that_is_built_into_an_extension_misses_in_another_checkout(
    machines, peer, tmp_path
):
    code = """
import ctypes, json, os, sys, torch.utils.cpp_extension as extensions
source, flags = f"{sys.argv[1]}/where.cpp", [f"-DHERE='\\"{sys.argv[1]}\\"'"]
print('extern "C" const char* where() { return HERE; }', file=open(source, "w"), flush=True)
library = ctypes.CDLL(extensions.load("where", [source], flags, is_python_module=False))
library.where.restype = ctypes.c_char_p
print(json.dumps(library.where().decode()))
"""
    for folder in tempfile.mkdtemp(dir=tmp_path), tempfile.mkdtemp(dir=tmp_path):
        command = peer("torch-newest") / "bin/python", "-c", code, folder
        assert machines.run("b", *command, update=True).printed == folder


def test_unpack_says_that_jaxs_folder_hits_only_at_its_old_path(machines, checkout, tmp_path):
    settings = {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": 0}
    app, made = checkout("jax", 2), tmp_path / "made"
    machines.alone(*app, JAX_COMPILATION_CACHE_DIR=made, **settings)
    machines.preheat("pack", made, "-o", "b")
    shutil.rmtree(made)

    assert f"only at their old path, {made}" in machines.preheat("unpack", "b", "-o", "new").stderr
    assert machines.preheat("unpack", "b", "-o", made).stderr == ""
    assert machines.alone(*app, JAX_COMPILATION_CACHE_DIR=made, **settings)["compiled"] == 0
