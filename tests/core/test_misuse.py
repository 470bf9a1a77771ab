"""Keys that would leave out what their author meant to put in do not compile."""

import re
import subprocess

# Each has a type of its own, since the compiler complains only once about a type.
MISUSES = [
    ('key.add("ir", text.c_str())', "pointer"),
    ('key.add_shown("ir", text.data())', "pointer"),
    ('key.add("buffers", std::vector<const unsigned char*>())', "pointer"),
    ('key.add("model", std::filesystem::path(text))', "path"),
]


def test_pointers_and_paths_do_not_compile(root):
    calls = "".join(f"{call};\n" for call, _ in MISUSES)
    source = f"""#include <preheat/core/key_builder.hpp>
        void misuse(preheat::KeyBuilder& key, std::string& text) {{ {calls} }}"""
    command = ["g++", "-std=c++20", "-fsyntax-only", f"-I{root}/include", "-xc++", "-"]
    errors = subprocess.run(command, input=source, text=True, capture_output=True).stderr
    refused = re.findall(r"error: static assertion failed: a (pointer|path) ", errors)
    assert sorted(refused) == sorted(kind for _, kind in MISUSES)
