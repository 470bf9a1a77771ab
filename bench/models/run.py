"""The time from `torch.compile` to its first result, for three real models."""

import json
import os
import sys
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter
from typing import Any

from report import PREHEAT, output_of, peer, report, seconds_of

Times = dict[str, float]


def fresh_machine(scratch: Path) -> dict[str, str]:
    home = mkdtemp(dir=scratch)
    # Without this library, conda-forge's build fails its vector probes and emits scalar code.
    sleef = str(peer("torch") / "lib/libsleef.so")
    return {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, "LD_PRELOAD": sleef}


def run_model(env: dict[str, str], *command: object) -> dict[str, Any]:
    start = perf_counter()
    result: dict[str, Any] = json.loads(output_of(*command, env=env).splitlines()[-1])
    assert result["max_abs_diff"] < 1e-3, result
    return result | {"process": perf_counter() - start}


def measure(script: Path, model: str, scratch: Path) -> dict[str, Times]:
    app = peer("torch") / "bin/python", script, model
    blob, bundle = scratch / f"{model}.bin", scratch / f"{model}.preheat"
    run = PREHEAT, "run", "--bundle", bundle

    # PyTorch's side keeps its defaults. Its precompiled header is part of every key, so it cannot
    # share a cold run with ours.
    warm_machine = fresh_machine(scratch)
    run_model(warm_machine, *app, "--save-mega", blob)
    from_blob = run_model(fresh_machine(scratch), *app, "--load-mega", blob)
    assert from_blob["fxgraph_misses"] == 0, from_blob
    run_model(fresh_machine(scratch), *run, "--update", "--", *app)

    ours, warm = [], []
    for _ in range(3):
        ours.append(run_model(fresh_machine(scratch), *run, "--", *app))
        warm.append(run_model(warm_machine, *app))
        assert ours[-1]["cxx_compiles"] == ours[-1]["fxgraph_misses"] == 0, ours
    env = fresh_machine(scratch)
    own_time = seconds_of(lambda: output_of(*run, "--", "true", env=env), repeats=3)

    def medians(results: list[dict[str, Any]]) -> Times:
        return {span: median(r[span] for r in results) for span in ("seconds", "process")}

    times = {"ours": medians(ours), "blob": medians([from_blob]), "warm": medians(warm)}
    times["ours"]["seconds"] += own_time
    return times


def compare_first_results(corpus: Path, scratch: Path) -> None:
    models = "mlp", "resnet18", "gpt2"
    blob, work = "load_cache_artifacts", "first result on a fresh machine"
    times = {}
    for model in models:
        of = times[model] = measure(corpus / "first_result.py", model, scratch)
        for beside, side in ((blob, "blob"), ("a warm folder", "warm")):
            report(f"{work}, {model}", beside, of["ours"]["seconds"], of[side]["seconds"])

    def mean(side: str, span: str = "seconds") -> float:
        return geometric_mean(times[model][side][span] for model in models)

    report(f"{work}, mean of 3 models", blob, mean("ours"), mean("blob"), at_most=1 / 5)
    report(f"{work}, mean of 3 models", "a warm folder", mean("ours"), mean("warm"), at_most=1.15)
    whole = "the whole process with Python's imports, mean of 3 models"
    report(whole, blob, mean("ours", "process"), mean("blob", "process"))


if __name__ == "__main__":
    if data := os.environ.get("PREHEAT_BENCH_DATA"):
        with TemporaryDirectory() as folder:
            compare_first_results(Path(data, "corpus"), Path(folder))
    else:
        print("skipping the models: PREHEAT_BENCH_DATA is not set", file=sys.stderr)
