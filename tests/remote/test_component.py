"""The remote is a component that a build, and a user of the package, may do without."""

import subprocess


def run(*command, status=0):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def cached(build, name):
    """The build's own setting, so that a sanitized library gets a sanitized user."""
    lines = (build / "CMakeCache.txt").read_text().splitlines()
    return next(f"-D{line}" for line in lines if line.startswith(f"{name}:"))


def test_the_installed_component_is_found_and_links(root, build, tmp_path):
    run("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(user CXX)
        find_package(preheat REQUIRED COMPONENTS ${{wanted}})
        add_executable(user {root}/tests/remote/rank.cpp)
        target_link_libraries(user PRIVATE preheat::remote)
    """)
    out = tmp_path / "build"
    configure = [
        "cmake",
        "-GNinja",
        "-S",
        tmp_path,
        "-B",
        out,
        f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix",
    ]
    configure += [cached(build, "CMAKE_CXX_COMPILER"), cached(build, "CMAKE_CXX_FLAGS")]
    assert "no component named other" in run(*configure, "-Dwanted=other", status=1)
    run(*configure, "-Dwanted=remote")
    run("cmake", "--build", out)
    user = ["env", f"PREHEAT_DIR={tmp_path}/cache", out / "user"]
    assert "got 0" in run(*user, "compile", "aot", 1, 0)


def test_the_core_is_built_without_the_servers_libraries(root, tmp_path):
    run("cmake", "-GNinja", "-S", root, "-B", tmp_path, "-DCMAKE_DISABLE_FIND_PACKAGE_CURL=ON")
    commands = run("ninja", "-C", tmp_path, "-t", "commands", "preheat_cli")
    assert "libpreheat.a" in commands
    assert not [word for word in ("hiredis", "libcurl", "libpreheat_remote") if word in commands]


def test_the_command_starts_without_loading_libcurl(build):
    libraries = run("ldd", build / "preheat")
    assert "libhiredis" in libraries and "libcurl" not in libraries and "libssl" not in libraries
