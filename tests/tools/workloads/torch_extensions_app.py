"""The factor is in a header, which counts as the system's, as those of PyTorch do."""

import ctypes
import json
import pathlib
import sys

from torch.utils.cpp_extension import load

builds = []
sys.addaudithook(
    lambda event, details: event == "subprocess.Popen"
    and builds.append(details[1][:2] == ["ninja", "-v"])
)
source = pathlib.Path(__file__).with_name("csrc") / "line.cpp"
if not source.exists():
    source.parent.mkdir()
    source.write_text(
        '#include <settings.h>\nextern "C" double line(double x) { return x * FACTOR + 1; }\n'
    )
library = ctypes.CDLL(
    load(
        "line",
        [str(source)],
        extra_cflags=["-isystem", str(source.parents[1])],
        is_python_module=False,
    )
)
library.line.restype = ctypes.c_double
print(json.dumps({"value": library.line(ctypes.c_double(2.75)), "compiled": sum(builds)}))
