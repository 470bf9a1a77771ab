"""What `run`, `stats` and `inspect` say of a run, and `prune`, with a stand-in for Triton."""

import json

import pytest
from runner import compiles, plant

TRITON = {
    "triton/__init__.py": "import os; __version__ = os.environ.get('VERSION', '3.6')",
    "triton/runtime/cache.py": """
import json, os, pathlib, time, types
knobs = types.SimpleNamespace(cache=types.SimpleNamespace(dir=os.environ["TRITON_CACHE_DIR"]))

class FileCacheManager:
    def __init__(self, key, override=False, dump=False):
        self.key, self.folder = key, pathlib.Path(knobs.cache.dir, key)
        self.folder.mkdir(parents=True, exist_ok=True)
    def get_file(self, name):
        return (self.folder / name).exists() and self.folder / name
    def put(self, data, name):
        (self.folder / name).write_text(data)
    def get_group(self, name):
        return (self.folder / f"__grp__{name}").exists()
    def put_group(self, name, group):
        self.put(json.dumps({"child_paths": group}), f"__grp__{name}")

def compile(*keys):
    for manager in map(FileCacheManager, keys):
        if not manager.get_group("k.json"):
            time.sleep(0.05)
            manager.put(manager.key, "k.cubin")
            manager.put_group("k.json", {"k.cubin": str(manager.folder / "k.cubin")})
""",
}


def kernels(*keys):
    return f"import triton.runtime.cache as triton; triton.compile(*{keys})"


@pytest.fixture(autouse=True)
def triton(run):
    plant(run.folder / "site", TRITON)
    run.preheat.env["PYTHONPATH"] = str(run.folder / "site")


@pytest.mark.parametrize("options", [(), ("--report", "report.json")])
def test_a_miss_gets_one_line_with_its_cause_and_a_full_hit_none(run, options):
    run.python(kernels("A"), "--update")

    assert run.python(kernels("A"), *options, env=run.elsewhere()).stderr == ""
    changed = run.python(kernels("A", "B", "C"), *options, env=run.elsewhere()).stderr
    upgraded = run.python(kernels("D"), *options, env=run.elsewhere(VERSION="3.9")).stderr

    assert changed.startswith("preheat: compiled 2 triton kernels: the code, its shapes or")
    assert upgraded.endswith("model.preheat was made for Triton 3.6, this is 3.9\n")
    assert changed.count("\n") == upgraded.count("\n") == 1


def test_the_workers_of_one_program_share_one_line(run):
    run.python(kernels("A"), "--update")
    workers = f"import subprocess\nfor code in {[kernels('B'), kernels('B', 'C')]}:\n"
    result = run.python(workers + " subprocess.run(['python3', '-c', code])")
    assert result.stderr.count("\n") == 1 and "compiled 2 triton kernels" in result.stderr


def test_the_report_counts_what_was_compiled_and_reused(run):
    run.python(kernels("A", "B"), "--update")

    run.python(kernels("A", "A", "B", "C", "C"), "--report", "report.json", env=run.elsewhere())

    report = run.report()
    assert (report["compiled"], report["environment"]["Triton"]) == (1, "3.6")
    triton = report["tools"]["triton"]
    assert (triton["compiled"], triton["reused"]) == (1, 2) and triton["seconds_saved"] >= 0.1
    assert report["tools"]["inductor"]["compiled"] == 0


def test_a_required_hit_fails_only_a_command_that_succeeded_and_compiled(run):
    run.python(kernels("A"), "--update")
    run.python(kernels("A"), "--require-hit", env=run.elsewhere())
    run.python(kernels("B"), "--require-hit", status=1)
    run.python(kernels("C") + "; exit(7)", "--require-hit", status=7)
    run(compiles("unreported"), "--require-hit", status=1)
    run("true", "--require-hit")

    off = {"PREHEAT_MODE": "off"}
    unwatched = run("true", "--require-hit", "--report", "report.json", env=off, status=1)
    assert "cannot tell" in unwatched.stderr and run.report()["compiled"] is None


def test_stats_counts_runs_however_they_end(run, preheat):
    run.python(kernels("A", "B"), "--update", env=run.elsewhere())
    run.python(kernels("A", "C"))
    run.python(kernels("B") + "; import os; os.kill(os.getpid(), 9)", status=-9)

    for _ in range(2):
        triton = json.loads(preheat("stats", "--json").stdout)["triton"]
        assert (triton["hits"], triton["misses"]) == (2, 1) and triton["seconds_saved"] >= 0.1


def test_what_inductor_writes_without_the_hook_is_cold_each_time_and_never_saved(run):
    script = f"ls $TORCHINDUCTOR_CACHE_DIR; {compiles('K/k')}; "
    script += compiles("fxgraph/ab/key/entry", variable="TORCHINDUCTOR_CACHE_DIR")
    for _ in range(2):
        result = run(script, "--update")
        assert result.stdout == "" and "without preheat's hook" in result.stderr
    assert [environment["tools"] for environment in run.environments()] == [["triton"]]


def test_the_kernels_that_a_program_uses_in_the_users_warm_folder_are_saved(run):
    own = {"TRITON_CACHE_DIR": run.folder / "own"}
    run.python(kernels("used", "other"), env=own | run.elsewhere())
    run.python(kernels("used"), "--update", env=own)
    assert [line for line in run.bundled() if "cubin:" in line] == ["used/k.cubin:used"]


def test_a_folder_that_the_program_picks_is_filled_and_collected(run):
    def program(folder):
        return f"import os; os.environ['TRITON_CACHE_DIR'] = '{folder}'; {kernels('A')}"

    run.python(program("here"), "--require-update")
    run.python(program("there"), "--require-hit", env=run.elsewhere())
    assert (run.folder / "there/A/k.cubin").exists()


def test_the_folders_that_ranks_pick_inside_the_workspace_are_no_copies(run, preheat):
    def rank(number):
        folder = f"os.environ['VLLM_CACHE_ROOT'] + '/rank_{number}/triton_cache'"
        return f"import os; os.environ['TRITON_CACHE_DIR'] = {folder}; {kernels('A')}"

    run.python(rank(0), "--require-update", env=run.elsewhere())
    for number in 1, 2:
        run.python(rank(number), "--require-hit")
    assert len({path.resolve() for path in preheat.cache.rglob("k.cubin")}) == 1


@pytest.mark.parametrize("change", [("knobs", "settings"), ("self.key, ", "_, ")])
def test_a_release_that_the_hook_does_not_know_still_works_and_travels(run, change):
    cache = run.folder / "site/triton/runtime/cache.py"
    cache.write_text(cache.read_text().replace(*change).replace("manager.key", "'code'"))
    run.python(kernels("A"), "--require-update")
    assert "A/k.cubin:code" in run.bundled()


def test_inspect_starts_with_each_environment_and_prune_keeps_what_the_others_need(run, preheat):
    for version, keys in ("1", "AB"), ("2", "BC"), ("3", "D"):
        run.python(kernels(*keys), "--update", env=run.elsewhere(VERSION=version))

    def left():
        cubins = "".join(line[0] for line in run.bundled() if "cubin:" in line)
        return [(e["facts"]["Triton"], e["units"]) for e in run.environments()], cubins

    assert left() == ([("3", 1), ("2", 2), ("1", 2)], "ABCD")
    newest = run.environments()[0]["name"]
    assert preheat("inspect", run.bundle).stdout.startswith(f"environment {newest}: 1 unit")

    assert "1 environment and 1 unit" in preheat("prune", run.bundle, "--keep", 2).stdout
    assert left() == ([("3", 1), ("2", 2)], "BCD")
    preheat("prune", run.bundle, newest)
    assert left() == ([("2", 2)], "BC")

    assert "no environment is named" in preheat("prune", run.bundle, "other", status=2).stderr
    preheat("prune", run.bundle, status=2)
    preheat("prune", "absent", "--keep", 1, status=2)


def test_a_merge_keeps_the_units_of_an_environment_that_both_bundles_have(run, preheat):
    for key in "AB":
        run.python(kernels(key), "--update", env=run.elsewhere())
        run.bundle.rename(run.folder / key)
    preheat("merge", "-o", run.bundle, "A", "B")
    assert [environment["units"] for environment in run.environments()] == [2]
