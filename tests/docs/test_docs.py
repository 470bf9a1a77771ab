"""The manual agrees with the code."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def pages(root):
    return [root / "README.md", *(root / "docs").rglob("*.md")]


def test_the_readme_shows_the_example_that_ctest_runs(root):
    example = (root / "examples/readme/round_trip.cpp").read_text()
    assert example in (root / "README.md").read_text()


def test_every_link_leads_somewhere(pages):
    for page in pages:
        for path, anchor in re.findall(
            r"\]\((?!\w+://)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()
        ):
            target = page.parent / path if path else page
            assert target.exists(), f"{page}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                anchors = [
                    re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
                ]
                assert anchor in anchors, f"{page}: {path}#{anchor}"


def test_every_setting_and_command_has_its_row(root, preheat):
    settings = (root / "docs/settings.md").read_text()
    for name in re.findall(r'"(PREHEAT_\w+)"', (root / "src/core/config.cpp").read_text()):
        assert f"| `{name}" in settings
    commands = re.findall(r"^  ([a-z]+)  ", preheat("--help").stdout, re.M)
    assert len(commands) > 20
    for name in commands:
        assert f"`{name} " in (root / "docs/cli.md").read_text()


def test_the_manuals_code_compiles(root, preheat):
    model = root / "tests/heuristic/golden/mm.model"
    preheat("heuristic", "codegen", model, "-o", "mm.hpp")
    toolkit = [f"-I{Path(nvcc).parent}/../include" for nvcc in [shutil.which("nvcc")] if nvcc]
    includes, functions = [f'#include "{root}/tests/docs/given.hpp"'], []
    for page in sorted((root / "docs").glob("*.md")):
        for code in re.findall(r"```cpp\n(.*?)```", page.read_text(), re.S):
            if "nvrtc.hpp" in code and not toolkit:
                continue
            includes += re.findall(r"^#include .*", code, re.M)
            body = re.sub(r"^#include .*", "", code, flags=re.M)
            functions.append(f'Kernel piece_{len(functions)}() {{\n#line 1 "{page}"\n{body}\n}}')
    assert len(functions) > 10
    source = "\n".join([*includes, "using namespace given;", *functions])
    command = ["g++", "-std=c++20", "-fsyntax-only", "-w", f"-I{root}/include", "-I.", "-xc++", "-"]
    subprocess.run(command + toolkit, input=source, text=True, cwd=preheat.folder, check=True)
