"""What including the manager costs a user's build."""

import shlex
from functools import partial

from report import ROOT, output_of, report, seconds_of


def seconds_to_compile(header: str) -> float:
    # With pkg-config's flags, spdlog is the compiled library, which is its quickest form.
    flags = shlex.split(output_of("pkg-config", "--cflags", "spdlog"))
    command = "g++", "-std=c++20", "-O2", f"-I{ROOT}/include", *flags, "-c", "-xc++", "-"
    work = partial(output_of, *command, "-o/dev/null", input=f"#include <{header}>\n")
    return seconds_of(work, repeats=3)


if __name__ == "__main__":
    ours = seconds_to_compile("preheat/artifact_manager.hpp")
    theirs = seconds_to_compile("spdlog/spdlog.h")
    report("compile artifact_manager.hpp", "spdlog/spdlog.h", ours, theirs, at_most=3)
