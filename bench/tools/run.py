"""Other tools under `preheat run`, on the workloads of their tests."""

import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from machines import fresh_machine, outcome_of, under_run
from report import ROOT, cost, output_of, peer, report

PEERS = {
    "triton": "torch-newest",
    "jax": "tools",
    "numba": "tools",
    "warp": "tools",
    "torch_extensions": "torch-newest",
}


def compare_first_result(tool: str, scratch: Path) -> None:
    """The whole process, whose imports are part of the way to a first result."""
    script = shutil.copy(ROOT / f"tests/tools/workloads/{tool}_app.py", scratch)
    app, bundle = (peer(PEERS[tool]) / "bin/python", script), scratch / f"{tool}.preheat"
    own_cache = {
        "JAX_COMPILATION_CACHE_DIR": scratch / "jax-cache",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": 0,
    }
    warm = fresh_machine(scratch, **own_cache)
    outcome_of(warm, *app)
    outcome_of(fresh_machine(scratch), *under_run(bundle, "--require-update"), *app)

    ours, theirs = [], []
    for _ in range(11):
        ours.append(outcome_of(fresh_machine(scratch), *under_run(bundle), *app))
        theirs.append(outcome_of(warm, *app))
        assert ours[-1]["compiled"] == 0
    medians = (median(outcome["process"] for outcome in side) for side in (ours, theirs))
    report(f"first result of {tool} on a fresh machine", "its warm cache", *medians, at_most=1.1)


def compare_bare_python(scratch: Path) -> None:
    alone, python = fresh_machine(scratch), (peer("tools") / "bin/python", "-c", "pass")
    run = under_run(scratch / "jax.preheat")
    lines = output_of(*run, "env", env=alone).splitlines()
    hooked = dict(line.split("=", 1) for line in lines)
    sides = [(hooked, python), (alone, (*run, *python)), (alone, python)]
    rounds = [[cost(*command, env=env).seconds for env, command in sides] for _ in range(200)]
    hook, whole, bare = map(median, zip(*rounds, strict=True))
    report("`python -c pass` under the hook", "alone", hook, bare, at_most=1.2)
    report("the same, with the start of `run`", "alone", whole, bare)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        Path(folder, "settings.py").write_text("FACTOR = 2\n")
        Path(folder, "settings.h").write_text("#define FACTOR 2\n")
        for name in PEERS:
            compare_first_result(name, Path(folder))
        compare_bare_python(Path(folder))
