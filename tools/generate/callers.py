"""A caller of one shape for every operator, so that the benchmark can time any of them from C."""

from .boundary import NOTICE
from .table import KINDS, Operator


def member(kind: str) -> str:
    if KINDS[kind].importer:
        return "pointer"
    return "real" if kind in ("float", "double") else "integer"


def caller(operator: Operator) -> str:
    arguments = "".join(
        f"({KINDS[it.kind].c_type.strip()})a[{index}].{member(it.kind)}, "
        for index, it in enumerate(operator.parameters)
    )
    return f"""
aclnnStatus prepare_{operator.name}(const union argument *a, uint64_t *size,
    aclOpExecutor **executor)
{{
    return {operator.name}GetWorkspaceSize({arguments}size, executor);
}}
"""


def caller_source(operators: list[Operator]) -> str:
    families = sorted({operator.family for operator in operators})
    includes = "".join(f'#include "aclnnop/family/{family}.h"\n' for family in families)
    return NOTICE + includes + '#include "timing.h"\n' + "".join(map(caller, operators))
