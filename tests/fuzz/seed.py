"""Write a fuzz target's first inputs: seed.py TARGET FOLDER."""

import io
import json
import struct
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def model() -> Iterator[bytes]:
    return (path.read_bytes() for path in (ROOT / "samples").glob("*.onnx"))


def text() -> Iterator[bytes]:
    yield b'op:Conv,Relu -in:up.0 name:/down\\.[0-3]/ type:float32 rank:4 "a b"'
    yield b"shape:[*,3,height,...] time>1ms bytes>10MB is:dynamic Conv->*->Concat"
    yield b"height=30,width=8"
    yield b"image=[1, 3, 224, 224]"
    yield b"Non-zero status code returned while running Concat node. Name:'/up.0/Concat' 7 vs 8"


def arrays() -> Iterator[bytes]:
    numbers = np.arange(6).reshape(2, 3)
    for save in (np.save, np.savez, np.savez_compressed):
        for array in (numbers, np.asfortranarray(numbers, ">f4"), np.array(["a", "bc"])):
            save(file := io.BytesIO(), array)
            yield file.getvalue()
    header = json.dumps({"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}).encode()
    yield struct.pack("<Q", len(header)) + header + bytes(8)
    yield b"\x08\x02\x10\x01\x42\x01x\x4a\x08" + bytes(8)  # A TensorProto.


def profile() -> Iterator[bytes]:
    yield (ROOT / "tests/data/unet_profile_v1.json").read_bytes()
    details = {"op_name": "Conv", "provider": "CPU", "output_type_shape": [{"float": [1, 8]}]}
    node = {"cat": "Node", "name": "/down.0/Conv_kernel_time", "ts": 2, "dur": 5, "args": details}
    run = {"cat": "Session", "name": "model_run", "ts": 1, "dur": 9, "args": {}}
    yield json.dumps([node, run]).encode()
    yield f"[\n{json.dumps(node)},\n{json.dumps(run)}\n]".encode()


if __name__ == "__main__":
    targets: list[Callable[[], Iterator[bytes]]] = [model, text, arrays, profile]
    for number, seed in enumerate({seeds.__name__: seeds for seeds in targets}[sys.argv[1]]()):
        Path(sys.argv[2], f"seed{number}").write_bytes(seed)
