"""python -m tools.generate DIR writes the generated sources under DIR."""

import sys
from pathlib import Path

from .boundary import entry_sources, headers
from .callers import caller_source
from .catalog import catalog_source
from .exports import export_files
from .files import write_tree
from .nodes import read_node_types
from .registry import graph_files
from .table import TableError, read_tables


def main() -> None:
    try:
        operators, node_types = read_tables(), read_node_types()
    except TableError as error:
        sys.exit(str(error))
    files = headers(operators) | entry_sources(operators) | export_files(operators)
    files |= graph_files(node_types)
    files["callers.c"] = caller_source(operators)
    files["catalog_data.c"] = catalog_source(operators)
    write_tree(Path(sys.argv[1]), files)


main()
