"""Other projects that use preheat: installed and moved, or fetched and built on another Boost."""

import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_and_run(root, folder, *settings):
    source = root / "tests/package/consumer"
    run("cmake", "-G", "Ninja", "-S", source, "-B", folder, *settings)
    run("cmake", "--build", folder)
    env = {"PREHEAT_DIR": str(folder / "cache")}
    boost, key = run(folder / "app", cwd=folder, env=env).split()
    return SimpleNamespace(boost=int(boost), key=key, bundle=folder / "model.preheat")


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cmake", "--install", build, "--prefix", folder / "installed")
    return (folder / "installed").rename(folder / "moved here")


@pytest.fixture(scope="module")
def installed(root, prefix):
    return build_and_run(root, prefix.parent / "build", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_a_moved_package_builds_and_runs_a_project(root, prefix, installed):
    found = json.loads(run(prefix / "bin/preheat", "inspect", "--json", installed.bundle))
    assert [artifact["key"] for artifact in found["artifacts"]] == [installed.key, "profile"]
    for file in prefix.rglob("*.cmake"):
        assert str(root) not in file.read_text()


def test_a_fetched_copy_on_another_boost_writes_the_same_bytes(root, installed, peer, tmp_path):
    boost = peer("boost") / "include"
    repository = tmp_path / "repository"
    shutil.copytree(root, repository, ignore=shutil.ignore_patterns("build", ".*"))
    git = "git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"
    run(*git, "init", "-b", "main")
    run(*git, "add", ".")
    run(*git, "commit", "-m", "Copy")

    folder = tmp_path / "build"
    settings = f"-DPREHEAT_REPOSITORY={repository}", f"-DCMAKE_CXX_FLAGS=-isystem {boost}"
    fetched = build_and_run(
        root, folder, *settings, "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    )
    assert fetched.boost > installed.boost
    assert fetched.key == installed.key
    assert fetched.bundle.read_bytes() == installed.bundle.read_bytes()

    # As a dependency it builds only the library, and leaks no flag.
    units = json.loads((folder / "compile_commands.json").read_text())
    commands = {
        unit["file"].split("CMakeFiles/")[1].split(".")[0]: unit["command"] for unit in units
    }
    assert set(commands) - {"preheat_remote"} == {"app", "compiler", "preheat"}
    assert [library.name for library in folder.rglob("*.a")] == ["libpreheat.a"]
    assert " -W" not in commands["compiler"] and " -O" not in commands["compiler"]


def test_no_header_reaches_the_system_or_a_c_library(root):
    allowed = "preheat/", "boost/", "fmt/", "nlohmann/"
    for header in (root / "include").rglob("*.hpp"):
        for line in header.read_text().splitlines():
            name = line.removeprefix("#include <").removesuffix(">")
            if line.startswith("#include") and os.path.splitext(name)[1]:
                assert name.startswith(allowed), f"{header}: {line}"
