"""The oldest and newest toolchains, the shared library, and builds without CMake."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from projects import build_and_run, configure, run

QUICK = "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_BUILD_TYPE=None", "-DPREHEAT_WERROR=ON"


def with_runtime_of(libraries):
    """conda-forge's libraries need its own libstdc++."""
    flags = f"-L{libraries}/lib -Wl,-rpath,{libraries}/lib"
    return [f"-DCMAKE_{kind}_LINKER_FLAGS={flags}" for kind in ("EXE", "SHARED")]


@pytest.fixture(scope="module")
def shared(root, peer, tmp_path_factory):
    """The prefixes of a shared preheat, and of the newest libraries that it is built on."""
    folder, libraries = tmp_path_factory.mktemp("shared"), peer("newest-libraries")
    settings = f"-DCMAKE_PREFIX_PATH={libraries}", *with_runtime_of(libraries)
    configure(root, folder / "build", "-DBUILD_SHARED_LIBS=ON", *QUICK, *settings)
    run("cmake", "--build", folder / "build")
    run("cmake", "--install", folder / "build", "--prefix", folder / "prefix")
    return folder / "prefix", libraries


def environment_for(prefixes, folder):
    return {
        **os.environ,
        "PKG_CONFIG_PATH": ":".join(f"{prefix}/lib/pkgconfig" for prefix in prefixes),
        "LD_LIBRARY_PATH": ":".join(f"{prefix}/lib" for prefix in prefixes),
        "PREHEAT_DIR": str(folder / "cache"),
    }


def flags_of(name, env):
    # pkg-config escapes each byte by itself, also within a character.
    printed = run("pkg-config", "--cflags", "--libs", name, env=env, encoding="latin-1")
    return [os.fsdecode(word.encode("latin-1")) for word in shlex.split(printed)]


def test_a_copy_fetched_with_the_oldest_tools_writes_the_same_bytes(
    root, installed, peer, tmp_path
):
    libraries = peer("oldest-libraries")
    repository = tmp_path / "repository"
    shutil.copytree(root, repository, ignore=shutil.ignore_patterns("build", ".*"))
    git = "git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"
    run(*git, "init", "-b", "main")
    run(*git, "add", ".")
    run(*git, "commit", "-m", "Copy")

    folder = tmp_path / "build"
    settings = f"-DPREHEAT_REPOSITORY={repository}", f"-DCMAKE_PREFIX_PATH={libraries}"
    settings += "-DCMAKE_CXX_COMPILER=g++-11", "-DPREHEAT_BUILD_CLI=ON", *QUICK
    fetched = build_and_run(folder, *settings, cmake=libraries / "bin/cmake")
    assert (fetched.fmt, fetched.key) == (8, installed.key)
    assert fetched.bundle.read_bytes() == installed.bundle.read_bytes()
    assert installed.key in run(folder / "_deps/preheat-build/preheat", "inspect", fetched.bundle)


def test_the_shared_library_on_the_newest_libraries_writes_the_same_bytes(
    shared, installed, tmp_path
):
    newest = build_and_run(
        tmp_path, f"-DCMAKE_PREFIX_PATH={shared[0]};{shared[1]}", *with_runtime_of(shared[1])
    )
    assert newest.boost > installed.boost and newest.fmt >= 12
    assert newest.key == installed.key
    assert newest.bundle.read_bytes() == installed.bundle.read_bytes()
    assert installed.key in run(shared[0] / "bin/preheat", "inspect", newest.bundle)


def test_the_shared_library_exports_all_that_its_headers_call_and_hides_the_rest(shared, tmp_path):
    env = environment_for(shared, tmp_path)
    compile = "g++", "-std=c++20", "-w", "-fkeep-inline-functions", "-c", "-xc++", "-"
    source = "#include <preheat/preheat.hpp>"
    run(*compile, *flags_of("preheat", env), "-o", tmp_path / "inline.o", input=source)
    exported = run("nm", "-DC", "--defined-only", shared[0] / "lib/libpreheat.so")
    needed = run("nm", "-uC", tmp_path / "inline.o")
    needed += run("nm", "-uDC", shared[0] / "lib/libpreheat_remote.so")
    ours = re.findall(r" U (preheat.*)", needed)
    assert len(ours) > 30 and [name for name in ours if name not in exported] == []
    assert "preheat::ArtifactManager::claim" in exported and " preheat_claim_new" in exported
    assert not re.findall(
        r" \w preheat::detail::(?:Ledger|Tiers|Lookup|Workspace|run_process)\b", exported
    )
    assert not re.findall(r"^\w+ \w (?:std|fmt|boost|nlohmann|spdlog)::.*", exported, re.M)


@pytest.mark.parametrize("kind", ["static", "shared"])
def test_meson_links_a_c_program_through_pkg_config(root, request, kind, tmp_path):
    find = request.getfixturevalue
    # Meson cannot take the folder's name, which has a space and an accent.
    prefixes = (
        find("shared") if kind == "shared" else [shutil.copytree(find("prefix"), tmp_path / "p")]
    )
    env = environment_for(prefixes, tmp_path)
    shutil.copy(root / "examples/c/compile_once.c", tmp_path)
    (tmp_path / "meson.build").write_text(
        "project('user', 'c', default_options: ['c_std=c99', 'warning_level=3', 'werror=true'])\n"
        "executable('app', 'compile_once.c', dependencies: dependency('preheat'))\n"
    )
    run("meson", "setup", "build", cwd=tmp_path, env=env)
    run("meson", "compile", "-C", "build", cwd=tmp_path, env=env)
    printed = [run(tmp_path / "build/app", env=env) for _ in range(2)]
    assert printed == ["compiled HELLO\n", "found HELLO\n"]


def test_the_llvm_adapter_builds_under_llvms_own_flags(root, prefix, tmp_path):
    env = environment_for([prefix], tmp_path)
    llvm = run("llvm-config-19", "--cxxflags", "--ldflags", "--libs").split()
    assert {"-fno-exceptions", "-std=c++17"} <= set(llvm)
    source = root / "examples/jit/llvm_jit.cpp"
    run("g++", source, *flags_of("preheat", env), *llvm, "-o", tmp_path / "jit")
    run(tmp_path / "jit", env=env)
    assert "42; the cache has had 1 hits and 1 misses" in run(tmp_path / "jit", env=env)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="the CUDA toolkit is not installed")
def test_the_managers_header_works_in_a_cu_file(prefix, tmp_path):
    source = (Path(__file__).parent / "consumer/compiler.cpp").read_text()
    (tmp_path / "user.cu").write_text(source + "__global__ void kernel() {}\n")
    run("nvcc", "-std=c++20", "-c", "user.cu", "-I", prefix / "include", cwd=tmp_path)
