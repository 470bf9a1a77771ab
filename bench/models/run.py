"""The time from `torch.compile` to its first result, for four real models on PyPI's PyTorch."""

import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from machines import fresh_machine, outcome_of, seconds_before_command, under_run
from report import peer, report

APP = Path(__file__).with_name("first_result.py")
MODELS = "mlp", "resnet18", "gpt2", "bert"
HEADER = "TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS"


def measure(model: str, scratch: Path) -> dict[str, float]:
    """PyTorch's sides run with the precompiled header on and off, and the faster counts."""
    app = peer("torch-newest") / "bin/python", APP, model
    bundle = scratch / f"{model}.preheat"
    samples: dict[str, list[float]] = defaultdict(list)

    def sample(side: str, env: dict[str, str], *command: object, misses: int = 0) -> None:
        outcome = outcome_of(env, *command)
        assert outcome["misses"] == misses, (side, outcome)
        samples[side].append(outcome["seconds"])
        samples[f"{side} process"].append(outcome["process"])

    warm = {header: fresh_machine(scratch, **{HEADER: header}) for header in "01"}
    for header, machine in warm.items():
        sample(f"cold{header}", machine, *app, "save", scratch / header, misses=1)
    sample("miss", fresh_machine(scratch), *under_run(bundle, "--update"), *app, misses=1)

    for turn in range(3):
        sample("ours", fresh_machine(scratch), *under_run(bundle, "--require-hit"), *app)
        for header, machine in warm.items():
            sample(f"warm{header}", machine, *app)
            # A setting that has lost by far is not worth minutes more.
            if turn == 0 or samples[f"blob{header}"][0] < 1.1 * min(
                samples["blob0"] + samples["blob1"]
            ):
                env = fresh_machine(scratch, **{HEADER: header})
                sample(f"blob{header}", env, *app, "load", scratch / header)

    times = {side: median(seconds) for side, seconds in samples.items()}
    times["ours"] += seconds_before_command(bundle, scratch)
    for side in "warm", "blob":
        for span in "", " process":
            times[side + span] = min(times[f"{side}{header}{span}"] for header in "01")
    return times


def compare_first_results(scratch: Path) -> None:
    blob, warm, work = "PyTorch's blob", "a warm folder", "first result on a fresh machine"
    times = {}
    for model in MODELS:
        of = times[model] = measure(model, scratch)
        target = 1 / 5 if model == "bert" else None
        report(f"{work}, {model}", blob, of["ours"], of["blob"], at_most=target)
        report(f"{work}, {model}", warm, of["ours"], of["warm"])

    def mean(side: str) -> float:
        return geometric_mean(times[model][side] for model in MODELS)

    report(f"{work}, mean", blob, mean("ours"), mean("blob"), at_most=1 / 7)
    report(f"{work}, mean", warm, mean("ours"), mean("warm"), at_most=0.8)
    report("the whole process, mean", blob, mean("ours process"), mean("blob process"))
    miss = "the whole process on a full miss, with `--update`, mean"
    report(miss, "no preheat", mean("miss process"), mean("cold1 process"), at_most=1.05)


def compare_without_bytecode(scratch: Path) -> None:
    bare = scratch / "bare"
    subprocess.run(["cp", "--recursive", "--link", peer("torch-newest"), bare], check=True)
    subprocess.run(["find", bare, "-name", "*.pyc", "-delete"], check=True)
    app, bundle = (bare / "bin/python", APP, "bert"), scratch / "bare.preheat"
    warm = fresh_machine(scratch, PYTHONDONTWRITEBYTECODE=1, **{HEADER: 0})
    outcome_of(warm, *app)
    outcome_of(
        fresh_machine(scratch, PYTHONDONTWRITEBYTECODE=1), *under_run(bundle, "--update"), *app
    )

    ours, theirs = [], []
    for _ in range(3):
        env = fresh_machine(scratch, PYTHONDONTWRITEBYTECODE=1)
        ours.append(outcome_of(env, *under_run(bundle, "--require-hit"), *app)["process"])
        theirs.append(outcome_of(warm, *app)["process"])
    work = "the whole process with no bytecode installed, bert"
    report(work, "a warm folder", median(ours), median(theirs), at_most=0.65)


if __name__ == "__main__":
    for part in compare_first_results, compare_without_bytecode:
        # Beside the peers, so that hard links reach them.
        with TemporaryDirectory(dir=peer("torch-newest").parent) as folder:
            part(Path(folder))
