"""Other projects that use preheat: from its packages, or with its source as a part of theirs."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

CONSUMER = Path(__file__).parent / "consumer"


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def configure(source, folder, *settings):
    return run("cmake", "-G", "Ninja", "-S", source, "-B", folder, *settings)


def configure_project(folder, body, *settings):
    """Configures a project of `body` alone, and gives what it printed."""
    head = "cmake_minimum_required(VERSION 3.25)\nproject(other CXX)\n"
    (folder / "CMakeLists.txt").write_text(head + body)
    return configure(folder, folder / "build", *settings)


def build_and_run(folder, *settings):
    configure(CONSUMER, folder, *settings)
    run("cmake", "--build", folder)
    env = {"PREHEAT_DIR": str(folder / "cache")}
    boost, key = run(folder / "app", cwd=folder, env=env).split()
    return SimpleNamespace(boost=int(boost), key=key, bundle=folder / "model.preheat")


def package(build, folder, generator, pattern):
    run("cpack", "--config", build / "CPackConfig.cmake", "-G", generator, "-B", folder)
    (file,) = folder.glob(pattern)
    return file


def files_under(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package") / "unpacked hère"
    folder.mkdir()
    archive = package(build, folder.parent, "TGZ", "*.tar.gz")
    run("tar", "-xf", archive, "-C", folder, "--strip-components=1")
    return folder


@pytest.fixture(scope="module")
def installed(prefix):
    return build_and_run(prefix.parent / "build", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_the_archive_builds_and_runs_a_project_wherever_it_is_unpacked(root, prefix, installed):
    found = json.loads(run(prefix / "bin/preheat", "inspect", "--json", installed.bundle))
    assert [artifact["key"] for artifact in found["artifacts"]] == [installed.key, "profile"]
    for file in prefix.rglob("*.cmake"):
        assert str(root) not in file.read_text()


@pytest.mark.skipif(not shutil.which("dpkg"), reason="this system does not use .deb packages")
def test_the_deb_holds_the_same_files_and_declares_what_they_need(build, prefix, tmp_path):
    deb = package(build, tmp_path, "DEB", "*.deb")
    run("dpkg", "--extract", deb, tmp_path / "root")
    assert files_under(tmp_path / "root/usr") == files_under(prefix)

    needs = {need.split()[0] for need in run("dpkg", "--field", deb, "Depends").split(",")}
    assert {"libboost-dev", "libc6", "libcurl4"} <= needs
    assert "libcurl4-openssl-dev" not in needs


def test_a_missing_dependency_is_named_and_fails_no_optional_search(prefix, tmp_path):
    body = """
        find_package(preheat QUIET)
        message(STATUS "${preheat_FOUND}: ${preheat_NOT_FOUND_MESSAGE}")
    """
    without = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("nlohmann_json", "spdlog")]
    printed = configure_project(tmp_path, body, f"-DCMAKE_PREFIX_PATH={prefix}", *without)
    assert re.search(r"-- 0: preheat needs .*: nlohmann_json 3.10, spdlog 1.9\.", printed)


def test_finding_the_package_keeps_the_boost_libraries_of_a_project(prefix, tmp_path):
    body = """
        find_package(Boost REQUIRED COMPONENTS serialization)
        find_package(preheat REQUIRED COMPONENTS remote)
        message(STATUS "Linking ${Boost_LIBRARIES}")
    """
    printed = configure_project(tmp_path, body, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "Linking Boost::serialization" in printed


def test_as_a_subdirectory_it_adds_its_libraries_and_nothing_else(root, tmp_path):
    folder = tmp_path / "build"
    configure(CONSUMER, folder, f"-DPREHEAT_FOLDER={root}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")

    units = json.loads((folder / "compile_commands.json").read_text())
    commands = {re.search(r"CMakeFiles/(\w+)\.dir", u["command"])[1]: u["command"] for u in units}
    assert set(commands) - {"preheat_remote"} == {"app", "compiler", "preheat"}
    assert not re.search(r" -([WOw]|DPREHEAT|fno-)", commands["compiler"])
    assert re.search(rf'-isystem "?{re.escape(str(root))}/include', commands["compiler"])
    assert " -w " in commands["preheat"]

    cache = (folder / "CMakeCache.txt").read_text()
    leaks = r"^(CMAKE_BUILD_TYPE:STRING=.|CMAKE_INSTALL_\w+DIR|CMAKE_PROJECT_VERSION|CPACK_|BUILD_)"
    assert not re.findall(leaks, cache, re.MULTILINE)

    run("cmake", "--install", folder, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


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
    fetched = build_and_run(folder, *settings, "-DCMAKE_UNITY_BUILD=ON")
    assert fetched.boost > installed.boost
    assert fetched.key == installed.key
    assert fetched.bundle.read_bytes() == installed.bundle.read_bytes()
    assert [library.name for library in folder.rglob("*.a")] == ["libpreheat.a"]


def test_each_header_that_the_manual_names_compiles_alone(root, prefix):
    manual = "".join(page.read_text() for page in (root / "docs").glob("*.md"))
    # The README's example is built with nothing but the header that has everything.
    headers = set(re.findall(r"<preheat/[\w/]+\.hpp>", manual)) - {"<preheat/preheat.hpp>"}
    assert headers
    for header in sorted(headers):
        check = "c++", "-std=c++20", "-fsyntax-only", "-I", prefix / "include", "-xc++", "-"
        run(*check, input=f"#include {header}\n")


def test_no_header_reaches_the_system_or_a_c_library(root):
    allowed = "preheat/", "boost/", "fmt/", "nlohmann/"
    for header in (root / "include").rglob("*.hpp"):
        for line in header.read_text().splitlines():
            name = line.removeprefix("#include <").removesuffix(">")
            if line.startswith("#include") and os.path.splitext(name)[1]:
                assert name.startswith(allowed), f"{header}: {line}"
