#!/usr/bin/env python3
"""Time onnxtop beside its peers, and print the tables of docs/performance.md."""

import argparse
import functools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import onnx
from models import BUILDS

ROOT = Path(__file__).resolve().parent.parent
TOOL = ROOT / "build/onnxtop"
PATIENCE_S = 120
WARMUP_RUNS = 3
Row = Sequence[str]

# The command, its words after the model, and the fastest peer for its job.
JOBS = {
    "info": ("info", "onnx_info"),
    "check": ("check", "onnx_infer"),
    "nodes": ("nodes", "onnx_nodes"),
    "values": ("values", "onnx_values"),
    "weights": ("weights", "numpy_weights"),
    "modules": ("modules", "onnx_infer"),
    "ops": ("ops", "onnx_infer"),
    "shapes": ("shapes", "onnx_infer"),
    "why": ("why y", "onnx_infer"),
    "explain": ("explain Name:'/last'", "onnx_infer"),
    "picture": ("export -o {scratch}/all.svg", "onnx_infer"),
    "cut": ("export --around /last -o {scratch}/part.onnx", "onnx_cut"),
    "simplify": ("export --simplify -o {scratch}/simple.onnx", "onnx_infer"),
    "report": ("export --around /last --bug-report {scratch}/report", "onnx_cut"),
    "diff": ("diff {model}", "numpy_diff"),
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    is_finished: bool

    def __str__(self) -> str:
        shown = f"{self.seconds:.3g} s" if self.seconds >= 1 else f"{self.seconds * 1e3:.3g} ms"
        return f"{'' if self.is_finished else 'over '}{shown}, {self.megabytes:,.0f} MB"

    def ahead_of(self, other: "Cost") -> str:
        return f"{'' if other.is_finished else 'over '}{other.seconds / self.seconds:,.1f}x"


def measure(*words: object) -> Cost:
    """The fastest of up to five runs. Our own child would inherit our peak memory, hence `time`."""
    costs: list[Cost] = []
    with tempfile.NamedTemporaryFile("r") as usage:
        while len(costs) < 5 and sum(cost.seconds for cost in costs) < 1.5:
            command = ["time", "-q", "-f%M", "-o", usage.name, "timeout", PATIENCE_S, *words]
            start = time.perf_counter()
            done = subprocess.run(
                [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
            seconds = time.perf_counter() - start
            if done.returncode not in (0, 124):
                sys.exit(f"{words} failed: {done.stderr.decode()[-500:]}")
            megabytes = int(Path(usage.name).read_text()) / 1e3
            costs.append(Cost(seconds, megabytes, not done.returncode))
    return min(costs)


def output(*words: object) -> str:
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True).stdout


def ask(*words: object) -> Any:
    return json.loads(output(TOOL, *words, "--json"))


@functools.cache
def peer(job: str, *words: object) -> Cost:
    return measure(sys.executable, ROOT / "bench/peers.py", job, *words)


def own(job: str, model: Path, *more: str) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        command, *words = (w.format(model=model, scratch=scratch) for w in JOBS[job][0].split())
        return measure(TOOL, command, model, *words, *more)


def built(options: argparse.Namespace, build: str, size: int) -> Path:
    path = Path(options.models) / f"{build}_{size}.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(BUILDS[build](size), path)
    return path


def sizes_of(options: argparse.Namespace, build: str) -> list[Path]:
    size = 100 if build == "heavy" else 20_000
    return [built(options, build, size), built(options, build, 10 * size)]


def goals(options: argparse.Namespace) -> Iterator[Row]:
    yield "Job", "onnxtop", "Peer", "Peer's cost", "Faster", "Less memory"
    heavy, plumbing = built(options, "heavy", 1800), built(options, "traced", 2000)
    million, tenth = built(options, "traced", 1_000_000), built(options, "traced", 100_000)
    small = built(options, "traced", 20_000)
    for job, model, name in [
        ("check", million, "onnx_infer"),
        ("check", heavy, "onnx_infer"),
        ("info", heavy, "onnx_infer"),
        ("weights", heavy, "numpy_weights"),
        ("check", tenth, "symbolic_shape_infer"),
        ("check", small, "onnx_shape_inference"),
        ("nodes", small, "polygraphy"),
        ("ops", small, "onnx_tool"),
        ("simplify", plumbing, "onnxsim"),
    ]:
        ours, theirs = own(job, model), peer(name, model)
        less = f"{theirs.megabytes / ours.megabytes:,.1f}x"
        yield f"{job} {model.stem}", str(ours), name, str(theirs), ours.ahead_of(theirs), less


def commands(options: argparse.Namespace) -> Iterator[Row]:
    """For each command, its worst case over all builds. Every case goes to standard error."""
    yield "Command", "Slowest as text", "Slowest as JSON", "Most growth", "Least lead over peer"
    for job in options.jobs:
        texts, jsons, growths, leads = [], [], [], []
        for build in options.builds:
            small, large = sizes_of(options, build)
            text, as_json = own(job, large), own(job, large, "--json")
            before = own(job, small), own(job, small, "--json")
            theirs = peer(JOBS[job][1], large)
            texts.append((text, build))
            jsons.append((as_json, build))
            growth = max(text.seconds / before[0].seconds, as_json.seconds / before[1].seconds)
            growths.append((growth, build))
            leads.append((theirs.seconds / max(text, as_json).seconds, build))
            print(job, build, *before, text, as_json, theirs, sep=" | ", file=sys.stderr)
        slowest = ("{} ({})".format(*max(costs)) for costs in (texts, jsons))
        yield job, *slowest, *("{:.1f}x ({})".format(*x) for x in (max(growths), min(leads)))


def small_models(options: argparse.Namespace) -> Iterator[Row]:
    yield "Model", *(f"{job} (lead)" for job in ("info", "check", "values", "weights", "diff"))
    for model in options.real:
        costs = {job: own(job, model) for job in ("info", "check", "values", "weights", "diff")}
        yield (
            model.stem,
            *(f"{c} ({c.ahead_of(peer(JOBS[j][1], model))})" for j, c in costs.items()),
        )


def browser(options: argparse.Namespace) -> Iterator[Row]:
    yield "Model", "First screen", "All analysed", "Slowest key", "Slowest filter"
    large = [sizes_of(options, build)[1] for build in options.builds]
    for model in [*options.real, *large, built(options, "traced", 1_000_000)]:
        lines = output(ROOT / "build/tests/bench_keys", TOOL, model).splitlines()
        first, analysed, *times = ((float(ms), name) for name, ms in (x.split("\t") for x in lines))
        key = max(entry for entry in times if not entry[1].startswith("filter"))
        search = max(ms for ms, name in times if name.startswith("filter"))
        opening = (f"{ms:.0f} ms" for ms, _ in (first, analysed))
        yield model.stem, *opening, "{:.1f} ms ({})".format(*key), f"{search:.0f} ms"


def runtime_seconds(profile: Any) -> float:
    """Two sessions and their runs. Loading the library and writing the trace count as ours."""
    plain = profile["latency_us"]["median"] * (WARMUP_RUNS + profile["latency_us"]["runs"])
    traced = profile["traced_us"] * (WARMUP_RUNS + profile["traced_runs"])
    return float(2 * profile["setup_us"] + plain + traced) / 1e6


def profiler(options: argparse.Namespace) -> Iterator[Row]:
    """Both sides take turns, so that a change in the machine's speed reaches both."""
    yield "Model", "Latency", "Bare loop", "Difference", "onnxtop's share of the wall time"
    for model in options.real:
        profile = ask("profile", model, "--threads", 1, "--device", "cpu")
        sizes = ["--dim", profile["sizes"]] if profile["sizes"] else []
        inputs, runs = (
            json.dumps(ask("info", model, *sizes)["inputs"]),
            profile["latency_us"]["runs"],
        )
        ours, theirs, shares = [], [], []
        for _ in range(7):
            start = time.perf_counter()
            profile = ask("profile", model, "--threads", 1, "--device", "cpu", "--runs", runs)
            shares.append(1 - runtime_seconds(profile) / (time.perf_counter() - start))
            ours.append(profile["latency_us"]["median"])
            loop = sys.executable, ROOT / "bench/peers.py", "runtime_loop", model, inputs, runs
            theirs.append(float(output(*loop)))
        a, b, share = map(statistics.median, (ours, theirs, shares))
        yield (
            model.stem,
            f"{a / 1e3:.3g} ms",
            f"{b / 1e3:.3g} ms",
            f"{a / b - 1:+.1%}",
            f"{share:.1%}",
        )


def print_table(rows: Iterable[Row]) -> None:
    for number, row in enumerate(rows):
        print("|", " | ".join(row), "|", flush=True)
        if not number:
            print("|---" * len(row) + "|")
    print()


def main() -> None:
    tables = {table.__name__: table for table in (goals, commands, small_models, browser, profiler)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--builds", nargs="+", choices=BUILDS, default=BUILDS)
    parser.add_argument("--models", default=ROOT / "build/bench", help="keeps the generated models")
    parser.add_argument(
        "--real",
        nargs="+",
        type=Path,
        default=[ROOT / "samples/tiny_bert.onnx"],
        help="your models",
    )
    options = parser.parse_args()
    for name in options.tables:
        print_table(tables[name](options))


if __name__ == "__main__":
    main()
