"""`preheat heuristic`, from logs as people save them to a generated header."""

import json
import os
import random
import signal
import subprocess
from pathlib import Path

import pytest

GOLDEN = (Path(__file__).parent / "golden/mm.txt").read_text()
LINES = GOLDEN.splitlines(keepends=True)
HEADER = "".join(LINES[:2])


def write(preheat, name, text):
    (preheat.folder / name).write_bytes(text.encode())
    return name


def model_of(preheat, *texts, **options):
    logs = [write(preheat, f"log{i}.txt", text) for i, text in enumerate(texts)]
    preheat("heuristic", "train", *logs, "-o", "model", **options)
    return (preheat.folder / "model").read_bytes()


def random_log(contexts, seed, choices=("a", "b", "c"), dtypes=("f16", "f32"), name="mm"):
    dice = random.Random(seed)
    features = {"numerical_features": ["m", "k", "n"], "categorical_features": ["dtype"]}
    metadata = {"shared_memory": 0, "device_capa": [0, 0], "name": name, **features}
    lines = [json.dumps(metadata), "m,k,n,dtype,choice,feedback"]
    for _ in range(contexts):
        m, k, n = (round(2 ** dice.uniform(4, 12)) for _ in range(3))
        dtype = dice.choice(dtypes)
        padded = 0.7 if k % 2 == n % 2 == 0 or dtype == dtypes[0] else 1.4
        times = 1 + m * n / 2**18, 0.5 + 99 * (1 / m + 1 / k), 2 * padded
        for choice, time in zip(choices, times, strict=True):
            lines.append(f"{m},{k},{n},{dtype},{choice},{time}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "texts",
    [
        [GOLDEN.replace("\n", "\r\n")],
        ["\ufeff" + GOLDEN],
        ["\n" + GOLDEN.replace("\n", "\n \n")],
        [LINES[0] + "".join(" " + line.replace(",", " ,\t") for line in LINES[1:])],
        [GOLDEN.replace("inf", "nan")],
        [GOLDEN + "16,f16,64,small,nan\n16,f16,64,large,inf\n9,f8,9,never,inf\n"],
        ["".join(LINES[:7]) + "\ufeff" + HEADER + "".join(LINES[7:])],
        [HEADER + "".join(LINES[9:]), HEADER, "".join(LINES[:9])],
        ["", GOLDEN, "\ufeff", "\r\n \n"],
    ],
    ids=["crlf", "bom", "blank-lines", "spaces", "nan", "failed-runs", "cat", "several", "empty"],
)
def test_a_log_as_people_save_it_gives_the_clean_model(preheat, texts):
    assert model_of(preheat, *texts) == model_of(preheat, GOLDEN)


@pytest.mark.parametrize("joined_on", ["", GOLDEN], ids=["alone", "cat"])
def test_a_cut_off_line_is_dropped_with_a_warning(preheat, joined_on):
    clean = model_of(preheat, GOLDEN)
    log = write(preheat, "cut.txt", GOLDEN + "4096,f32,64,small,0.1" + joined_on)
    warning = preheat("heuristic", "train", log, "-o", "cut").stderr
    assert "cut.txt" in warning and "dropped" in warning
    assert (preheat.folder / "cut").read_bytes() == clean


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "log.txt:1: the log is empty"),
        (GOLDEN.replace("mm", "m" * 2**20), "log.txt:1: the header is longer than the limit"),
        (LINES[0] + "m," * 257 + "choice,feedback\n", "257 features, and the limit is 256"),
        ("".join(LINES[1:]), "log.txt:1: a heuristic log"),
        (GOLDEN.replace("\n", "\r"), "log.txt:1: the lines end in a bare CR"),
        ('{"name": \n' + LINES[1], "log.txt:1: the metadata"),
        (GOLDEN.replace('"name"', '"title"'), "log.txt:1: the metadata"),
        (GOLDEN.replace("232448", "-1.5"), "log.txt:1: the metadata"),
        (LINES[0] + LINES[1].replace(",", ";"), "log.txt:2: expected the features' names"),
        (LINES[0] + "m,k,choice,feedback\n", 'log.txt:2: the metadata\'s feature "dtype"'),
        (LINES[0] + "m,m,dtype,k,choice,feedback\n", 'log.txt:2: the column "m"'),
        (HEADER + "\n1,f16,a,1\n", "log.txt:4: expected 5 values joined by commas, but found 4"),
        (HEADER + "1,f16,2,a,1\n1,f16,2,a,1,5\n", "log.txt:4: expected 5 values"),
        (HEADER + "1x,f16,2,a,1\n", 'log.txt:3: the numerical feature "m" is "1x"'),
        (HEADER + "1,f16,2,a,fast\n", 'log.txt:3: the feedback "fast"'),
        (HEADER + "1,f16,2,a,True\n", 'log.txt:3: the feedback "True"'),
        (HEADER + "1,f16,2,a,-1\n", 'log.txt:3: the feedback "-1"'),
        (HEADER + "1,f16,2,,1\n", "log.txt:3: the choice is empty"),
        (HEADER + HEADER.replace("[9,", "[8,"), "log.txt:3: the metadata differs: device_capa"),
        (HEADER + "".join(f"1,f16,2,c{i},1\n" for i in range(4097)), "limit of 4096"),
        (HEADER + "1,f16,2,a,inf\n", "no context"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_log_is_refused_by_file_and_line(preheat, text, words):
    log = write(preheat, "log.txt", text)
    assert words in preheat("heuristic", "train", log, "-o", "model", status=2).stderr
    assert not (preheat.folder / "model").exists()


def test_training_needs_somewhere_to_put_the_model_and_spares_the_log(preheat):
    log = write(preheat, "log.txt", GOLDEN)
    assert "--install" in preheat("heuristic", "train", log, status=2).stderr
    preheat("heuristic", "train", log, "-o", "./log.txt", status=2)
    assert (preheat.folder / log).read_text() == GOLDEN


# The larger log's trees are grown branch by branch.
@pytest.mark.parametrize(("contexts", "most_regret"), [(300, 3), (34_000, 0.1)])
def test_the_number_of_cores_does_not_change_the_model(preheat, contexts, most_regret):
    log = random_log(contexts, seed=1)
    one_core = {min(os.sched_getaffinity(0))}
    alone = model_of(preheat, log, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    assert model_of(preheat, log) == alone
    fresh = write(preheat, "fresh.txt", random_log(500, seed=2))
    result = json.loads(preheat("heuristic", "evaluate", "model", fresh, "--json").stdout)
    assert result["top_1_regret_percent"] < most_regret


def test_a_log_may_be_a_pipe_or_have_any_name(preheat):
    clean = model_of(preheat, GOLDEN)
    for log in "/dev/stdin", write(preheat, "mes données.txt", GOLDEN):
        preheat("heuristic", "train", log, "-o", "mon modèle", input=GOLDEN)
        assert (preheat.folder / "mon modèle").read_bytes() == clean


def test_a_dash_is_stdout(preheat):
    clean = model_of(preheat, GOLDEN)
    log = write(preheat, "log.txt", GOLDEN)
    assert preheat("heuristic", "train", log, "-o", "-", text=False).stdout == clean
    assert "namespace" in preheat("heuristic", "codegen", "model", "-o", "-").stdout


def test_a_closed_pipe_ends_predict_quietly(preheat):
    log = random_log(10, seed=1)
    model_of(preheat, log)
    with preheat.start("heuristic", "predict", "model", "/dev/stdin") as process:
        process.stdout.close()
        assert process.communicate(log, timeout=60)[1] == ""
    assert process.returncode == -signal.SIGPIPE


def test_an_interrupted_training_leaves_the_old_model_and_nothing_else(preheat):
    old = model_of(preheat, GOLDEN)
    before = sorted(preheat.folder.iterdir())
    command = "heuristic", "train", "/dev/stdin", "-o", "model"
    with preheat.start(
        *command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        # More than a pipe holds, so the command is under way when the write returns.
        process.stdin.write(random_log(3000, seed=1))
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert sorted(preheat.folder.iterdir()) == before
    assert (preheat.folder / "model").read_bytes() == old


def test_predict_always_answers_from_the_offer_and_reads_no_feedback(preheat):
    model_of(preheat, GOLDEN)
    rows = """2e1,f16,64,large,0.001
              3000,f32,64,small,?
              2e1,f16,64,small,99
              3000,f32,64,large,
              24,f16,64,large,1
              7,f8,9999,stranger,1
              99999,f16,64,small,1
              99999,f16,64,large,1"""
    answers = preheat("heuristic", "predict", "model", write(preheat, "q.txt", HEADER + rows))
    assert answers.stdout.splitlines() == [
        "2e1,f16,64,small",
        "3000,f32,64,large",
        "24,f16,64,large",
        "7,f8,9999,stranger",
        "99999,f16,64,large",
    ]


def test_predict_says_what_does_not_fit(preheat):
    model_of(preheat, GOLDEN)
    log = write(preheat, "q.txt", GOLDEN.replace('"k"', '"n"').replace(",k,", ",n,"))
    assert 'feature "k"' in preheat("heuristic", "predict", "model", log, status=2).stderr
    assert "not a heuristic model" in preheat("heuristic", "predict", log, log, status=2).stderr
    write(preheat, log, GOLDEN.replace("[9,", "[8,"))
    assert "device_capa is 8.0" in preheat("heuristic", "predict", "model", log).stderr


def test_evaluate_cross_validates_or_scores_a_model(preheat):
    model_of(preheat, random_log(400, seed=1))
    fresh = write(preheat, "fresh.txt", random_log(200, seed=2))
    for files, contexts in (["log0.txt"], 400), (["model", fresh], 200):
        result = json.loads(preheat("heuristic", "evaluate", *files, "-k", 2, "--json").stdout)
        assert result["contexts"] == contexts
        assert result["top_k_regret_percent"] < result["top_1_regret_percent"] < 3
        assert result["best_single_choice_regret_percent"] > 20
    assert "best single choice" in preheat("heuristic", "evaluate", "model", fresh).stdout


def test_show_describes_the_model(preheat):
    model_of(preheat, GOLDEN)
    shown = json.loads(preheat("heuristic", "show", "model", "--json").stdout)
    assert (shown["name"], shown["device_capa"], shown["contexts"]) == ("mm", [9, 0], 8)
    assert shown["features"]["m"] == {"least": 16, "most": 4096}
    assert shown["features"]["dtype"] == {"categories": ["f16", "f32"]}
    assert "16 to 4096" in preheat("heuristic", "show", "model").stdout
    model_of(preheat, GOLDEN + "inf,f16,64,large,1\n")
    assert "16 to 4096, inf" in preheat("heuristic", "show", "model").stdout


def test_the_latest_installed_model_is_the_one_in_the_cache(preheat):
    preheat("heuristic", "train", write(preheat, "old.txt", "".join(LINES[:6])), "--install")
    latest = model_of(preheat, GOLDEN)
    key = preheat("heuristic", "install", "model").stderr.split()[-1]
    assert preheat("ls", "heuristic").stdout.count("mm-") == 1
    assert preheat("get", "heuristic", key, text=False).stdout == latest
    preheat("heuristic", "install", "model", env={"PREHEAT_MODE": "read-only"}, status=2)


DRIVER = r"""
#include <iostream>
#include <sstream>
#include "model.hpp"
int main() {
  const std::vector<std::string> offered(std::begin(a::b::choices), std::end(a::b::choices));
  for (std::string line, dtype; std::getline(std::cin, line);) {
    std::istringstream fields(line);
    double m, k, n;
    char comma;
    std::getline(fields >> m >> comma >> k >> comma >> n >> comma, dtype);
    std::cout << line << ',' << offered[a::b::choose({m, k, n, dtype}, offered).value()] << '\n';
  }
  using a::b::choose;
  const double inf = std::numeric_limits<double>::infinity();
  if (!choose({inf, 64, 64, "f16"}, offered) || choose({64, inf, 64, "f16"}, offered)) return 1;
  return choose({64, 64, 64, "f8"}, offered) || choose({1e9, 64, 64, "f16"}, offered) ||
         choose({64, 64, 64, "f16"}, {"stranger"}) || !choose({64, 64, 64, "f16"}, offered);
}
"""


def test_the_generated_header_decides_as_the_model_does(preheat):
    awkward = dict(choices=('"}; */ #error', "back\\", "??/ é\x01" + "7"), dtypes=("f16", 'R"(%s'))
    log = random_log(400, seed=1, name="\n#error", **awkward)
    model_of(preheat, log + "inf,64,64,f16,back\\,1\n")
    questions = write(preheat, "q.txt", random_log(500, seed=2, name="\n#error", **awkward))
    expected = preheat("heuristic", "predict", "model", questions).stdout
    preheat("heuristic", "codegen", "model", "--namespace", "a::b", "-o", "model.hpp")

    flags = ["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
    subprocess.run(
        ["c++", *flags, write(preheat, "main.cpp", DRIVER)], cwd=preheat.folder, check=True
    )
    contexts = "".join(line.rsplit(",", 1)[0] + "\n" for line in expected.splitlines())
    assert subprocess.check_output(preheat.folder / "a.out", input=contexts, text=True) == expected
    assert len({line.rsplit(",", 1)[1] for line in expected.splitlines()}) == 3


def test_codegen_spares_the_model(preheat):
    model = model_of(preheat, GOLDEN)
    assert "replace" in preheat("heuristic", "codegen", "model", "-o", "./model", status=2).stderr
    assert (preheat.folder / "model").read_bytes() == model


@pytest.mark.parametrize(
    "name", ["", "1a", "a::", "a b", "a{int x;}", "class", "a::and", "a::std", "__int128"]
)
def test_codegen_takes_only_a_namespace_for_a_namespace(preheat, name):
    model_of(preheat, GOLDEN)
    refusal = preheat("heuristic", "codegen", "model", "--namespace", name, status=2)
    assert "not a namespace" in refusal.stderr
