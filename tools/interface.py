"""python -m tools.interface prints what programs can depend on, one thing a line.

That is the C functions with their libraries and types, the operators, and the graph operators.
"""

import re
from collections.abc import Iterator

from tools.generate.exports import library_functions
from tools.generate.nodes import read_node_types
from tools.generate.table import ROOT, read_tables

DECLARATION = re.compile(r"^(?!typedef)((?:const )?\w+ \**)(\w+)\(([^;{]*)\);", re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
PARAMETER_NAME = re.compile(r"(?<=[ *])\w+(?=\[|$)")


def type_of(parameter: str) -> str:
    return PARAMETER_NAME.sub("", " ".join(parameter.split())).strip()


def functions() -> Iterator[str]:
    homes = {name: library for library, names in library_functions([]).items() for name in names}
    for header in (ROOT / "include").rglob("*.h"):
        if header.name == "acl_load_only.h":  # these get their types when they are implemented
            continue
        code = COMMENT.sub("", header.read_text(encoding="utf-8"))
        for returns, name, parameters in DECLARATION.findall(code):
            if name in homes or header.parent.name == "foothill":
                types = ", ".join(map(type_of, parameters.split(",")))
                yield f"lib{homes.get(name, 'foothill')} {returns}{name}({types})"


def operators() -> Iterator[str]:
    for operator in read_tables():
        kinds = ", ".join(it.kind for it in operator.parameters)
        yield from (f"libopapi {name}({kinds})" for name in operator.phase_one_names)


def graph_operators() -> Iterator[str]:
    for node in read_node_types():
        inputs = ", ".join(it.name for it in node.inputs)
        outputs = ", ".join(it.name for it in node.outputs)
        yield f"graph {node.name}({inputs}) -> {outputs}"
        yield from (f"graph {node.name}.{it.name}: {it.kind}" for it in node.settings)


def offered() -> list[str]:
    return sorted({*functions(), *operators(), *graph_operators()})


if __name__ == "__main__":
    print(*offered(), sep="\n")
