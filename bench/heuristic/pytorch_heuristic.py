"""Prints the seconds that PyTorch's AutoHeuristic takes for what heuristic_bench does, as JSON.

usage: pytorch_heuristic.py LOG_TO_WRITE [QUESTIONS]

QUESTIONS is a log of mixed_mm on an H100, for which PyTorch ships a model.
"""

import json
import sys
from pathlib import Path

import torch
from report import seconds_of
from torch._inductor import config
from torch._inductor.autoheuristic import autoheuristic as ah
from torch._inductor.autoheuristic.autoheuristic_utils import AHContext, mixed_mm_operations


def time_a_row() -> float:
    context = AHContext()
    for size in "m", "k", "n", "stride_0", "stride_1", "stride_2", "stride_3":
        context.add_feature(size, 4096)
    for dtype in "dtype_0", "dtype_1":
        context.add_feature(dtype, torch.float16, is_categorical=True)
    save = ah.AutoHeuristic(None, ["extern_mm"], None, context, "mm").save_data
    rows = range(2000)
    total: float = seconds_of(lambda: [save("extern_mm", 0.11929599940776825) for _ in rows], 5)
    return total / len(rows)


def read_questions(log: Path) -> list[tuple[AHContext, list[str]]]:
    metadata, header, *rows = log.read_text().splitlines()
    categorical = json.loads(metadata)["categorical_features"]
    offers: dict[str, list[str]] = {}
    for row in rows:
        values, choice, _ = row.rsplit(",", 2)
        offers.setdefault(values, []).append(choice)
    questions = []
    for values, choices in offers.items():
        context = AHContext()
        for name, text in zip(header.split(",")[:-2], values.split(","), strict=True):
            is_category = name in categorical
            context.add_feature(name, text if is_category else int(text), is_category)
        questions.append((context, choices))
    return questions


def time_decisions(log: Path) -> dict[str, float]:
    questions = read_questions(log)
    operations = mixed_mm_operations()

    def construct() -> list[ah.AutoHeuristic]:
        return [
            ah.AutoHeuristic(lambda: None, choices, None, context, "mixed_mm", operations)
            for context, choices in questions
        ]

    ready = construct()
    if not any(heuristic.get_choice() for heuristic in ready):
        sys.exit("PyTorch's model made no decision")
    decide = seconds_of(lambda: [heuristic.get_choice() for heuristic in ready], 25)
    both = seconds_of(lambda: [heuristic.get_choice() for heuristic in construct()], 25)
    again = seconds_of(lambda: [ready[0].get_choice() for _ in ready], 25)
    totals = {"decide_again": again, "decide": decide, "construct_and_decide": both}
    return {name: seconds / len(ready) for name, seconds in totals.items()}


if __name__ == "__main__":
    # An H100, whose driver answers at no cost.
    ah.get_gpu_shared_memory = lambda: 232448
    torch.cuda.is_available = lambda: True
    torch.cuda.get_device_capability = lambda: (9, 0)
    config.autoheuristic_use.mixed_mm = True
    config.autoheuristic_log_path = sys.argv[1]
    decisions = time_decisions(Path(sys.argv[2])) if len(sys.argv) > 2 else {}
    print(json.dumps({"log_a_row": time_a_row(), **decisions}))
