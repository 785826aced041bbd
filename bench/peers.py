"""What people use for each job today, one job a process: peers.py JOB MODEL [ARGUMENT].

Each job imports what it needs itself, so that none pays for another's libraries.
"""

import collections
import json
import statistics
import sys
import time
from typing import Any


def load(path: str) -> Any:
    import onnx

    return onnx.load(path)


def onnx_info(path: str) -> None:
    print(collections.Counter(node.op_type for node in load(path).graph.node))


def onnx_infer(path: str) -> Any:
    import onnx

    return onnx.shape_inference.infer_shapes(load(path), data_prop=True)


def onnx_nodes(path: str) -> None:
    for node in load(path).graph.node:
        print(node.op_type, node.name, node.input, node.output)


def onnx_values(path: str) -> None:
    for value in onnx_infer(path).graph.value_info:
        tensor = value.type.tensor_type
        print(value.name, tensor.elem_type, [d.dim_param or d.dim_value for d in tensor.shape.dim])


def numpy_weights(path: str) -> None:
    import numpy as np
    from onnx.numpy_helper import to_array

    for tensor in load(path).graph.initializer:
        a = to_array(tensor)
        counts = [np.count_nonzero(found) for found in (a == 0, np.isnan(a), np.isinf(a))]
        print(tensor.name, a.min(), a.max(), a.mean(), a.std(), counts)


def onnx_cut(path: str) -> None:
    import onnx.utils

    model = onnx_infer(path)
    onnx.utils.Extractor(model).extract_model(["x"], model.graph.node[0].output).SerializeToString()


def numpy_diff(path: str) -> None:
    import numpy as np
    from onnx.numpy_helper import to_array

    old, new = (onnx_infer(path).graph for _ in range(2))
    print(old.node == new.node, old.value_info == new.value_info)
    for a, b in zip(old.initializer, new.initializer, strict=True):
        print(np.abs(to_array(a) - to_array(b)).max())


def symbolic_shape_infer(path: str) -> None:
    from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference

    SymbolicShapeInference.infer_shapes(load(path), auto_merge=True)


def onnx_shape_inference(path: str) -> None:
    import onnx_ir
    from onnx_shape_inference import infer_symbolic_shapes

    infer_symbolic_shapes(onnx_ir.load(path))


def polygraphy(path: str) -> None:
    from polygraphy.tools._main import main

    main(["inspect", "model", path, "--show", "layers"])


def onnx_tool(path: str) -> None:
    import numpy as np
    from onnx_tool import model_profile

    model_profile(path, {"x": np.zeros((1, 8, 16), np.float32)})


def onnxsim(path: str, shapes: str = "{}") -> None:
    from onnxsim import simplify

    simplify(load(path), overwrite_input_shapes=json.loads(shapes))[0].SerializeToString()


def runtime_loop(path: str, inputs: str, runs: str) -> None:
    """Prints the median of bare runs, in microseconds."""
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feeds = {row["name"]: np.ones(row["shape"], row["type"]) for row in json.loads(inputs)}
    times = []
    for _ in range(3 + int(runs)):
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    print(statistics.median(times[3:]) * 1e6)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
