#!/usr/bin/env python3
"""Write src/infer/schemas_generated.c from the installed onnx and onnxruntime packages."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

TARGET = Path(__file__).parent.parent / "src/infer/schemas_generated.c"
RUNTIME_DOMAINS = {"", "com.microsoft", "com.microsoft.nchwc"}
WRAPPERS = ["tensor", "seq(tensor", "optional(tensor", "optional(seq(tensor"]
REMOVED, RUNTIME_ONLY = 1, 2
MOST_TYPE_VARIABLES = 16


class Pool:
    """A C array in which equal runs of rows are stored once."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.spans: dict[tuple[str, ...], int] = {}
        self.count = 0

    def add(self, rows: list[str]) -> int:
        if tuple(rows) not in self.spans:
            self.spans[tuple(rows)] = self.count
            self.count += len(rows)
            self.lines += [" ".join(f"{row}," for row in rows)] if rows else []
        return self.spans[tuple(rows)]

    def span(self, rows: list[str]) -> str:
        return f"{{{self.add(rows)}, {len(rows)}}}"

    def source(self, declaration: str) -> str:
        return f"const {declaration}[] = {{\n" + "\n".join(self.lines) + "\n};\n"


def type_set(names: Iterable[str]) -> str:
    masks, has_maps = [0] * len(WRAPPERS), False
    for name in names:
        parts = re.fullmatch(r"(.*)\((\w+)\)+", name.replace("sparse_", ""))
        if parts and parts[1] in WRAPPERS:
            elem = onnx.TensorProto.DataType.Value(parts[2].upper())
            masks[WRAPPERS.index(parts[1])] |= 1 << elem
        else:
            has_maps = True
    return "{" + ", ".join(map(hex, masks)) + f", {int(has_maps)}}}"


def default_int(attribute: Any) -> int:
    stored = getattr(attribute, "default_value", None)
    if stored is None:
        stored = onnx.AttributeProto.FromString(attribute._default_value)
    return max(-(2**31), min(int(stored.i), 2**31 - 1))


class Tables:
    def __init__(self) -> None:
        self.type_sets, self.parameters, self.attrs, self.schemas = Pool(), Pool(), Pool(), Pool()

    def parameter_rows(self, schema: Any, formals: list[Any], variables: list[str]) -> list[str]:
        allowed = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
        rows = []
        for formal in formals:
            from_onnx = hasattr(formal, "type_str")
            variable = formal.type_str if from_onnx else formal.typeStr
            if variable not in variables:
                variables.append(variable)
            arity = {"Single": "REQUIRED"}.get(formal.option.name, formal.option.name.upper())
            if not (formal.is_homogeneous if from_onnx else formal.isHomogeneous):
                arity = "MIXED" if arity == "VARIADIC" else arity
            types = self.type_sets.add([type_set(allowed.get(variable, [variable]))])
            rows.append(f'{{"{formal.name}", {types}, {variables.index(variable)}, {arity}}}')
        assert len(variables) <= MOST_TYPE_VARIABLES
        return rows

    def add(self, schema: Any, flags: int) -> None:
        variables: list[str] = []
        inputs = self.parameters.span(self.parameter_rows(schema, schema.inputs, variables))
        outputs = self.parameters.span(self.parameter_rows(schema, schema.outputs, variables))
        attrs = [
            f'{{"{name}", {int(a.type.value)}, {int(a.required)}, {default_int(a)}}}'
            for name, a in sorted(schema.attributes.items())
        ]
        head = f'"{schema.domain}", "{schema.name}", {schema.since_version}, {flags}'
        counts = f"{schema.min_input}, {schema.min_output}"
        self.schemas.add([f"{{{head}, {counts}, {inputs}, {outputs}, {self.attrs.span(attrs)}}}"])


def by_key(schemas: Iterable[Any]) -> dict[tuple[str, str, int], Any]:
    return {(s.domain, s.name, s.since_version): s for s in schemas}


def main() -> None:
    standard = by_key(onnx.defs.get_all_schemas_with_history())
    runtime = by_key(s for s in get_all_operator_schema() if s.domain in RUNTIME_DOMAINS)
    tables = Tables()
    for key, schema in sorted((runtime | standard).items()):
        # An op that the specification withdrew is an error only if the runtime refuses it too.
        is_removed = schema.deprecated and runtime.get(key, schema).deprecated
        tables.add(schema, REMOVED * is_removed + RUNTIME_ONLY * (key not in standard))
    parts = [
        f"// Written by scripts/generate_schemas.py from onnx {onnx.__version__} and "
        f'onnxruntime {onnxruntime.__version__}. Do not edit.\n#include "schema.h"\n',
        tables.type_sets.source("TypeSet schema_type_sets"),
        tables.parameters.source("Parameter schema_parameters"),
        tables.attrs.source("AttrSchema schema_attrs"),
        tables.schemas.source("Schema schemas"),
        "const uint32_t schema_count = COUNT_OF(schemas);\n",
    ]
    TARGET.write_text("\n".join(parts))


if __name__ == "__main__":
    main()
