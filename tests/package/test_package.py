"""Other projects that use preheat: from its packages, or with its source as a part of theirs."""

import json
import os
import re
import shutil

import pytest
from projects import CONSUMER, configure, package, run


def configure_project(folder, body, *settings):
    """Configures a project of `body` alone, and gives what it printed."""
    head = "cmake_minimum_required(VERSION 3.22)\nproject(other CXX)\n"
    (folder / "CMakeLists.txt").write_text(head + body)
    return configure(folder, folder / "build", *settings)


def files_under(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}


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


def api_headers(root):
    headers = (path.relative_to(root / "include") for path in (root / "include").rglob("*.h*"))
    return {str(path) for path in headers if "detail" not in path.parts}


def test_the_manual_lists_each_header_and_one_header_has_all_that_need_no_other_library(root):
    manual = (root / "docs/api.md").read_text()
    assert {
        f"preheat/{name}" for name in re.findall(r"`([\w/]+\.h(?:pp)?)`", manual)
    } == api_headers(root)
    rule = run("c++", "-std=c++20", "-MM", "-Iinclude", "include/preheat/preheat.hpp", cwd=root)
    apart = api_headers(root) - {name.removeprefix("include/") for name in rule.split()}
    assert {name.split("/")[1] for name in apart} == {"compilers", "remote"}


def test_each_header_that_the_manual_includes_compiles_alone(root, prefix):
    manual = "".join(page.read_text() for page in (root / "docs").glob("*.md"))
    # Examples build these, each with nothing else of preheat's.
    headers = set(re.findall(r"<preheat/(?!preheat|compilers)[\w/]+\.hpp>", manual))
    assert headers
    for header in sorted(headers):
        check = "c++", "-std=c++20", "-fsyntax-only", "-I", prefix / "include", "-xc++", "-"
        run(*check, input=f"#include {header}\n")


def test_no_header_reaches_the_system_or_a_c_library(root):
    allowed = "preheat/", "boost/", "fmt/", "nlohmann/"
    for header in (root / "include").rglob("*.hpp"):
        if "compilers" in header.parts:
            continue
        for line in header.read_text().splitlines():
            name = line.removeprefix("#include <").removesuffix(">")
            if line.startswith("#include") and os.path.splitext(name)[1]:
                assert name.startswith(allowed), f"{header}: {line}"
