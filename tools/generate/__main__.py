"""python -m tools.generate DIR writes the generated sources under DIR."""

import sys
from pathlib import Path

from .boundary import entry_sources, headers
from .callers import caller_source
from .exports import export_files
from .table import TableError, read_tables


def write_tree(directory: Path, files: dict[str, str]) -> None:
    """Leaves unchanged files alone, so that nothing is rebuilt for them, and removes stale ones."""
    for path in directory.rglob("*"):
        if path.is_file() and str(path.relative_to(directory)) not in files:
            path.unlink()
    for name, text in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")


def main() -> None:
    try:
        operators = read_tables()
    except TableError as error:
        sys.exit(str(error))
    files = headers(operators) | entry_sources(operators) | export_files(operators)
    files["callers.c"] = caller_source(operators)
    write_tree(Path(sys.argv[1]), files)


main()
