"""Large, valid models of different builds. Each takes a size: about its number of nodes."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH = 16


def port(name: str, *dims: int | str, elem: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, elem, dims or ("batch", "seq", WIDTH))


class Builder:
    """Names nodes and values as PyTorch's tracing exporter does."""

    def __init__(self, width: int = WIDTH) -> None:
        graph = helper.make_graph([], "main", [port("x", "batch", "seq", width)], [])
        imports = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]
        self.model = helper.make_model(graph, opset_imports=imports, ir_version=10)
        self.graph = self.model.graph
        self.width = width
        self.scope = ""
        self.numbers = itertools.count()
        self.random = np.random.default_rng(0)

    def add(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{self.scope}/{op}_{next(self.numbers)}"
        node = helper.make_node(op, inputs, [f"{name}_output_0"], name, **attributes)
        self.graph.node.append(node)
        return str(node.output[0])

    def ints(self, numbers: Any) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(numbers, np.int64)))

    def weight(self, name: str, *dims: int) -> str:
        numbers = (self.random.random(dims, np.float32) - 0.5) / np.float32(dims[0] ** 0.5)
        self.graph.initializer.append(numpy_helper.from_array(numbers, name))
        return name

    def size(self, value: str, axis: int) -> str:
        number = self.add("Gather", self.add("Shape", value), self.ints(axis))
        return self.add("Unsqueeze", number, self.ints([0]))

    def view(self, value: str, *last: int) -> str:
        sizes = [self.size(value, 0), self.size(value, 1), *(self.ints([size]) for size in last)]
        return self.add("Reshape", value, self.add("Concat", *sizes, axis=0))

    def finish(self, value: str) -> onnx.ModelProto:
        self.graph.node.append(helper.make_node("Identity", [value], ["y"], "/last"))
        self.graph.output.append(port("y", "batch", "seq", self.width))
        return self.model


def traced(size: int) -> onnx.ModelProto:
    """An attention block over shared weights, unrolled, with its sizes computed in the graph."""
    b, value = Builder(), "x"
    weights = [b.weight(f"attn.{part}", WIDTH, WIDTH) for part in "qkv"]
    while len(b.graph.node) < size:
        b.scope = f"/decoder/attn_{len(b.graph.node)}"
        q, k, v = (
            b.add("Transpose", b.view(b.add("MatMul", value, weight), 2, -1), perm=order)
            for weight, order in zip(
                weights, [(0, 2, 1, 3), (0, 2, 3, 1), (0, 2, 1, 3)], strict=True
            )
        )
        mixed = b.add("MatMul", b.add("Softmax", b.add("MatMul", q, k)), v)
        value = b.add("Add", value, b.view(b.add("Transpose", mixed, perm=(0, 2, 1, 3)), WIDTH))
    return b.finish(value)


def deep(size: int, scope: Callable[[int], str] = "/net/block.{}".format) -> onnx.ModelProto:
    b, value = Builder(), "x"
    for step in range(size // 3):
        b.scope = scope(step // 8)
        value = b.add("Add", value, b.add("Tanh", b.add("Neg", value)))
    return b.finish(value)


def wide(size: int) -> onnx.ModelProto:
    b = Builder()
    return b.finish(b.add("Sum", *(b.add("Abs", b.add("Sin", "x")) for _ in range(size // 2))))


def functions(size: int) -> onnx.ModelProto:
    b, value = Builder(), "x"
    body = [helper.make_node("Erf", [f"v{i}"], [f"v{i + 1}"], f"erf{i}") for i in range(24)]
    for number in range(size // 25):
        name, imports = f"Block{number}", b.model.opset_import[:1]
        b.model.functions.append(
            helper.make_function("local", name, ["v0"], ["v24"], body, imports)
        )
        value = b.add(name, value, domain="local")
    return b.finish(value)


def nested(size: int) -> onnx.ModelProto:
    """Ifs five deep, whose branches read from the main graph."""
    b, value = Builder(), "x"
    b.graph.input.append(helper.make_tensor_value_info("flag", TensorProto.BOOL, []))

    def branch(op: str, source: str, depth: int = 0) -> onnx.GraphProto:
        name = f"inner{next(b.numbers)}"
        node = (
            helper.make_node("If", ["flag"], [name], name, **branches(source, depth - 1))
            if depth
            else helper.make_node(op, [source], [name], name)
        )
        return helper.make_graph([node], name, [], [port(name)])

    def branches(source: str, depth: int) -> dict[str, Any]:
        return {"then_branch": branch("Cos", source, depth), "else_branch": branch("Sin", source)}

    for _ in range(size // 11):
        value = b.add("If", "flag", **branches(value, 4))
    return b.finish(value)


def initializers(size: int) -> onnx.ModelProto:
    b, value = Builder(), "x"
    for number in range(size):
        b.scope = f"/layers.{number // 16}"
        value = b.add("Add", value, b.weight(f"layers.{number // 16}.bias{number % 16}", WIDTH))
    return b.finish(value)


def long_names(size: int) -> onnx.ModelProto:
    return deep(size, lambda block: f"{'/a_module_with_a_long_name' * 12}/block.{block}")


def metadata(size: int) -> onnx.ModelProto:
    """Stack traces and scopes on every node, as the dynamo exporter writes them."""
    model = deep(size)
    for number, node in enumerate(model.graph.node):
        frame = f'File "/work/net/model.py", line {number % 300}, in forward\n    x = self.f(x)\n'
        scopes = ["", "net", f"net.block.{number // 24}", f"op_{number}"]
        props = {"pkg.torch.onnx.stack_trace": frame * 12, "pkg.torch.onnx.name_scopes": scopes}
        for key, text in props.items():
            node.metadata_props.add(key=key, value=str(text))
    return model


def heavy(size: int) -> onnx.ModelProto:
    """Its size is in megabytes of weights."""
    b, value = Builder(1024), "x"
    for number in range(size // 4):
        b.scope = f"/layers.{number}"
        value = b.add("Relu", b.add("MatMul", value, b.weight(f"layers.{number}.w", 1024, 1024)))
    return b.finish(value)


BUILDS: dict[str, Callable[[int], onnx.ModelProto]] = {
    build.__name__: build
    for build in (traced, deep, wide, functions, nested, initializers, long_names, metadata, heavy)
}
