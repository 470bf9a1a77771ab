"""AutoHeuristic beside PyTorch's, and its trainer beside pandas with scikit-learn.

Each command also runs on a made-up log of 2 million rows, beside one of 200,000.

$PREHEAT_BENCH_DATA/heuristics holds real logs, as NAME.txt.xz, and score.py, which holds out a
fifth of a log's contexts and grades the answers for them.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from made_up_log import write_log
from report import PREHEAT, TENFOLD, cost, counters, output_of, peer, report, seconds_of

HERE = Path(__file__).parent
REGRET_TARGETS = {"mixed_mm_h100": 0.55, "flex_attention_a100": 0.42, "pad_mm_a100": 0.35}
BESIDE_PYTORCH = {
    "log_a_row": ("log a row", "PyTorch's save_data", 0.2),
    "decide_again": ("decide for one context, model loaded", "PyTorch's get_choice", 0.2),
    "decide": ("decide for each held-out context in turn", "PyTorch's get_choice", 0.2),
    "construct_and_decide": ("make a heuristic and decide", "PyTorch's AutoHeuristic", None),
}
COMMANDS = [
    "train LOG -o MODEL",
    "evaluate LOG",
    "evaluate MODEL LOG",
    "predict MODEL LOG",
    "show MODEL",
    "install MODEL",
    "codegen MODEL",
]


def grow_tenfold(scratch: Path) -> None:
    small, large = scratch / "small", scratch / "large"
    for folder, rows in (small, 200_000), (large, 2_000_000):
        folder.mkdir()
        write_log(folder / "LOG", rows)
    for command in COMMANDS:
        words = PREHEAT, "--dir", "cache", "heuristic", *command.split()
        small_time, small_memory = cost(*words, cwd=small)
        large_time, large_memory = cost(*words, cwd=large)
        work = f"`heuristic {command}`, 2 million rows"
        report(work, "200,000 rows", large_time, small_time, at_most=TENFOLD)
        # A child's peak counts this script's memory, which is more than a model alone takes.
        if "LOG" in command:
            report(f"{work}: memory", "200,000 rows", large_memory, small_memory, unit="B")


def train_and_grade(data: Path, name: str, split: Path) -> None:
    score = sys.executable, data / "score.py"
    log, train, model = data / f"{name}.txt.xz", split / "train.txt", split / "model"
    output_of(*score, "split", log, split)

    ours = seconds_of(lambda: output_of(PREHEAT, "heuristic", "train", train, "-o", model), 3)
    theirs = float(output_of(peer("bench") / "bin/python", HERE / "sklearn_forest.py", train))
    report(
        f"read and train on {name}", "pandas and 40 scikit-learn trees", ours, theirs, at_most=0.5
    )

    answers = split / "answers"
    answers.write_text(output_of(PREHEAT, "heuristic", "predict", model, split / "questions.txt"))
    regret = json.loads(output_of(*score, "grade", log, answers))["regret_percent"]
    work = f"held-out regret on {name}, in percent"
    report(work, "the target", regret, REGRET_TARGETS[name], unit="", at_most=1)


def compare_with_pytorch(scratch: Path, split: Path | None) -> None:
    questions = [split / "questions.txt"] if split else []
    command = peer("torch") / "bin/python", HERE / "pytorch_heuristic.py", scratch / "log.txt"
    theirs = json.loads(output_of(*command, *questions))
    ours = counters(
        "heuristic_bench", "|".join(theirs), env={**os.environ, "SPLIT_DIR": str(split)}
    )
    for name, seconds in theirs.items():
        work, beside, target = BESIDE_PYTORCH[name]
        report(work, beside, ours[name]["real_time"] * 1e-9, seconds, at_most=target)


def main(scratch: Path) -> None:
    grow_tenfold(scratch)
    data = Path(os.environ.get("PREHEAT_BENCH_DATA", scratch)) / "heuristics"
    if not data.is_dir():
        print("skipping training and decisions: PREHEAT_BENCH_DATA has no logs", file=sys.stderr)
        compare_with_pytorch(scratch, None)
        return
    for name in REGRET_TARGETS:
        train_and_grade(data, name, scratch / name)
    compare_with_pytorch(scratch, scratch / "mixed_mm_h100")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
