"""A whole program for each operator, from the example values in its table."""

import re
from dataclasses import dataclass, field
from functools import cache

from .boundary import reference_header
from .table import KINDS, ROOT, Operator, Parameter, TableError
from .values import dtype_named, literal, parse_number, parse_numbers, parse_tensor

WIDTH = 100
SUPPORT_FILES = "examples/example.h", "tools/generate/example_support.h"
SYSTEM_HEADERS = "inttypes.h", "math.h", "stdbool.h", "stdio.h", "stdlib.h"
# Words that a C program cannot use for a variable, or that compute() needs for itself.
TAKEN = {"call", "compute", "signed", "unsigned", "default"}
DEFINITION = re.compile(
    r"^(?:static inline .*?(\w+)\(|#define (\w+)|struct (\w+) \{|\} (\w+)\[|typedef \w+ (\w+))",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Paragraph:
    """A definition in one of the support files."""

    text: str
    defines: frozenset[str]
    uses: frozenset[str]


def identifiers(code: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", re.sub(r'/\*.*?\*/|".*?"', "", code, flags=re.DOTALL)))


@cache
def support() -> list[Paragraph]:
    paragraphs = []
    for name in SUPPORT_FILES:
        source = (ROOT / name).read_text(encoding="utf-8")
        for text in re.split(r"\n\n(?=\S)", source.rstrip()):
            if defines := {word for found in DEFINITION.findall(text) for word in found if word}:
                paragraphs.append(Paragraph(f"{text}\n", frozenset(defines), identifiers(text)))
    return paragraphs


def support_for(code: str) -> list[str]:
    """C defines before it uses, so one pass from the end finds everything."""
    wanted, needed = identifiers(code), []
    for paragraph in reversed(support()):
        if paragraph.defines & wanted:
            needed.append(paragraph.text)
            wanted |= paragraph.uses
    return needed[::-1]


def fill(opening: str, items: list[str], closing: str, indent: int = 0) -> str:
    """Items with commas between them, wrapped under the first unless an indent is given."""
    margin = " " * (indent or len(opening))
    lines = [opening]
    for index, item in enumerate(items):
        piece = item + (closing if index == len(items) - 1 else ",")
        if index and len(lines[-1]) + 1 + len(piece) > WIDTH:
            lines.append(margin + piece)
        else:
            lines[-1] += f" {piece}" if index else piece
    return "\n".join(lines)


@dataclass
class Body:
    """The function compute(), as it is put together argument by argument."""

    declarations: list[str] = field(default_factory=list)
    before: list[tuple[str, list[str]]] = field(default_factory=list)
    after: list[tuple[str, list[str]]] = field(default_factory=list)
    dtypes: set[str] = field(default_factory=set)
    tensor_count: int = 0

    def array(self, c_type: str, name: str, items: list[str]) -> str:
        if items:
            self.declarations.append(fill(f"    const {c_type} {name}[] = {{", items, "};"))
        return name if items else "NULL"

    def tensor(self, name: str, text: str, parameter: Parameter) -> str:
        if text == "null":
            return "NULL"
        tensor = parse_tensor(text, self.tensor_count, parameter.is_input)
        self.tensor_count += 1
        self.dtypes.add(tensor.dtype.constant)
        if tensor.values and not tensor.dtype.c_type:
            opening = f"    /* As {tensor.dtype_name}: "
            self.declarations.append(fill(opening, [f"{it:g}" for it in tensor.values], " */"))
        c_type, items = tensor.initialiser()
        values = self.array(c_type, f"{name}_values", items)
        self.declarations.append(f"    struct tensor {name};")

        extents = ", ".join(map(str, tensor.shape))
        shape = f"SHAPE({extents})" if extents else "(struct shape){.rank = 0}"
        repeats = 0 < len(tensor.values) < tensor.count
        arguments = ["0", f"&{name}", tensor.dtype.constant, shape, "NULL" if repeats else values]
        self.before.append(("create_tensor(", arguments))
        if repeats:
            self.before.append(("repeat_values(", [f"&{name}", values, f"sizeof {values}"]))
        if parameter.is_output:
            printer = f"print_{tensor.dtype_name}"
            self.after.append(("print_tensor(", [f'"{name}"', f"&{name}", printer]))
        return f"{name}.descriptor"

    def scalar(self, name: str, text: str) -> str:
        value = parse_number(text)
        dtype = dtype_named({bool: "bool", int: "int64", float: "float64"}[type(value)])
        pointer = f"&({dtype.c_type}){{{literal(value, dtype.c_type)}}}"
        self.declarations.append(f"    aclScalar *{name};")
        self.before.append(("create_scalar(", [f"&{name}", dtype.constant, pointer]))
        return name

    def numbers(self, name: str, text: str, kind: str) -> str:
        if not re.fullmatch(r"\[.*\]", text):
            raise TableError(f"'{text}' is not an array such as [0,1]")
        c_type, handle = {"ints": ("int64_t", "aclIntArray"), "bools": ("bool", "aclBoolArray")}[
            kind
        ]
        items = [literal(value, c_type) for value in parse_numbers(text[1:-1])]
        values = self.array(c_type, f"{name}_values", items)
        self.declarations.append(f"    {handle} *{name};")
        self.before.append((f"create_{kind}(", [f"&{name}", values, str(len(items))]))
        return name

    def handle_list(self, name: str, member_type: str, members: list[str]) -> str:
        self.declarations.append(f"    acl{member_type}List *{name};")
        items = list(members)
        items[0] = f"(const acl{member_type} *[]){{{items[0]}"
        items[-1] += "}"
        arguments = [f"&{name}", *items, str(len(members))]
        self.before.append((f"create_{member_type.lower()}_list(", arguments))
        return name

    def argument(self, parameter: Parameter, text: str) -> str:
        """Sets the argument up, and returns the expression that passes it."""
        is_taken = parameter.name in TAKEN or any(parameter.name in it.defines for it in support())
        name = parameter.name + "_" * is_taken
        importer = KINDS[parameter.kind].importer
        members = [(f"{name}_{index}", it) for index, it in enumerate(list_members(text))]
        if text == "null":
            return "NULL"
        if importer == "import_tensor":
            return self.tensor(name, text, parameter)
        if importer == "import_tensors":
            return self.handle_list(name, "Tensor", [self.tensor(*it, parameter) for it in members])
        if importer == "import_scalar":
            return self.scalar(name, text)
        if importer == "import_scalars":
            return self.handle_list(name, "Scalar", [self.scalar(*it) for it in members])
        if parameter.kind in ("ints", "bools"):
            return self.numbers(name, text, parameter.kind)

        c_type = KINDS[parameter.kind].c_type
        if parameter.kind == "dtype":
            text = dtype_named(text).constant
        elif parameter.kind != "string":
            text = literal(parse_number(text), c_type.strip())
        self.declarations.append(f"    const {c_type.removeprefix('const ')}{name} = {text};")
        return name


def list_members(text: str) -> list[str]:
    return re.findall(r"(?:\[.*?\]|\{.*?\}|\S)+", text)


@dataclass(frozen=True)
class Example:
    paragraphs: list[str]
    dtypes: list[str]


def example_of(operator: Operator) -> Example:
    body = Body()
    arguments = [body.argument(it, operator.notes[it.name].example) for it in operator.parameters]
    arguments += ["&call.workspace_size", "&call.executor)"]
    steps = [
        *body.before,
        (f"OK({operator.name}GetWorkspaceSize(", arguments),
        ("launch(", ["0", operator.name, "call"]),
        *body.after,
    ]
    lines = ["static bool compute(void)", "{", *body.declarations, "    struct call call;", ""]
    lines.append("    return open_device(0) &&")
    for index, (opening, items) in enumerate(steps, 1):
        lines.append(fill(" " * 11 + opening, items, ");" if index == len(steps) else ") &&"))
    code = "\n".join([*lines, "}", "", "int main(void) { return run_example(compute); }", ""])

    includes = "".join(f"#include <{name}>\n" for name in SYSTEM_HEADERS)
    includes += f'\n#include "acl/acl.h"\n#include "aclnnop/{reference_header(operator)}"\n'
    return Example([includes, *support_for(code), code], sorted(body.dtypes))
