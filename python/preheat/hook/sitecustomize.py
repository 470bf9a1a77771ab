"""Python imports this as it starts. It starts preheat's hook, and then any other sitecustomize.

Every Python that a command starts reads this file, so it keeps to syntax that all of them know.
"""

import os
import sys

if sys.version_info >= (3, 9) and "_preheat_hook" not in sys.modules:  # noqa: UP036
    # Without its bytecode, the hook would be compiled at every start.
    _wish, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    try:
        __import__("_preheat_hook").start()
    finally:
        sys.dont_write_bytecode = _wish

_this, _folder = sys.modules.pop("sitecustomize"), os.path.dirname(__file__)
_position = sys.path.index(_folder)
sys.path.remove(_folder)
try:
    __import__("sitecustomize")
except ImportError as _error:
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
    # Inductor makes its workers' PYTHONPATH from this list.
    sys.path.insert(_position, _folder)
