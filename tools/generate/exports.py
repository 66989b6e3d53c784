"""What the core exports, and under which of the toolkit's library names."""

import re

from .boundary import NOTICE
from .table import ROOT, Operator

# Each library's hand-written headers. libopapi also has the operators.
LIBRARY_HEADERS = {
    "ascendcl": "acl/*.h",
    "nnopbase": "aclnn/*.h",
    "opapi": "aclnn/aclnn_weight_size.h",
    "acl_op_compiler": "acl/acl_op_compiler.h",
    "acl_tdt_channel": None,
    "runtime": None,
    "ge_runner": "ge/foothill_*.h",
    "ge_compiler": None,
    "graph": "graph/foothill_*.h",
    "graph_base": None,
    "opsproto": None,
    "hccl": "hccl/hccl.h",
    "hcomm": "hccl/hccl_group.h",
}
# What hardware does not have is in none of the toolkit's libraries.
CORE_ONLY = ["foothill_pool_event", "foothill_host_begin", "foothill_host_end"]
CORE_ONLY += ["foothill_host_malloc", "foothill_host_free"]
PREFIXES = "acl|rt|Msprof|Hccl|foothill_"
PROTOTYPE = re.compile(rf"^(?!typedef)((?:const )?\w+ \**)((?:{PREFIXES})\w+)\(", re.MULTILINE)
CANNOT_FAIL = {"void ", "const char *", "size_t ", "uint64_t ", "float ", "aclFloat16 "}
CANNOT_FAIL |= {"void *", "aclDataType ", "aclFormat ", "uint32_t "}
# The C functions under the ge classes fail under the names that programs know.
GRAPH_CALLS = ["GEInitialize", "GEFinalize", "Session", "AddGraph", "CompileGraph", "RunGraph"]
GRAPH_CALLS += ["RemoveGraph", "GetVariables", "RunGraphWithStreamAsync", "aclgrphDumpGraph"]
GRAPH_CALLS += ["VerifyAllAttr", "InferShapeAndType"]


def library_functions(operators: list[Operator]) -> dict[str, dict[str, str]]:
    """For each library, its functions and their return types."""
    libraries: dict[str, dict[str, str]] = {name: {} for name in LIBRARY_HEADERS}
    for library, pattern in LIBRARY_HEADERS.items():
        for header in sorted((ROOT / "include").glob(pattern)) if pattern else []:
            found = PROTOTYPE.findall(header.read_text(encoding="utf-8"))
            libraries[library] |= {name: returns for returns, name in found}
    for name in libraries["acl_op_compiler"]:
        del libraries["ascendcl"][name]
    for name in libraries["opapi"]:
        del libraries["nnopbase"][name]
    for operator in operators:
        for name in *operator.phase_one_names, operator.name:
            libraries["opapi"][name] = "aclnnStatus "
    return libraries


def filter_source(library: str, functions: list[str]) -> str:
    """The loader takes each symbol from the core instead; a body runs only if that failed."""
    text = f"{NOTICE}/* lib{library}.so is an ELF filter on libfoothill.so. */\n"
    text += "typedef int nothing_else;\n"
    return text + "".join(f"int {name}(void) {{ return 500000; }}\n" for name in functions)


def export_files(operators: list[Operator]) -> dict[str, str]:
    libraries = library_functions(operators)
    functions = {name: returns for it in libraries.values() for name, returns in it.items()}
    exported = "".join(f"        {name};\n" for name in [*functions, *CORE_ONLY])
    names = [name for name, returns in functions.items() if returns not in CANNOT_FAIL]
    names = [name for name in names if not name.startswith("foothill_")] + GRAPH_CALLS
    fallible = "".join(f'    "{name}",\n' for name in sorted(names))
    files = {f"filters/{name}.c": filter_source(name, list(it)) for name, it in libraries.items()}
    files["exports.map"] = f"{{\n    global:\n{exported}    local: *;\n}};\n"
    files["fallible_functions.c"] = (
        f'{NOTICE}#include "observe/injection.h"\n\n'
        f"const char *const fallible_functions[] = {{\n{fallible}}};\n"
        "const size_t fallible_function_count = COUNT_OF(fallible_functions);\n"
    )
    return files
