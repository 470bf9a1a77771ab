"""What `get -- CMD` finds out by itself, with real compilers."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = """
#include <stddef.h>
#include <outer.h>
#if __has_include(<optional.h>)
int extra = 1;
#endif
int value = INNER + NEAR + 0;
"""
COMPILERS = {
    "gcc": ["gcc", "-c", "k.c"],
    "clang": ["clang-19", "-Werror", "-c", "k.c", "-MD"],
    "launched": ["env", "LANG=C", "g++", "@flags"],
    "nvcc": ["nvcc", "-cubin", "-x", "cu", "k.c"],
}


def write(path, text):
    """Writes the file in place, and always with the same time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (1, 1))


def miss_of(preheat, *words, **options):
    """Runs `get`, and gives the explanation of its miss, or None for a hit."""
    env = {"PREHEAT_LOG": "info", **options.pop("env", {})}
    printed = preheat("get", "aot", "k", *words, env=env, **options).stderr
    assert "not stored" not in printed
    found = re.search(r"miss in aot: (.*)", printed)
    return found and found[1]


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    write(folder / "k.c", SOURCE)
    write(folder / "flags", "-c 'k.c' -MMD -MF k.d\r\n")
    write(folder / "second/outer.h", '#include <parts/inner.h>\n#include "near.h"\n')
    write(folder / "second/parts/inner.h", "#define INNER 1\n")
    write(folder / "third/near.h", "#define NEAR 10\n")
    return folder


@pytest.mark.parametrize("name", COMPILERS)
def test_each_input_of_a_compiler_is_checked(preheat, checkout, name):
    if not shutil.which(COMPILERS[name][0]):
        pytest.skip(f"{name} is not installed")
    if name == "nvcc":
        write(checkout / "k.c", re.sub("^int", "__device__ int", SOURCE, flags=re.M))
        on_device = '#ifdef __CUDA_ARCH__\n#include "near.h"\n#else\n#define NEAR 0\n#endif\n'
        write(checkout / "second/outer.h", "#include <parts/inner.h>\n" + on_device)
    command = [*COMPILERS[name], "-Ifirst", "-I", "second", "-Ithird", "-o", "k.o"]

    def get(folder=checkout):
        (folder / "k.o").unlink(missing_ok=True)
        return miss_of(preheat, "-o", "k.o", "--", *command, cwd=folder), (
            folder / "k.o"
        ).read_bytes()

    assert "nothing is cached" in get()[0]
    miss, last = get()
    assert miss is None
    for file, text, verb in [
        ("k.c", (checkout / "k.c").read_text().replace("+ 0", "+ 100"), "has changed"),
        ("second/parts/inner.h", "#define INNER 2\n", "has changed"),
        ("first/parts/inner.h", "#define INNER 3\n", "has appeared"),
        ("second/near.h", "#define NEAR 20\n", "has appeared"),
        ("third/optional.h", "", "has appeared"),
    ]:
        write(checkout / file, text)
        miss, made = get()
        assert miss == f"k was cached, but {file} {verb}"
        assert made != last
        before, last = last, made

    (checkout / "third/optional.h").unlink()
    assert get(shutil.copytree(checkout, checkout.with_name("copy"))) == (None, before)
    assert preheat("get", "aot", "k", text=False).stdout == last


def test_a_compilers_variables_folder_and_libraries_count(preheat, tmp_path):
    write(tmp_path / "a/k.c", "int part(); int main() { return part(); }")
    words = "-o", "k", "--", "gcc", "-g", "k.c", "-L.", "-lpart", "-o", "k"

    def status_with(value, folder, **options):
        write(folder / "part.c", f"int part() {{ return {value}; }}")
        subprocess.run("gcc -c part.c && ar rcD libpart.a part.o", shell=True, cwd=folder)
        miss = miss_of(preheat, *words, cwd=folder, **options)
        assert subprocess.run(folder / "k").returncode == value
        return miss

    status_with(1, tmp_path / "a")
    assert "libpart.a has changed" in status_with(2, tmp_path / "a")
    assert status_with(2, tmp_path / "a") is None
    assert "another folder" in status_with(2, shutil.copytree(tmp_path / "a", tmp_path / "b"))
    assert "CPATH" in status_with(2, tmp_path / "b", env={"CPATH": "/opt"})


@pytest.mark.parametrize(
    "source, words, changed",
    [
        ('#include "h.h"', "-xc -c - --output=out", "h.h"),
        ('#include "h.h"', "-shared -Xlinker -Map=out.map k.c -o out", "h.h"),
        ("", "-shared k.c -Wl,-Map,out.map,h.h -o out", "h.h"),
        ("", "-shared k.c -Wl,-Llib -lh -o out", "lib/libh.so"),
        ('#define HAS(x) __has_include(x)\n#if HAS("new.h")\n#endif', "-c k.c -o out", "new.h"),
        ('asm(".incbin \\"h.h\\"");', "-c k.c -o out", "h.h"),
    ],
)
def test_inputs_off_the_usual_path_are_checked(preheat, tmp_path, source, words, changed):
    for name in "h.h", "lib/libh.so":
        write(tmp_path / name, "/* 1 */")
    write(tmp_path / "k.c", source)
    command = "-o", "out", "--", "gcc", *words.split()
    miss_of(preheat, *command, input=source)
    write(tmp_path / changed, "/* 2 */")
    assert changed in miss_of(preheat, *command, input=source)
    assert miss_of(preheat, *command, input=source) is None


@pytest.mark.parametrize(
    "command, cause",
    [
        ("gcc -xc -c <(cat k.c)", "is a pipe"),
        ("gcc -c -w k.c -fprofile-use", "profile"),
        ("env -C . gcc -c k.c", "another folder"),
        ("gcc -c time.c", "time.c uses __TIME__"),
    ],
)
def test_what_cannot_be_checked_is_compiled_and_not_stored(preheat, tmp_path, command, cause):
    write(tmp_path / "k.c", "int symbol;")
    write(tmp_path / "time.c", "const char* symbol = __TIME__;")
    line = f'"$0" get aot k -o out -- {command} -o out'
    options = dict(cwd=tmp_path, env=preheat.env, capture_output=True, text=True, check=True)
    assert cause in subprocess.run(["bash", "-c", line, preheat.program], **options).stderr
    assert b"symbol" in (tmp_path / "out").read_bytes()
    preheat("get", "aot", "k", status=1)


def test_any_commands_words_program_and_files_are_checked(preheat, tmp_path):
    script = '#!/bin/sh\ncat "${1#*=}" hidden listed; echo "out: listed" > deps\n'
    for name in "data", "hidden", "listed":
        write(tmp_path / name, "1")
    write(tmp_path / "tool", script)
    (tmp_path / "tool").chmod(0o755)
    words = "--input", "hidden", "--depfile", "deps", "--", "./tool", "--in=data"
    miss_of(preheat, *words)
    for name in "data", "hidden", "listed", "tool":
        assert miss_of(preheat, *words) is None
        write(tmp_path / name, script + "true\n")
        assert miss_of(preheat, *words) == f"k was cached, but {name} has changed".replace(
            "tool", "./tool"
        )
    assert "another command" in miss_of(preheat, *words, "-x")
    assert miss_of(preheat, *words) is None


def test_a_file_that_changes_under_the_command_is_not_stored(preheat, tmp_path):
    write(tmp_path / "data", "old")
    result = preheat("get", "aot", "k", "--", "sh", "-c", "cat $0; echo new > $0", "data")
    assert result.stdout == "old" and "data changed during the compile" in result.stderr
    preheat("get", "aot", "k", status=1)


def test_what_put_stored_is_served_and_bad_options_are_refused(preheat):
    preheat("put", "aot", "k", "-", input="by hand")
    assert preheat("get", "aot", "k", "--", "false").stdout == "by hand"
    assert (
        "absent" in preheat("get", "aot", "k", "--input", "absent", "--", "true", status=2).stderr
    )
    preheat("get", "aot", "k", "--depfile", "k.d", status=2)


def test_the_llvm_adapter_names_every_option_of_the_installed_llvm(root):
    headers = Path("/usr/include/llvm-19/llvm")
    if not headers.exists():
        pytest.skip("LLVM's headers are not installed")
    adapter = (root / "include/preheat/detail/compilers/llvm_machine.hpp").read_text()
    members = set()
    for name in "Target/TargetOptions.h", "MC/MCTargetOptions.h":
        text = re.sub("//.*", "", (headers / name).read_text()).split("TargetOptions {")[-1]
        members |= set(re.findall(r"^ +[\w:<>, ]+?[ *](\w+)(?: : \d+|\s*=.*|\{.*\})?;", text, re.M))
    assert len(members) > 90
    named = set(re.findall(r"PREHEAT_MEMBER\((?:getRaw)?(\w+)", adapter))
    assert members - named == {"MCOptions", "Argv0"}
