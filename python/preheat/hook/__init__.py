"""The hook that `preheat run` puts in every Python that its command starts.

It waits for a tool to be imported, and only then loads the file for that tool. Whatever goes wrong
in it, the program runs on, and at worst compiles again.
"""

from __future__ import annotations

import sys

from . import bytecode, session

TYPE_CHECKING = False  # Importing typing would slow every start.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# For each module, its tool. The hook's file of that name patches it, in `after_import`.
PATCHED = {
    "torch._inductor.runtime.cache_dir_utils": "inductor",
    "torch._inductor.utils": "inductor",
    "torch._inductor.codegen.common": "inductor",
    "torch._inductor.codecache": "inductor",
    "torch._inductor.output_code": "inductor",
    "torch._inductor.compile_fx": "inductor",
    "triton.runtime.cache": "triton",
    "jax._src.compilation_cache": "jax",
    "numba.core.caching": "numba",
    "numba.core.dispatcher": "numba",
    "numba.np.ufunc.ufuncbuilder": "numba",
    "warp._src.context": "warp",
    "torch.utils.cpp_extension": "torch_extensions",
    "flashinfer.jit.cpp_ext": "flashinfer",
}


class ImportWatcher:
    """Finds no module of its own, but runs our code around that of the modules that we watch."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in PATCHED and name not in session.PACKAGES:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                if hasattr(spec.loader, "exec_module") and not isinstance(spec.loader, type):
                    watch(name, spec.loader)
                return spec
        return None


def watch(name: str, loader: object) -> None:
    execute = loader.exec_module  # type: ignore[attr-defined]

    def execute_watched(module: ModuleType) -> None:
        # One loader may serve many modules, as that of a zip file does.
        if module.__name__ != name or not session.is_usable(warn=True):
            execute(module)
            return
        loader.exec_module = execute  # type: ignore[attr-defined]
        patching, tool = session.load("patching"), PATCHED.get(name)
        with patching.around_module(module, tool) if tool else patching.around_package(module):
            execute(module)

    loader.exec_module = execute_watched  # type: ignore[attr-defined]


def start() -> None:
    if not session.RUN:
        return
    sys.meta_path.insert(0, ImportWatcher())
    if session.is_usable():
        session.begin()
        bytecode.install()
