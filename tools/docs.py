"""python -m tools.docs FOOTHILL_COMMAND refreshes what is generated in the documentation.

That is docs/operators, and each code block under a line such as <!-- examples/gelu.c -->, which
shows that file, or <!-- examples/gelu.c: main -->, which shows the functions that it names.
It is also the list of graph operators.
"""

import re
import subprocess
import sys
import textwrap
from itertools import groupby
from pathlib import Path

from tools.generate.files import write_tree
from tools.generate.nodes import read_node_types
from tools.generate.table import ROOT, Operator, read_tables

REFERENCE = ROOT / "docs/operators"
NOTICE = "<!-- Written by make docs, from the tables in src/ops. -->\n"
EXCERPT = re.compile(
    r"^(?P<opening><!-- (?P<path>[\w/]+\.\w+)(?:: (?P<functions>[\w ]+))? -->\n+```\w*\n)"
    r".*?^```$",
    re.MULTILINE | re.DOTALL,
)
GRAPH_OPERATORS = re.compile(r"(<!-- graph operators -->\n).*?(<!-- end -->)", re.DOTALL)


def escape(markdown: str) -> str:
    """Keeps the signs of formulas from being read as emphasis, tags or links, outside code."""
    kept = r"```.*?```|`[^`\n]*`|\*\*Unconfirmed:\*\*"
    signs = r"[*~$]|<(?=[A-Za-z/])|(?<=\])\(|(?<![A-Za-z0-9])_"
    return re.sub(f"({kept})|{signs}", lambda it: it[1] or f"\\{it[0]}", markdown, flags=re.DOTALL)


def page_name(table: Path) -> str:
    return f"{table.parent.name}/{table.stem}.md"


def links(operators: list[Operator], page: str) -> str:
    return ",\n".join(f"[{it.name}]({page}#{it.name.lower()})" for it in operators)


def table_page(command: Path, table: Path, operators: list[Operator]) -> str:
    names = [operator.name for operator in operators]
    entries = subprocess.check_output([command, "ops", *names], encoding="utf-8")
    title = f"{table.parent.name}: {table.stem}".replace("_", " ").capitalize()
    lead = (
        "[The index](../README.md) lists all operators. "
        "[The last section](#every-operator) holds for each."
    )
    return f"{NOTICE}# {title}\n\n{lead}\n\n{escape(entries)}"


def index_page(operators: list[Operator]) -> str:
    text = (
        f"{NOTICE}# Operators\n\n"
        f"There are {len(operators)}. `foothill ops NAME` prints an operator's entry, and\n"
        "`foothill ops NAME --example` a whole program that calls it.\n"
    )
    for family, members in groupby(operators, lambda it: it.family):
        text += f"\n## {family.capitalize()}\n\n"
        for (table, section), rows in groupby(members, lambda it: (it.table, it.section)):
            listed = links(list(rows), page_name(table)).replace("\n", "\n  ")
            text += f"- {section or table.stem}:\n  {listed}\n"
    return text


def reference_pages(command: Path) -> dict[str, str]:
    operators = read_tables()
    pages = {
        page_name(table): table_page(command, table, list(rows))
        for table, rows in groupby(operators, lambda it: it.table)
    }
    return pages | {"README.md": index_page(operators)}


def function_in(source: str, name: str) -> str:
    """A C function with the comment above it, found by the blank lines around it."""
    for paragraph in re.split(r"\n\n(?=\S)", source.rstrip()):
        if re.search(rf"^\w.*\b{name}\(", paragraph, re.MULTILINE):
            return f"{paragraph}\n"
    raise LookupError(f"a page shows the function {name}, which its source does not define")


def graph_operators() -> str:
    types = sorted(read_node_types(), key=lambda it: (it.headers[0], it.name))
    text = "\n| Header | Operators |\n|---|---|\n"
    for header, members in groupby(types, lambda it: it.headers[0]):
        text += f"| `{header}` | {', '.join(it.name for it in members)} |\n"
    text += "\nNo open source settles the following, so it is **inferred**:\n\n"
    for note, members in groupby(types, lambda it: it.clauses.get("inferred")):
        line = f"- {', '.join(f'`{it.name}`' for it in members)}: {note}"
        text += f"{textwrap.fill(line, 100, subsequent_indent='  ')}\n" if note else ""
    return f"{text}\n"


def with_fresh_excerpts(page: str) -> str:
    def refresh(match: re.Match[str]) -> str:
        code = (ROOT / match["path"]).read_text(encoding="utf-8")
        if match["functions"]:
            code = "\n".join(function_in(code, name) for name in match["functions"].split())
        return f"{match['opening']}{code}```"

    page = GRAPH_OPERATORS.sub(lambda it: f"{it[1]}{graph_operators()}{it[2]}", page)
    return EXCERPT.sub(refresh, page)


def written_pages() -> list[Path]:
    return sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])


def main() -> None:
    write_tree(REFERENCE, reference_pages(Path(sys.argv[1])))
    for path in written_pages():
        path.write_text(with_fresh_excerpts(path.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
