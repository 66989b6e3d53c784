"""Reads the operator tables. docs/adding-an-operator.md describes their syntax."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Kind:
    """One kind of parameter: its type at the boundary, and how it enters a plan."""

    c_type: str
    importer: str = ""
    plan_type: str = ""
    role: str = "ROLE_IN"


BOTH = "ROLE_IN | ROLE_OUT"
KINDS = {
    "in": Kind("const aclTensor *", "import_tensor", "const view *"),
    "out": Kind("aclTensor *", "import_tensor", "const view *", "ROLE_OUT"),
    "inout": Kind("aclTensor *", "import_tensor", "const view *", BOTH),
    "tensors": Kind("const aclTensorList *", "import_tensors", "const view_list *"),
    "outs": Kind("aclTensorList *", "import_tensors", "const view_list *", "ROLE_OUT"),
    "inouts": Kind("aclTensorList *", "import_tensors", "const view_list *", BOTH),
    "scalar": Kind("const aclScalar *", "import_scalar", "const view *"),
    "scalars": Kind("const aclScalarList *", "import_scalars", "const view_list *"),
    "ints": Kind("const aclIntArray *", "import_ints", "const int_list *"),
    "bools": Kind("const aclBoolArray *", "import_bools", "const int_list *"),
    "string": Kind("const char *", "import_string", "const char *"),
    "dtype": Kind("aclDataType "),
    "bool": Kind("bool "),
    "int": Kind("int "),
    "int8": Kind("int8_t "),
    "int64": Kind("int64_t "),
    "uint64": Kind("uint64_t "),
    "float": Kind("float "),
    "double": Kind("double "),
}


@dataclass(frozen=True)
class Note:
    """What the table says of an argument: a value for the example, and a description."""

    example: str
    text: str


@dataclass(frozen=True)
class Parameter:
    kind: str
    name: str
    optional: bool
    declared_const: bool = False

    @property
    def declaration(self) -> str:
        return "const " * self.declared_const + KINDS[self.kind].c_type + self.name

    @property
    def is_tensor_list(self) -> bool:
        return KINDS[self.kind].importer == "import_tensors"

    @property
    def is_input(self) -> bool:
        return "ROLE_IN" in KINDS[self.kind].role

    @property
    def is_output(self) -> bool:
        return "ROLE_OUT" in KINDS[self.kind].role


@dataclass
class Operator:
    name: str
    parameters: list[Parameter]
    call: str
    table: Path
    section: str
    headers: list[str]
    notes: dict[str, Note]
    doc: str = ""
    unconfirmed: bool = False
    max_workspace: bool = False

    @property
    def family(self) -> str:
        return self.table.parent.name

    @property
    def phase_one(self) -> str:
        own = [parameter.declaration for parameter in self.parameters]
        parameters = ", ".join([*own, "uint64_t *workspaceSize", "aclOpExecutor **executor"])
        return f"aclnnStatus {self.name}GetWorkspaceSize({parameters})"

    @property
    def phase_one_names(self) -> list[str]:
        words = ["", "Max"] if self.max_workspace else [""]
        return [f"{self.name}Get{word}WorkspaceSize" for word in words]

    @property
    def phase_ones(self) -> list[str]:
        usual = self.phase_one_names[0]
        return [self.phase_one.replace(usual, name) for name in self.phase_one_names]

    @property
    def phase_two(self) -> str:
        parameters = "void *workspace, uint64_t workspaceSize, aclOpExecutor *executor"
        return f"aclnnStatus {self.name}({parameters}, aclrtStream stream)"


@dataclass
class Section:
    title: str = ""
    headers: list[str] = field(default_factory=list)
    notes: dict[str, Note] = field(default_factory=dict)


class TableError(Exception):
    pass


ROW = re.compile(r"(acl\w+)\((.*?)\)\s*=\s*(\w+\(.*\))")
NOTE = re.compile(r"@([\w, ]+?)\s*=\s*(.+?)(?::\s+(.+))?")


def logical_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Joins a row until its call is complete, and any line that ends in a backslash."""
    pending = ""
    for number, raw in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        line = f"{pending} {raw.strip()}" if pending else raw.rstrip()
        open_row = line.startswith("acl") and (
            not ROW.fullmatch(line) or line.count("(") != line.count(")")
        )
        pending = line.rstrip("\\ ") if open_row or line.endswith("\\") else ""
        if line and not pending and not line.lstrip().startswith("#"):
            yield number, line
    if pending:
        raise TableError(f"{path}: this row never ends: {pending[:80]}")


def parse_parameter(text: str) -> Parameter:
    declared_const = text.strip().startswith("const ")
    kind, _, name = text.strip().removeprefix("const ").partition(" ")
    if kind not in KINDS or not re.fullmatch(r"\w+\??", name):
        raise TableError(f"'{text.strip()}' must be one of {', '.join(KINDS)}, and a name")
    parameter = Parameter(kind, name.rstrip("?"), name.endswith("?"), declared_const)
    if declared_const and not parameter.is_output:
        raise TableError(f"'{text.strip()}': only an output can be marked const")
    return parameter


def add_notes(notes: dict[str, Note], line: str) -> None:
    """With no description, a line changes only the example."""
    match = NOTE.fullmatch(line)
    names = [name.strip() for name in match[1].split(",")] if match else []
    if not match or not (match[3] or set(names) <= set(notes)):
        raise TableError("expected '@name, name = example: description'")
    notes.update({name: Note(match[2], match[3] or notes[name].text) for name in names})


def add_detail(operator: Operator, line: str) -> None:
    if line.startswith("@"):
        add_notes(operator.notes, line)
    elif line == "unconfirmed":
        operator.unconfirmed = True
    elif line == "max_workspace":
        operator.max_workspace = True
    else:
        operator.doc = f"{operator.doc} {line}".strip()


def read_table(path: Path) -> list[Operator]:
    operators: list[Operator] = []
    section = Section()
    for number, line in logical_lines(path):
        try:
            if line.startswith("== "):
                section = Section(line[3:])
            elif line.startswith("headers:"):
                section.headers = line.split()[1:]
            elif line.startswith("@"):
                add_notes(section.notes, line)
            elif row := ROW.fullmatch(line):
                parameters = [parse_parameter(text) for text in row[2].split(",")]
                context = path, section.title, section.headers, dict(section.notes)
                operators.append(Operator(row[1], parameters, row[3], *context))
            elif line.startswith(" ") and operators:
                add_detail(operators[-1], line.strip())
            else:
                raise TableError("this is no section, note, row or detail of a row")
        except TableError as error:
            raise TableError(f"{path}:{number}: {error}") from None

    for operator in operators:
        missing = [it.name for it in operator.parameters if it.name not in operator.notes]
        if missing or not operator.doc:
            raise TableError(f"{path}: {operator.name} does not describe {missing or 'itself'}")
    return operators


def expect_distinct(names: Iterable[str]) -> None:
    if repeated := sorted(name for name, count in Counter(names).items() if count > 1):
        raise TableError(f"more than one row is called {', '.join(repeated)}")


def read_tables() -> list[Operator]:
    operators = [it for path in sorted(ROOT.glob("src/ops/*/*.ops")) for it in read_table(path)]
    expect_distinct(it.name for it in operators)
    return operators
