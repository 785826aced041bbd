#!/usr/bin/env python3
"""Hold profiles, sub-models and repros against ONNX Runtime, on models that you supply.

verify_exports.py ONNXTOP runs MODEL...   each profiles, and its cuts and simplified copy agree
verify_exports.py ONNXTOP cases DIR       each error of DIR/cases.json has a repro and a node
"""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

CUTS_PER_MODEL = 5
Arrays = dict[str, Any]


def ask(tool: str, *words: object) -> Any:
    done = subprocess.run([tool, *map(str, words), "--json"], capture_output=True, check=False)
    return json.loads(done.stdout or json.dumps({"refusal": done.stderr.decode()}))


def run(model: onnx.ModelProto, values: Arrays) -> Arrays:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    results = session.run(None, {i.name: values[i.name] for i in session.get_inputs()})
    return {o.name: result for o, result in zip(session.get_outputs(), results, strict=True)}


def every_value(path: Path, inputs: list[Any]) -> Arrays:
    generator = np.random.default_rng(0)
    feeds = {}
    for row in inputs:
        numbers = generator.random(row["shape"]) + ("int" in row["type"] or row["type"] == "bool")
        feeds[row["name"]] = np.asarray(numbers).astype(row["type"].replace("string", "str"))
    model = onnx.load(path)
    shown = {output.name for output in model.graph.output}
    hidden = [name for node in model.graph.node for name in node.output if name not in shown]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in hidden if name)
    return feeds | run(model, feeds)


def disagreement(path: Path, truth: Arrays) -> str | None:
    try:
        onnx.checker.check_model(path)
        for name, got in run(onnx.load(path), truth).items():
            if isinstance(got, np.ndarray) and got.dtype.kind == "f":
                np.testing.assert_allclose(got, truth[name], rtol=1e-4, atol=1e-5)
            else:
                np.testing.assert_equal(got, truth[name])
    except Exception as error:  # noqa: BLE001 - the checker and the runtime have their own kinds
        return " ".join(str(error).split())[:300]
    return None


def run_misses(tool: str, path: Path, folder: Path) -> Iterator[str]:
    profile = ask(tool, "profile", path, "--duration", 0.1)
    if not profile.get("nodes"):
        yield f"no profile: {profile.get('refusal') or profile['findings'][0]['message']}"
        return
    share = 1 - profile["unattributed_us"] / profile["kernel_us"]
    print(f"{path.stem}: {share:.1%} of kernel time attributed at {profile['sizes']}")
    if share < 0.99:
        yield "less than 99% attributed"
    yield from (f["message"] for f in profile["findings"] if f["code"] == "observed-shape")
    sizes = ["--dim", profile["sizes"]] if profile["sizes"] else []
    try:
        truth = every_value(path, ask(tool, "info", path, *sizes)["inputs"])
    except Exception as error:  # noqa: BLE001 - the runtime has its own kinds
        yield f"not compared, since the original fails on random inputs: {error}"
        return
    count = ask(tool, "info", path)["nodes"]
    cuts = [["--around", f"#{random.randrange(count)}"] for _ in range(CUTS_PER_MODEL)]
    for words in [*cuts, ["--simplify"], ["--simplify", *sizes], ["--fix"]]:
        refusal = ask(tool, "export", path, "-o", folder / "part.onnx", *words).get("refusal")
        if miss := refusal or disagreement(folder / "part.onnx", truth):
            yield f"{' '.join(words)}: {miss}"


def case_misses(tool: str, path: Path, case: Any, folder: Path) -> Iterator[str]:
    sizes = [f"--dim={name}={size}" for name, size in case["dims"].items()]
    owed = {*case["errors"], *case["error_values"]}
    findings = ask(tool, "profile", path, "--runs", 1, *sizes)["findings"]
    for finding in (f for f in findings if f["message"].startswith("ONNX Runtime")):
        if owed and not owed & {finding["node"], finding["value"]}:
            yield f"the runtime's error lands on {finding['node']}: {finding['message']}"
    if owed:
        code = ask(tool, "check", path, *sizes)["findings"][0]["code"]
        ask(tool, "export", path, "--bug-report", folder, *sizes)
        if code not in [f["code"] for f in ask(tool, "check", folder / "repro.onnx")["findings"]]:
            yield f"the repro has no {code}"


def main(tool: str, mode: str, *paths: str) -> int:
    random.seed(0)
    with tempfile.TemporaryDirectory() as name:
        folder, first = Path(name), Path(paths[0])
        if mode == "cases":
            cases = json.loads((first / "cases.json").read_text())
            checks = {c["name"]: case_misses(tool, first / c["file"], c, folder) for c in cases}
        else:
            checks = {path: run_misses(tool, Path(path), folder) for path in paths}
        misses = [f"{subject}: {miss}" for subject, check in checks.items() for miss in check]
    print(*misses, f"{len(checks)} checked, {len(misses)} misses", sep="\n")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
