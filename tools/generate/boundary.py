"""The operators' public headers and entry points."""

import re
import textwrap
from collections import defaultdict
from pathlib import Path

from .table import KINDS, ROOT, Operator, Parameter

NOTICE = "/* Generated from the tables in src/ops. */\n"


def snake_case(name: str) -> str:
    """aclnnRmsNormQuantV3 gives rms_norm_quant_v3."""
    boundary = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])"
    return re.sub(boundary, "_", re.sub("^acl(nn)?", "", name)).lower()


def header_names(operator: Operator) -> list[str]:
    names = [operator.name.replace("Inplace", ""), operator.name]
    return list(dict.fromkeys([f"aclnn_{snake_case(name)}.h" for name in names] + operator.headers))


def reference_header(operator: Operator) -> str:
    """Of the headers that clients are known to include, the one most likely the operator's own."""
    name = operator.name.replace("Inplace", "").removeprefix("aclnn").lower()
    stems = {it: it.removeprefix("aclnn_")[:-2].replace("_", "") for it in operator.headers}
    related = [it for it, stem in stems.items() if stem in name or stem.startswith(name)]
    if related:
        return min(related, key=lambda it: abs(len(stems[it]) - len(name)))
    return operator.headers[0] if len(operator.headers) == 1 else header_names(operator)[0]


def family_header(family: str, operators: list[Operator]) -> str:
    guard = f"FOOTHILL_ACLNNOP_{family.upper()}_H"
    text = f"{NOTICE}#ifndef {guard}\n#define {guard}\n\n"
    text += '#include "acl/acl.h"\n#include "aclnn/aclnn_base.h"\n\n'
    text += '#ifdef __cplusplus\nextern "C" {\n#endif\n\n'
    for operator in operators:
        comment = "\n * ".join(textwrap.wrap(operator.doc.replace("*/", "* /"), 94))
        text += f"/* {comment} */\n"
        for prototype in *operator.phase_ones, operator.phase_two:
            text += textwrap.fill(f"{prototype};", 100, subsequent_indent="    ") + "\n"
        text += "\n"
    return text + "#ifdef __cplusplus\n}\n#endif\n\n#endif\n"


def headers(operators: list[Operator]) -> dict[str, str]:
    """Every header declares its operator's whole family, since programs' choice of names varies."""
    members = defaultdict(list)
    families = defaultdict(set)
    for operator in operators:
        members[operator.family].append(operator)
        for name in header_names(operator):
            families[name].add(operator.family)

    files = {f"family/{name}.h": family_header(name, members[name]) for name in members}
    for name, included in families.items():
        files[name] = NOTICE + "".join(f'#include "family/{it}.h"\n' for it in sorted(included))
    return {f"include/aclnnop/{name}": text for name, text in files.items()}


def import_statement(parameter: Parameter) -> str:
    kind, name = KINDS[parameter.kind], parameter.name
    if parameter.kind == "dtype":
        return f"    enum dtype {name} = dtype_from_acl({name}_given);\n"
    role = kind.role + (" | ROLE_OPTIONAL" if parameter.optional else "")
    return f'    {kind.plan_type}{name} = {kind.importer}(plan, "{name}", {role}, {name}_given);\n'


def phase_one(operator: Operator, prototype: str) -> str:
    imports = ""
    for parameter in operator.parameters:
        if KINDS[parameter.kind].importer or parameter.kind == "dtype":
            declaration = parameter.declaration
            prototype = prototype.replace(f"{declaration},", f"{declaration}_given,")
            imports += import_statement(parameter)
    call = re.sub(r"\b(plan_\w+)\(", r"\1(plan, ", operator.call)
    return f"""
{prototype}
{{
    struct plan *plan;
    aclnnStatus status = plan_begin(&plan, &{operator.name}_info, __func__);
    if (status)
        return status;
{imports}    if (plan_ready(plan, workspaceSize, executor))
        {call};
    return plan_finish(plan, workspaceSize, executor);
}}
"""


def entry_points(operator: Operator) -> str:
    return f"""
static struct operator_info {operator.name}_info = {{.name = "{operator.name}"}};
{"".join(phase_one(operator, it) for it in operator.phase_ones)}
{operator.phase_two}
{{
    return executor_launch(&{operator.name}_info, workspace, workspaceSize, executor, stream);
}}
"""


def entry_source(table: Path, operators: list[Operator]) -> str:
    """A table's calls see the header beside it, or else what every plan function sees."""
    own = table.with_suffix(".h")
    header = own.relative_to(ROOT / "src") if own.exists() else "ops/ops.h"
    text = f'{NOTICE}#include "aclnnop/family/{table.parent.name}.h"\n'
    text += f'#include "{header}"\n#include "plan/entry.h"\n'
    return text + "".join(entry_points(operator) for operator in operators)


def entry_sources(operators: list[Operator]) -> dict[str, str]:
    return {
        f"entries/{table.parent.name}_{table.stem}.c": entry_source(
            table, [it for it in operators if it.table == table]
        )
        for table in {operator.table for operator in operators}
    }
