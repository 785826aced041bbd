#!/usr/bin/env python3
"""Write the sample models beside this file. Needs onnx and numpy."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTH, HEADS, POSITIONS, VOCABULARY = 32, 4, 256, 100


class Builder:
    """Names nodes, and records source lines, as PyTorch's tracing exporter does."""

    def __init__(self, opset: int = 17) -> None:
        graph = helper.make_graph([], "main", [], [])
        imports = [helper.make_opsetid("", opset)]
        self.model = helper.make_model(graph, opset_imports=imports, ir_version=8)
        self.model.producer_name = "onnxtop samples"
        self.graph = self.model.graph
        self.random = np.random.default_rng(0)
        self.scope, self.line = "", 1
        self.counts: dict[str, int] = {}

    def enter(self, scope: str, line: int) -> None:
        self.scope, self.line = scope, line

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        stem = f"{self.scope}/{kind}"
        seen = self.counts[stem] = self.counts.get(stem, -1) + 1
        name = f"{stem}_{seen}" if seen else stem
        source = f"/home/someone/model.py({self.line}): forward\n"
        node = helper.make_node(kind, inputs, [f"{name}_output_0"], name, source, **attributes)
        self.graph.node.append(node)
        return str(node.output[0])

    def constant(self, value: Any, dtype: Any = np.int64) -> str:
        return self.op("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def weight(self, name: str, *shape: int) -> str:
        name = f"{self.scope[1:].replace('/', '.')}.{name}"
        data = self.random.standard_normal(shape, np.float32) / np.float32(shape[0] ** 0.5)
        self.graph.initializer.append(numpy_helper.from_array(data, name))
        return name

    def size(self, value: str, axis: int) -> str:
        return self.op("Gather", self.op("Shape", value), self.constant([axis]))

    def input(self, name: str, *dims: int | str, dtype: int = TensorProto.FLOAT) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, dtype, dims))
        return name

    def output(self, name: str, rank: int) -> None:
        self.graph.node[-1].output[0] = name
        info = helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * rank)
        self.graph.output.append(info)

    def linear(self, scope: str, line: int, value: str, rows: int, columns: int) -> str:
        self.enter(scope, line)
        product = self.op("MatMul", value, self.weight("weight", rows, columns))
        return self.op("Add", product, self.weight("bias", columns))

    def conv(self, scope: str, line: int, value: str, channels: int, stride: int = 1) -> str:
        self.enter(scope, line)
        weight = self.weight("weight", 8, channels, 3, 3)
        return self.op("Relu", self.op("Conv", value, weight, pads=[1] * 4, strides=[stride] * 2))

    def save(self, name: str) -> None:
        onnx.save(self.model, Path(__file__).parent / f"{name}.onnx")


def attention(b: Builder, scope: str, x: str) -> str:
    def reshaped(value: str, *tail: int) -> str:
        target = b.op("Concat", b.size(x, 0), b.size(x, 1), b.constant(tail), axis=0)
        return b.op("Reshape", value, target)

    parts = []
    for name, order in (("query", [0, 2, 1, 3]), ("key", [0, 2, 3, 1]), ("value", [0, 2, 1, 3])):
        projected = b.linear(f"{scope}/{name}", 21, x, WIDTH, WIDTH)
        b.enter(scope, 24)
        parts.append(b.op("Transpose", reshaped(projected, HEADS, WIDTH // HEADS), perm=order))
    b.enter(scope, 27)
    mixed = b.op("MatMul", b.op("Softmax", b.op("MatMul", parts[0], parts[1])), parts[2])
    return reshaped(b.op("Transpose", mixed, perm=[0, 2, 1, 3]), WIDTH)


def tiny_bert() -> None:
    b = Builder()
    ids = b.input("input_ids", "batch", "seq", dtype=TensorProto.INT64)
    b.enter("/embeddings", 11)
    places = b.op("Slice", b.weight("positions", POSITIONS, WIDTH), b.constant([0]), b.size(ids, 1))
    x = b.op("Add", b.op("Gather", b.weight("words", VOCABULARY, WIDTH), ids), places)
    for layer in range(2):
        scope = f"/encoder/layer.{layer}"
        attended = attention(b, f"{scope}/attn", x)
        b.enter(scope, 40)
        x = b.op("LayerNormalization", b.op("Add", x, attended), b.weight("norm", WIDTH))
        hidden = b.op("Relu", b.linear(f"{scope}/up", 42, x, WIDTH, 4 * WIDTH))
        x = b.op("Add", x, b.linear(f"{scope}/down", 43, hidden, 4 * WIDTH, WIDTH))
    b.linear("/head", 55, x, WIDTH, 2)
    b.output("logits", 3)
    b.save("tiny_bert")


def unet() -> None:
    """Valid, but only for sides that are multiples of 4."""
    b = Builder()
    levels = [b.conv("/down.0", 10, b.input("image", 1, 3, "height", "width"), 3)]
    for level in (1, 2):
        levels.append(b.conv(f"/down.{level}", 12, levels[-1], 8, 2))
    x = levels.pop()
    for level, skip in enumerate(reversed(levels)):
        b.enter(f"/up.{level}", 20)
        larger = b.op("Resize", x, "", b.constant([1, 1, 2, 2], np.float32))
        x = b.conv(f"/up.{level}", 21, b.op("Concat", larger, skip, axis=1), 16)
    b.output("mask", 4)
    b.save("unet")


def baked_size() -> None:
    """A window traced at 32x32, and pads that are computed."""
    b = Builder()
    x = b.conv("/stem", 8, b.input("image", "batch", 3, "height", "width"), 3)
    b.enter("/window", 15)
    x = b.op("Mul", x, b.constant(np.outer(np.hanning(32), np.hanning(32)), np.float32))
    b.enter("/pad", 17)
    b.op("Pad", x, b.op("Concat", b.constant([0, 0, 1, 1]), b.constant([0, 0, 2, 2]), axis=0))
    b.output("features", 4)
    b.save("baked_size")


def unrolled_loop() -> None:
    b = Builder()
    frames = b.input("frames", "steps", 8)
    b.enter("/decoder", 30)
    weight, state = b.weight("weight", 16, 8), b.op("Gather", frames, b.constant(0))
    for step in range(40):
        joined = b.op("Concat", b.op("Gather", frames, b.constant(step)), state, axis=0)
        state = b.op("Tanh", b.op("MatMul", joined, weight))
    b.output("state", 1)
    b.save("unrolled_loop")


def mixed_types() -> None:
    """In a function, a float is divided by an int64 count."""
    b = Builder()
    body = [
        helper.make_node("ReduceSum", ["x"], ["total"], "sum"),
        helper.make_node("Size", ["x"], ["count"], "size"),
        helper.make_node("Div", ["total", "count"], ["mean"], "divide"),
    ]
    function = helper.make_function("local", "Mean", ["x"], ["mean"], body, b.model.opset_import)
    b.model.functions.append(function)
    b.model.opset_import.append(helper.make_opsetid("local", 1))
    x = b.linear("/fc", 6, b.input("x", "batch", 8), 8, 4)
    b.enter("/center", 7)
    b.op("Sub", x, b.op("Mean", x, domain="local"))
    b.output("y", 2)
    b.save("mixed_types")


def wrong_features() -> None:
    b = Builder()
    x = b.op("Flatten", b.conv("/stem", 8, b.input("image", "batch", 3, 8, 8), 3))
    b.linear("/classifier", 12, x, 128, 10)
    b.output("logits", 2)
    b.save("wrong_features")


def ignores_input() -> None:
    b = Builder()
    b.enter("/head", 9)
    zeros = b.op("ConstantOfShape", b.op("Shape", b.input("x", "batch", 8)))
    b.linear("/head", 10, zeros, 8, 2)
    b.output("scores", 2)
    b.save("ignores_input")


def gives_nan() -> None:
    b = Builder()
    b.op("Exp", b.op("Log", b.linear("/fc", 5, b.input("x", "batch", 16), 16, 16)))
    b.output("y", 2)
    b.save("gives_nan")


def needs_fixing() -> None:
    """Out of order, with a repeated node name, stale value_info, and axes as an attribute."""
    b = Builder(opset=18)
    x = b.linear("/fc", 5, b.input("x", "batch", 8), 8, 4)
    b.op("ReduceMean", x, axes=[1])
    b.output("y", 2)
    b.graph.value_info.append(helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, 9]))
    b.graph.node[1].name = b.graph.node[0].name
    b.graph.node.reverse()
    b.save("needs_fixing")


if __name__ == "__main__":
    for make in (tiny_bert, unet, baked_size, unrolled_loop, mixed_types):
        make()
    for make in (wrong_features, ignores_input, gives_nan, needs_fixing):
        make()
