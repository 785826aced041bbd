"""Fail if a file includes a header of a later part, or a private header of another part."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each part's folder and public headers, in the order in which data flows.
PARTS = {
    "src/base": ["base"],
    "src/model": ["model", "finding", "profile", "write", "arrays"],
    "src/infer": ["dim", "infer"],
    "src/analysis": ["analysis", "diff"],
    "src/report": ["table", "report", "export"],
    "profiler": ["profiler"],
    "views": ["browser"],
    "src/cli": [],
}


def faults() -> Iterator[str]:
    allowed: set[Path] = set()
    for folder, names in PARTS.items():
        public = [ROOT / f"include/onnxtop/{name}.h" for name in names]
        own = list((ROOT / folder).rglob("*.[ch]"))
        allowed.update(public)
        for path in public + own:
            for name in re.findall(r'^#include "(.*)"', path.read_text(), re.MULTILINE):
                base = ROOT / "include" if name.startswith("onnxtop/") else path.parent
                if (base / name).resolve() not in allowed.union(own):
                    yield f"{path.relative_to(ROOT)} may not include {name}"
    for path in set((ROOT / "include/onnxtop").iterdir()) - allowed:
        yield f"{path.relative_to(ROOT)} belongs to no part"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
