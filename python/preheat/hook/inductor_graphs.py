"""Inductor's graphs, whose keys leave out the CPU that their C++ was written for."""

from __future__ import annotations

import functools
import os
import platform
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import torch

from . import inductor_folder, inductor_start, session
from .patching import Function, Refusal, note_version, replaces

SIGNS_OF_CPU_CODE = ("cpp_prefix.h", "at::vec")


@functools.cache
def fixed_cpu_traits() -> str:
    """What decides the operators that Inductor chooses, and cannot change in a process."""
    traits = [platform.machine(), torch.backends.cpu.get_cpu_capability()]
    if torch.backends.mkldnn.is_available():
        mkldnn = torch.ops.mkldnn
        traits += [mkldnn._is_mkldnn_bf16_supported(), mkldnn._is_mkldnn_fp16_supported()]
    return repr(traits)


def cpu_field() -> str:
    """The vectors follow the CPU, a variable, the compiler, and probes that may time out."""
    from torch._inductor.cpu_vec_isa import pick_vec_isa

    try:
        isa = pick_vec_isa()
    except Exception:
        return f"{fixed_cpu_traits()} and no compiler"
    vectors = str(isa) if isa.bit_width() else "none"
    session.write("inductor", facts={"vectors": vectors, "threads": str(torch.get_num_threads())})
    return f"{fixed_cpu_traits()} {vectors} {isa.bit_width()} {isa.build_arch_flags()}"


def computes_on_cpu(graph_module: Any, inputs: Any) -> bool:
    """GPU graphs often hold scalars on the CPU. Any code for those is caught by its stamp."""

    def has_cpu_array(value: object) -> bool:
        leaves = torch.utils._pytree.tree_leaves(value)
        return any(
            isinstance(x, torch.Tensor) and x.device.type == "cpu" and x.dim() for x in leaves
        )

    modules = graph_module.modules() if graph_module else ()
    graphs = (module.graph for module in modules if isinstance(module, torch.fx.GraphModule))
    return has_cpu_array(list(inputs)) or any(
        has_cpu_array(node.meta.get("val", node.meta.get("example_value")))
        for graph in graphs
        for node in graph.nodes
    )


def complete_keys(codecache: ModuleType) -> None:
    """AOTAutograd's keys extend these. No process without the hook can arrive at either."""

    @replaces(codecache.FxGraphHashDetails, "__init__")
    def init(
        original: Function, self: Any, gm: Any, example_inputs: Any, *args: Any, **kwargs: Any
    ) -> None:
        inductor_folder.current()
        if session.has_given_up("inductor"):
            original(self, gm, example_inputs, *args, **kwargs)
            return
        inductor_start.recall_source_keys(codecache)
        original(self, gm, example_inputs, *args, **kwargs)
        self.preheat_build = inductor_start.torch_build()
        if computes_on_cpu(gm, example_inputs):
            self.preheat_cpu = cpu_field()
        # The header changes how fast a kernel builds, and nothing else.
        self.inductor_config = {**self.inductor_config, "cpp_cache_precompile_headers": None}

        note_version("inductor", "PyTorch", torch)
        session.write("inductor", facts={"PyTorch build": self.preheat_build[:8]})
        if gpu := self.system_info.get("device", {}).get("name"):
            session.write("inductor", facts={"GPU": gpu})


def fits_here(entry: Any) -> bool:
    made_for = getattr(entry, "preheat_cpu", None)
    named_files = getattr(entry, "preheat_files", ())
    return (not made_for or made_for == cpu_field()) and all(map(os.path.exists, named_files))


def stamp_entries(output_code: ModuleType) -> None:
    """Each compiled graph says what its code needs. That also guards those that a program saves."""
    graph_class = output_code.CompiledFxGraph

    @replaces(graph_class, "__init__")
    def init(original: Function, self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        source = getattr(self, "source_code", "")
        if any(sign in source for sign in SIGNS_OF_CPU_CODE):
            self.preheat_cpu = cpu_field()
        # With cpp_wrapper, GPU code names its kernels by their absolute paths.
        pattern = f'"({re.escape(inductor_folder.current())}/[^"]*\\.(?:cubin|hsaco|spv|zebin))"'
        self.preheat_files = re.findall(pattern, source)
        for path in self.preheat_files:
            inductor_folder.report("used", path)

    @replaces(graph_class, "after_deserialization")
    def after_deserialization(original: Function, self: Any, *args: Any, **kwargs: Any) -> Any:
        if not fits_here(self):
            # Inductor takes this kind of error for a miss.
            raise Refusal("preheat: this compiled graph was made for another kind of CPU or folder")
        return original(self, *args, **kwargs)


def watch_lookups(codecache: ModuleType) -> None:
    @replaces(codecache.GuardedCache, "iterate_over_candidates")
    def candidates(
        original: Function, cls: Any, local: bool, remote: Any, key: str
    ) -> Iterator[Any]:
        unit = cls._get_tmp_dir_for_key(key)
        session.remove_if_stale(unit)
        # Entries appear whole, so a key's folder can be vouched for before it has any.
        inductor_folder.report("used", unit + "/")
        return (found for found in original(cls, local, remote, key) if fits_here(found[0]))

    @replaces(codecache.FxGraphCache, "load_with_key")
    def load_with_key(original: Function, key: str, *args: Any, **kwargs: Any) -> Any:
        graph, info = original(key, *args, **kwargs)
        if graph is not None:
            unit = codecache.FxGraphCache._get_tmp_dir_for_key(key) + "/"
            inductor_folder.report("reused", unit, nanoseconds=graph._time_taken_ns or 0)
        return graph, info

    @replaces(codecache.FxGraphCache, "_save_graph")
    def save_graph(original: Function, key: str, *args: Any, **kwargs: Any) -> None:
        original(key, *args, **kwargs)
        inductor_folder.report("made", codecache.FxGraphCache._get_tmp_dir_for_key(key) + "/")


def count_compiles(compile_fx: ModuleType) -> None:
    @replaces(compile_fx, "fx_codegen_and_compile")
    def compile_graph(original: Function, *args: Any, **kwargs: Any) -> Any:
        from torch._inductor import config
        from torch._inductor.virtualized import V

        compiled = original(*args, **kwargs)
        session.report("inductor", "compiled", noun="graph")
        if V.aot_compilation:
            session.write("inductor", cause="AOTInductor never reuses what it has compiled")
        elif config.force_disable_caches or not config.fx_graph_cache:
            session.write("inductor", cause="the program has turned Inductor's cache off")
        elif torch._dynamo.utils.counters["inductor"]["fxgraph_cache_bypass"]:
            session.write("inductor", cause="Inductor cannot cache some of the graphs")
        return compiled
