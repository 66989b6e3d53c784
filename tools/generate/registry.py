"""The registry of graph operators in C, and their ge::op classes."""

import re
from collections.abc import Iterator

from .boundary import NOTICE
from .nodes import Input, NodeType, Setting

# Each kind's constant in C, its local variable's type and value, and its name in REG_OP.
KINDS = {
    "bool": ("FOOTHILL_BOOL", "bool ", "{}.integer", "Bool"),
    "int": ("FOOTHILL_INT", "int64_t ", "{}.integer", "Int"),
    "type": ("FOOTHILL_TYPE", "int64_t ", "{}.integer", "Type"),
    "float": ("FOOTHILL_FLOAT", "float ", "{}.real", "Float"),
    "string": ("FOOTHILL_STRING", "const char *", "{}.text", "String"),
    "ints": ("FOOTHILL_INT", "const int_list *", "&{}.ints", "ListInt"),
    "tensor": ("FOOTHILL_TENSOR", "const void *", "{}.text", "Tensor"),
}
PLAN_CALL = re.compile(r"\b((?:plan|expect|infer|lower|evaluate)_\w+)\(")
# Programs include these, although we have no operator of some.
FAMILY_HEADERS = ["control_flow_ops.h", "linalg_ops.h"]


def variables(node: NodeType, clause: str) -> Iterator[tuple[str, str, str]]:
    """The type, name and value of each variable that a clause may use."""
    for i, port in enumerate(node.inputs):
        name = "otherwise" if port.name == "else" else port.name
        if port.role == "ints":
            yield "const int_list *", name, f"call->ints[{i}]"
        elif clause == "evaluate":
            yield "const struct datum *", name, f"call->in[{i}] ? &call->inputs[{i}] : NULL"
        else:
            yield "const view *", name, f"call->in[{i}]"
        yield "const view *", f"{name}_type", f"call->in[{i}]"
        yield "aclFormat ", f"{name}_format", f"call->inputs[{i}].format"
    for i, setting in enumerate(node.settings):
        _, c_type, value, _ = KINDS[setting.kind]
        yield c_type, setting.name, value.format(f"call->settings[{i}]")
    for i, result in enumerate(node.results):
        updates = any(port.name == result.name for port in node.inputs)
        name = f"new_{result.name}" if updates else result.name
        yield {
            "infer": ("view *", name, f"&call->results[{i}].type"),
            "evaluate": ("struct datum *", name, f"&call->results[{i}]"),
        }.get(clause, ("const view *", name, f"call->out[{i}]"))
        yield "aclFormat *", f"{name}_format", f"&call->results[{i}].format"
        yield "const view *", f"{name}_declared", f"&call->declared[{i}]"
        yield "aclFormat ", f"{name}_declared_format", f"call->declared_formats[{i}]"


def function(node: NodeType, clause: str) -> str:
    code = node.clauses[clause]
    used = set(re.findall(r"(?<![.>\w])\w+", code))
    body = [f"{kind}{name} = {it}" for kind, name, it in variables(node, clause) if name in used]
    code = PLAN_CALL.sub(r"\1(plan, ", code)
    body += [f"call->out[0] = {code}"] if clause == "alias" else code.split("; ")
    lines = "".join(f"    {line};\n" for line in ["(void)plan", *body])
    return (
        f"static void {node.name}_{clause}(struct plan *plan, struct call *call)\n{{\n{lines}}}\n"
    )


def position(node: NodeType, name: object) -> str:
    names = [it.name for it in node.inputs]
    return str(names.index(name)) if isinstance(name, str) and name in names else "NO_PORT"


def input_spec(node: NodeType, port: Input) -> str:
    model = position(node, port.dtypes)
    dtypes = port.dtypes if model == "NO_PORT" else None
    dtypes = dtypes or ("INDEX_DTYPES" if port.role == "ints" else "ANY_DTYPE")
    flags = [f"INPUT_{port.role.upper()}"] if port.role else []
    flags += ["INPUT_OPTIONAL"] if port.optional or port.role == "target" else []
    return f'{{"{port.name}", {dtypes}, {model}, {" | ".join(flags) or 0}}}'


def setting_spec(setting: Setting) -> str:
    constant, _, value, _ = KINDS[setting.kind]
    default = (setting.default or "").replace("DT_", "ACL_")
    if setting.kind == "ints":
        count = len(re.findall(r"\d+", default))
        default = f'{{"{setting.name}", {count}, {f"(const int64_t[]){default}" if count else 0}}}'
    fallback = f"{value.lstrip('&').format('')} = {default or 0}"
    flags = f"{int(setting.kind == 'ints')}, {int(setting.default is None)}"
    return f'{{"{setting.name}", {constant}, {flags}, {{{fallback}}}}}'


def array(kind: str, entries: list[str]) -> str:
    return f"(const struct {kind}[]){{{', '.join(entries)}}}" if entries else "NULL"


def entry(node: NodeType) -> str:
    outputs = [
        f'{{"{it.name}", {position(node, it.name)}, {it.other_dtypes}}}' for it in node.results
    ]
    counts = [len(node.inputs), len(node.outputs), len(node.results), len(node.settings)]
    members = {"infer": "infer", "lower": "lower", "alias": "lower", "evaluate": "evaluate"}
    parts = [
        f'{{"{node.name}"}}, {", ".join(map(str, counts))}',
        array("input_spec", [input_spec(node, it) for it in node.inputs]),
        array("output_spec", outputs),
        array("setting_spec", [setting_spec(it) for it in node.settings]),
        *(f".{members[it]} = {node.name}_{it}" for it in members if it in node.clauses),
    ]
    return "    {" + ",\n     ".join(parts) + "},\n"


def registry_source(types: list[NodeType]) -> str:
    headers = sorted({it.table.stem for it in types if it.table.with_suffix(".h").exists()})
    text = NOTICE + "".join(f'#include "graph/operators/{it}.h"\n' for it in ["rules", *headers])
    for node in types:
        text += "".join(f"\n{function(node, it)}" for it in node.clauses if it != "inferred")
    ports = max(max(len(it.inputs), len(it.results)) for it in types)
    settings = max(len(it.settings) for it in types)
    text += f'\n_Static_assert({ports} <= MAX_PORTS && {settings} <= MAX_SETTINGS, "no room");\n'
    entries = "".join(entry(it) for it in sorted(types, key=lambda it: it.name))
    text += f"\nstruct node_type node_types[] = {{\n{entries}}};\n"
    return text + "const size_t node_type_count = COUNT_OF(node_types);\n"


def declaration(node: NodeType) -> str:
    clauses = [
        f"{'OPTIONAL_' if it.optional else ''}INPUT({it.name}, TensorType::ALL())"
        for it in node.inputs
    ]
    clauses += [f"OUTPUT({it.name}, TensorType::ALL())" for it in node.outputs]
    for setting in node.settings:
        name_and_kind = f"{setting.name}, {KINDS[setting.kind][3]}"
        clauses.append(
            f"REQUIRED_ATTR({name_and_kind})"
            if setting.default is None
            else f"ATTR({name_and_kind}, {setting.default})"
        )
    clauses.append(f"FOOTHILL_END_BUILT_IN({node.name})")
    return f"\nREG_OP({node.name})\n" + "".join(f"    .{it}\n" for it in clauses)


def guarded(name: str, text: str) -> str:
    guard = f"FOOTHILL_OP_PROTO_{name.upper().replace('.', '_')}"
    return f"{NOTICE}#ifndef {guard}\n#define {guard}\n\n{text}\n#endif\n"


def prototype_headers(types: list[NodeType]) -> dict[str, str]:
    """The first header of a section declares its classes, and the others include that."""
    includes = {name: {"graph/operator_reg.h"} for name in FAMILY_HEADERS}
    classes: dict[str, str] = {}
    for node in types:
        first, *others = node.headers
        includes.setdefault(first, set()).add("graph/operator_reg.h")
        classes[first] = classes.get(first, "") + declaration(node)
        for name in others:
            includes.setdefault(name, set()).add(first)
    includes["all_ops.h"] = set(classes)
    return {
        f"op_proto/{name}": guarded(
            name,
            "".join(f'#include "{it}"\n' for it in sorted(included))
            + (f"\nnamespace ge {{\n{classes[name]}\n}}\n" if name in classes else ""),
        )
        for name, included in includes.items()
    }


def graph_files(types: list[NodeType]) -> dict[str, str]:
    return {"node_types.c": registry_source(types)} | prototype_headers(types)
