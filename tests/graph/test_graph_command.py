import gzip
import json
import re
import subprocess

import pytest


def node(name, target, *args, **fields):
    args = [{"node": arg} if isinstance(arg, str) else arg for arg in args]
    return {"name": name, "op": "call_function", "target": target, "args": args, **fields}


def text_of(nodes):
    return "".join(json.dumps(item) + "\n" for item in nodes)


X = {"name": "x0", "op": "placeholder", "target": "x0"}


def three_layers():
    nodes = [X]
    for i in range(3):
        nodes += [node(f"s{i}", "sin", f"x{i}"), node(f"x{i + 1}", "add", f"x{i}", f"s{i}")]
    return [*nodes, {"name": "out", "op": "output", "target": "output", "args": [{"node": "x3"}]}]


def hash_of(preheat, text):
    return preheat("graph", "hash", "-", input=text).stdout


def test_hash_is_the_same_from_a_file_and_from_stdin(preheat):
    text = text_of(three_layers())
    (preheat.folder / "g.jsonl").write_text(text)
    digest = hash_of(preheat, text)
    assert re.fullmatch("[0-9a-f]{64}\n", digest)
    report = json.loads(preheat("graph", "hash", "g.jsonl", "--json").stdout)
    assert report == {"fingerprint": digest.strip(), "nodes": 8}


@pytest.mark.parametrize("ending", ["\r\n", "\r", "  \n\n\t\n"])
def test_hash_ignores_how_the_file_was_saved(preheat, ending):
    text = text_of(three_layers())
    assert hash_of(preheat, "\ufeff\n" + text.replace("\n", ending)) == hash_of(preheat, text)


def test_hash_goes_by_meaning_and_not_spelling(preheat):
    def with_kwargs(**kwargs):
        return hash_of(preheat, text_of([node("y", "f", kwargs=kwargs)]))

    assert with_kwargs(a=1, b=2) == with_kwargs(b=2, a=1) != with_kwargs(a=2, b=1)
    assert with_kwargs(a={"float": "1e-05"}) == with_kwargs(a={"float": "0.00001"})
    assert with_kwargs(a={"float": "inf"}) != with_kwargs(a={"float": "nan"})
    assert with_kwargs(a=2**70) != with_kwargs(a=2**70 + 1)


def test_results_that_look_alike_stay_apart(preheat):
    outs = [0, False, 0.0, "", [], [[]], [[], []], [[[]]], {"sym": "a"}, {"dtype": "a"}, 2**63]
    texts = [text_of([node("a", "f", out=out), node("b", "f", out=outs[0])]) for out in outs]
    texts += [text_of([node("a", "f", out=out), node("b", "f", out=out)]) for out in outs[1:]]
    assert len({hash_of(preheat, text) for text in texts}) == len(texts)


@pytest.mark.parametrize("wrap", [lambda v: [v], lambda v: {"tuple": [v]}], ids=["list", "tuple"])
def test_a_value_may_nest_up_to_the_limit(preheat, wrap):
    value = {"node": "x0"}
    for _ in range(200):
        value = wrap(value)
    hash_of(preheat, text_of([X, node("y", "f", value)]))
    text = text_of([X, node("y", "f", wrap(value))])
    assert "line 2: a value is nested" in preheat("graph", "hash", "-", input=text, status=2).stderr


def test_too_many_nodes_are_refused_before_any_is_read(preheat):
    error = preheat("graph", "hash", "-", input="?\n" * 10_000_001, status=2).stderr
    assert "line 10000001: a graph holds at most 10,000,000 nodes" in error


def test_an_uncacheable_graph_has_no_hash(preheat):
    text = text_of([node("y", "f", {"opaque": "Callback"})])
    result = preheat("graph", "hash", "-", input=text, status=2)
    assert result.stdout == ""
    assert 'uncacheable: "y" holds an opaque value of type "Callback"' in result.stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"name": "y", "op"', "bad JSON at column"),
        ("{} {}", "bad JSON at column"),
        ('{"name": 1e999}', "beyond 1.79e308"),
        pytest.param(node("y", "f", 10**309), "beyond 1.79e308", id="huge"),
        (node("y", "f", float("nan")), '{"float": "nan"}'),
        (node("y", "f", float("-inf")), '{"float": "inf"}'),
        ("[]", "must be a JSON object"),
        ('{"name": "y", "name": "z"}', 'the key "name" appears twice'),
        (json.dumps(node("y", "f")) + "\0", "NUL"),
        pytest.param("[" * 100_000, "nested more than 200 deep", id="deep"),
        (node("y", "f", "nobody"), 'no earlier line defines the node "nobody"'),
        (node("y", "f", "later"), 'no earlier line defines the node "later"'),
        (node("y", "f", "y"), 'no earlier line defines the node "y"'),
        (node("x0", "f"), 'the name "x0" is repeated from line 1'),
        (node("y", None), 'lacks "target"'),
        (node("y", "f", op="call"), 'the op "call" is none of'),
        (node("y", "f", kwarg={}), 'unknown key "kwarg"'),
        (node("y", "f", kwargs=[]), '"kwargs" must be an object'),
        (node("y", "f", mutates=["x0"]), "not among its inputs"),
        (node("y", "f", {"float": "1,5"}), '"float" must be a double'),
        (node("y", "f", {"set": []}), '"set" is no kind of value'),
        (node("y", "f", {}), "an object has one key"),
        (node("y", "f", {"slice": [1]}), "a start, a stop and a step"),
        (node("y", "f", {"dict": [[1]]}), "[key, value] pairs"),
        (node("y", "f", {"tensor": {"dtype": "int8"}}), 'a tensor lacks "shape"'),
        (node("y", "f", {"opaque": "T", "digest": "g" * 64}), "64 hex digits"),
    ],
)
def test_a_malformed_line_is_named(preheat, line, words):
    line = line if isinstance(line, str) else json.dumps(line)
    text = f"{json.dumps(X)}\r\n\r\n{line}\r\n{json.dumps(node('later', 'f'))}\r\n"
    error = preheat("graph", "hash", "-", input=text, status=2).stderr
    assert "stdin, line 3: " in error
    assert words in error


@pytest.mark.parametrize(
    ("content", "words"),
    [
        pytest.param(gzip.compress(text_of([X]).encode()), "compressed with gzip", id="gzip"),
        pytest.param(text_of([X]).encode("utf-16"), "save the file as UTF-8", id="utf-16"),
        pytest.param(b"\n", "holds no nodes", id="empty"),
    ],
)
def test_another_kind_of_file_is_refused_with_the_reason(preheat, content, words):
    (preheat.folder / "g").write_bytes(content)
    assert words in preheat("graph", "regions", "g", status=2).stderr


def regions(preheat, nodes, *flags):
    return preheat("graph", "regions", "-", *flags, input=text_of(nodes)).stdout


def test_regions_as_json(preheat):
    groups = [[["s0", "x1"], ["s1", "x2"], ["s2", "x3"]]]
    report = json.loads(regions(preheat, three_layers(), "--json"))
    (fingerprint,) = report.pop("fingerprints")
    assert f" {fingerprint[:16]} " in regions(preheat, three_layers())
    assert report == {
        "groups": groups,
        "inputs": [[["x0"], ["x1"], ["x2"]]],
        "outputs": [[["x1"], ["x2"], ["x3"]]],
    }
    assert json.loads(regions(preheat, [X], "--json")) == dict.fromkeys(
        ("groups", "inputs", "outputs", "fingerprints"), []
    )


def test_a_region_with_no_inputs_or_outputs_has_empty_lists(preheat):
    nodes = [node("a", "zeros"), node("b", "f", "a"), node("c", "zeros"), node("d", "f", "c")]
    report = json.loads(regions(preheat, nodes, "--json"))
    assert report["inputs"] == report["outputs"] == [[[], []]]


def test_a_call_without_a_source_is_untracked_if_others_have_one(preheat):
    source = {"src": {"file": "model.py", "line": 1, "ip": 2}}
    nodes = [item if item["name"] == "s1" else item | source for item in three_layers()]
    assert json.loads(regions(preheat, nodes, "--json"))["groups"] == [[["s0", "x1"], ["s2", "x3"]]]


def test_regions_as_a_table(preheat):
    header, row, total = regions(preheat, three_layers()).splitlines()
    columns = dict(zip(header.split(), row.split(), strict=False))
    assert [columns[name] for name in ("regions", "length", "inputs", "saved")] == list("3214")
    assert total == "4 of 6 calls saved; 2 left to compile"


def test_the_picture_boxes_each_region_and_keeps_names_as_text(preheat):
    nodes = [*three_layers(), node('a"]; n0 -> n0 [x="\\', "\\N\n&lt;")]
    picture = regions(preheat, nodes, "--dot")
    boxes = re.findall(r"subgraph cluster_.*\n.*\n *(.*)", picture)
    assert boxes == ["n1; n2;", "n3; n4;", "n5; n6;"]
    outside_strings = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", picture)
    assert "  n8 [label=];\n" in outside_strings
    assert "&amp;lt;" in picture


def test_the_picture_cuts_a_long_name_between_characters(preheat):
    picture = regions(preheat, [node("a" + "é" * 300, "f")], "--dot")
    assert "a" + "é" * 99 + "..." in picture


TRACE = """
import torch
from fx_graph import write_graph

class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.norm = torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4)

    def forward(self, x):
        return x + self.norm(self.linear(x)).view(-1, 4).relu_() * 0.5

def backend(module, inputs):
    write_graph(module, inputs, "dynamo.jsonl")
    assert not model[1].norm.running_mean.any() and model[1].norm.num_batches_tracked == 0
    return module.forward

model = torch.nn.Sequential(torch.nn.Linear(3, 4), *[Layer() for _ in range(3)])
x = torch.ones(5, 3)
torch.compile(model, backend=backend, fullgraph=True, dynamic=True)(x)
write_graph(torch.export.export(model, (x,)).module(check_guards=False), [x], "export.jsonl")
write_graph(torch.fx.symbolic_trace(model), [x], "traced.jsonl")
assert model[1].norm.num_batches_tracked == 1
model[1].norm.eps = 1e-3
write_graph(torch.fx.symbolic_trace(model), [x], "other_eps.jsonl")
"""


def test_the_fx_script_writes_what_the_command_reads(preheat, peer, root):
    python = peer("torch") / "bin/python"
    env = preheat.env | {"PYTHONPATH": str(root / "examples/graph")}
    subprocess.run([python, "-B", "-c", TRACE], cwd=preheat.folder, env=env, check=True)

    lines = (preheat.folder / "dynamo.jsonl").read_text().splitlines()
    by_target = {item["target"].split(".")[-1]: item for item in map(json.loads, lines)}
    assert by_target["relu_"]["mutates"] == [by_target["view"]["name"]]
    assert by_target["view"]["aliases"] == [by_target["batch_norm"]["name"]]
    assert len(by_target["batch_norm"]["mutates"]) == 2
    # Dynamo passes the norm's two floats as tensors, and reads each with a call.
    for name, length in ("dynamo.jsonl", 9), ("export.jsonl", 7):
        (group,) = json.loads(preheat("graph", "regions", name, "--json").stdout)["groups"]
        assert [len(region) for region in group] == [length] * 3
    hashes = [preheat("graph", "hash", f"{name}.jsonl").stdout for name in ("traced", "other_eps")]
    assert hashes[0] != hashes[1]
