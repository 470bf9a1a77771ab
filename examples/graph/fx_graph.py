"""Writes a torch.fx graph as the JSON Lines that `preheat graph` reads. Copy this file.

    from fx_graph import write_graph

    def backend(module, inputs):
        write_graph(module, inputs, "model.jsonl")
        return module.forward

    torch.compile(model, backend=backend, fullgraph=True)(x)

It also takes what `torch.export`, `make_fx` and `symbolic_trace` make. The graph runs once on fake
tensors, which shows what each node writes and aliases, and changes no real tensor.
"""

import copy
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import fx
from torch._subclasses.fake_tensor import FakeCopyMode, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only


def encode(value: Any) -> Any:
    if value is None or isinstance(value, bool | int | str):
        return value
    if value is ...:
        return {"ellipsis": True}
    if isinstance(value, float):
        return {"float": repr(float(value))}  # NumPy's own repr names its type.
    if isinstance(value, fx.Node):
        return {"node": value.name}
    if isinstance(value, list | tuple):
        items = [encode(item) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, dict):
        return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, slice):
        return {"slice": encode([value.start, value.stop, value.step])}
    if isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
        return {"sym": str(value)}
    if isinstance(value, torch.dtype | torch.device | torch.layout | torch.memory_format):
        return {type(value).__name__: str(value).removeprefix("torch.")}
    return {"opaque": type(value).__qualname__}


def describe(result: Any) -> Any:
    """As `encode`, but for a result: of a tensor there, only the metadata matters."""
    if isinstance(result, list | tuple):
        return {"tuple": [describe(item) for item in result]}
    if not isinstance(result, torch.Tensor) or result.layout != torch.strided:
        return encode(result)
    meta = dict(dtype=str(result.dtype).removeprefix("torch."), device=str(result.device))
    sizes = dict(shape=encode(list(result.shape)), stride=encode(list(result.stride())))
    return {"tensor": {**meta, **sizes, "requires_grad": result.requires_grad}}


def attributes_of(module: torch.nn.Module) -> dict[str, Any]:
    """All but the tables that every module has. A hook stays, and makes the graph uncacheable."""
    tables = {name for name in vars(torch.nn.Module()) if name.startswith("_")}
    return {
        name: value
        for name, value in vars(module).items()
        if name not in tables or (name.endswith("_hooks") and value)
    }


def settings_of(module: torch.nn.Module) -> list[Any]:
    """What the path in a `call_module` leaves out: classes, attributes and the weights' shapes."""
    parts = [[torch.typename(part), attributes_of(part)] for part in module.modules()]
    return [encode(parts), describe([*module.parameters(), *module.buffers()])]


def storages(value: Any) -> set[Any]:
    tensors = [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]
    return {StorageWeakRef(t.untyped_storage()) for t in tensors if t.layout == torch.strided}


class Writes(TorchDispatchMode):  # type: ignore[misc]
    """Collects the storages that operators write."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()
        self.written: set[Any] = set()

    def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        formals = op._schema.arguments if isinstance(op, torch._ops.OpOverload) else []
        values = dict(zip((formal.name for formal in formals), args, strict=False)) | (kwargs or {})
        for formal in formals:
            # Batch normalization's schema does not own up to writing its statistics.
            undeclared = formal.name.startswith("running_") and values.get("training")
            if undeclared or (formal.alias_info and formal.alias_info.is_write):
                self.written |= storages(values.get(formal.name))
        return op(*args, **(kwargs or {}))


def global_state() -> str:
    casts = [torch.is_autocast_enabled(d) and torch.get_autocast_dtype(d) for d in ("cpu", "cuda")]
    modes = torch.is_grad_enabled(), torch.are_deterministic_algorithms_enabled()
    return repr((*modes, torch.get_default_dtype(), torch.get_float32_matmul_precision(), *casts))


class Recorder(fx.Interpreter):  # type: ignore[misc]
    def __init__(self, module: fx.GraphModule, graph: fx.Graph) -> None:
        super().__init__(module, graph=graph)
        self.records: list[dict[str, Any]] = []
        self.owners: dict[Any, str] = {}

    def run_node(self, node: fx.Node) -> Any:
        record = dict(name=node.name, op=node.op, target=node.target, state=global_state())
        kwargs = {keyword: encode(value) for keyword, value in node.kwargs.items()}
        if node.op == "call_module":
            kwargs["<module>"] = settings_of(self.fetch_attr(node.target))
        elif callable(node.target):
            record["target"] = fx.node._get_qualified_name(node.target)
            if "<" in getattr(node.target, "__qualname__", ""):  # A lambda or a closure.
                kwargs["<function>"] = encode(node.target)

        held = {other.name: storages(self.env[other]) for other in node.all_input_nodes}
        with Writes() as writes:
            result = super().run_node(node)
        shared = storages(result)
        aliases = [name for name in held if held[name] & shared]
        if node.op in ("placeholder", "get_attr"):  # Tied weights, or one tensor passed twice.
            aliases = sorted({self.owners.setdefault(s, node.name) for s in shared} - {node.name})

        # The tracer's own value has the symbolic sizes.
        out = node.meta.get("example_value", node.meta.get("val", result))
        record.update(args=encode(list(node.args)), kwargs=kwargs)
        record["mutates"] = [name for name in held if held[name] & writes.written]
        if node.op != "output":
            record.update(out=describe(out), aliases=aliases)
        self.records.append(record)
        # A fake tensor has no item to give, but the tracer knows the number.
        is_known = isinstance(out, torch.SymInt | torch.SymFloat) and out.node.has_hint()
        return out.node.hint if is_known else result


def write_graph(module: fx.GraphModule, inputs: Sequence[Any], path: str | Path) -> None:
    fake = FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv(), static_shapes=True)
    inputs = tree_map_only(torch.SymInt, lambda size: size.node.hint, list(inputs))
    inputs = tree_map_only(torch.Tensor, fake.from_tensor, inputs)
    with FakeCopyMode(fake):
        recorder = Recorder(copy.deepcopy(module), module.graph)
    with fake, torch.set_grad_enabled(torch.is_grad_enabled()):
        recorder.run(*inputs)
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in recorder.records))
