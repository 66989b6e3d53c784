"""Reads the tables under src/graph/operators, whose form docs/graph.md gives."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .table import ROOT, TableError, expect_distinct

TABLES = ROOT / "src/graph/operators"
ROW = re.compile(r"(?P<names>[\w, ]+)\((?P<inputs>[^;]*)(;(?P<settings>.*))?\) -> (?P<outputs>.*)")
INPUT = re.compile(r"((?P<role>ints|target) )?(?P<name>\w+)(?P<optional>\?)?(: (?P<dtypes>.+))?")
SETTING = re.compile(r"(?P<kind>\w+) (?P<name>\w+)( = (?P<default>.+))?")
SETTING_KINDS = ("bool", "int", "type", "float", "string", "ints", "tensor")
CLAUSES = ("infer", "lower", "alias", "evaluate", "inferred")
SOURCES = ("Data", "Const", "Constant", "Variable")  # the engine itself gives these their values


@dataclass
class Input:
    name: str
    role: str | None
    optional: bool
    dtypes: str | None  # a C expression, or the name of an earlier input


@dataclass
class Output:
    name: str
    other_dtypes: str
    hidden: bool


@dataclass
class Setting:
    kind: str
    name: str
    default: str | None


@dataclass
class NodeType:
    name: str
    table: Path
    headers: list[str]
    inputs: list[Input]
    settings: list[Setting]
    results: list[Output]
    clauses: dict[str, str] = field(default_factory=dict)

    @property
    def outputs(self) -> list[Output]:
        return [it for it in self.results if not it.hidden]


def items(text: str | None) -> list[str]:
    """Splits at the commas that are not inside braces."""
    return [it.strip() for it in re.split(r",(?![^{]*\})", text or "") if it.strip()]


def parsed(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    if match := pattern.fullmatch(text):
        return match
    raise TableError(f"cannot understand {text!r}")


def read_input(text: str) -> Input:
    match = parsed(INPUT, text)
    return Input(match["name"], match["role"], bool(match["optional"]), match["dtypes"])


def read_setting(text: str) -> Setting:
    match = parsed(SETTING, text)
    if match["kind"] not in SETTING_KINDS:
        raise TableError(f"{match['kind']} is not one of {', '.join(SETTING_KINDS)}")
    return Setting(match["kind"], match["name"], match["default"])


def read_results(text: str) -> list[Output]:
    shown, _, hidden = text.partition(";")
    outputs = [it.partition(": ") for it in items(shown)]
    return [Output(name, dtypes or "0", False) for name, _, dtypes in outputs] + [
        Output(name, "0", True) for name in items(hidden)
    ]


def statements(table: Path) -> Iterator[str]:
    """A line that is indented by more than four continues the one before."""
    text = re.sub(r"\n {5,}", " ", table.read_text(encoding="utf-8"))
    return (it for it in text.splitlines() if it.strip() and not it.lstrip().startswith("#"))


def check_clauses(node: NodeType) -> None:
    """The engine would take a row without a rule for a constant."""
    ways = sum(it in node.clauses for it in ("lower", "alias", "evaluate"))
    if node.name not in SOURCES and ("infer" not in node.clauses or ways != 1):
        raise TableError(f"{node.name} needs infer, and one of lower, alias and evaluate")


def read_table(table: Path) -> list[NodeType]:
    types: list[NodeType] = []
    headers: list[str] = []
    shared: dict[str, str] = {}
    clauses = shared
    for line in statements(table):
        key, _, value = line.strip().partition(": ")
        if line.startswith("== "):
            headers, shared = line.split()[1:], {}
        elif key in CLAUSES:
            (clauses if line.startswith(" ") else shared)[key] = value
        else:
            row = parsed(ROW, line)
            inputs = [read_input(it) for it in items(row["inputs"])]
            settings = [read_setting(it) for it in items(row["settings"])]
            results, clauses = read_results(row["outputs"]), dict(shared)
            types += [
                NodeType(name, table, headers, inputs, settings, results, clauses)
                for name in items(row["names"])
            ]
    for node in types:
        check_clauses(node)
    return types


def read_node_types() -> list[NodeType]:
    types: list[NodeType] = []
    for table in sorted(TABLES.glob("*.nodes")):
        try:
            types += read_table(table)
        except TableError as error:
            raise TableError(f"{table}: {error}") from None
    expect_distinct(it.name for it in types)
    return types
