"""python -m tests.fuzz.specimens FILE writes every operator's example as the data of call.h."""

import sys
from pathlib import Path

from tools.generate.callers import caller
from tools.generate.example import list_members
from tools.generate.table import KINDS, read_tables
from tools.generate.values import dtype_named, literal, parse_number, parse_numbers, parse_tensor

KIND_NAMES = {
    **dict.fromkeys(["in", "out", "inout"], "TENSOR"),
    **dict.fromkeys(["tensors", "outs", "inouts"], "TENSORS"),
    **dict.fromkeys(["int", "int8", "int64", "uint64"], "INTEGER"),
    **dict.fromkeys(["float", "double"], "REAL"),
    **{it: it.upper() for it in ["scalar", "scalars", "ints", "bools", "string", "dtype", "bool"]},
}


def array(c_type, items):
    return f"(const {c_type}[]){{{', '.join(items)}}}" if items else "NULL"


def tensor(text):
    if text == "null":
        return "{.absent = true}"
    it = parse_tensor(text, 0, is_input=False)
    shape = ", ".join(map(str, it.shape)) or 0
    values = array("double", [repr(float(value)) for value in it.values])
    values = values.replace("inf", "INFINITY").replace("nan", "NAN")
    return f"{{{it.dtype.constant}, {len(it.shape)}, {{{shape}}}, {len(it.values)}, {values}}}"


def number(value):
    if isinstance(value, float):
        return f"{{ACL_DOUBLE, .real = {literal(value, 'double')}}}"
    return f"{{{'ACL_BOOL' if isinstance(value, bool) else 'ACL_INT64'}, {int(value)}}}"


def value_fields(kind, text):
    if text == "null":
        return ".absent = true"
    if kind == "STRING":
        return f".text = {text}"
    if kind in ("TENSOR", "TENSORS"):
        members = [tensor(it) for it in list_members(text)]
        return f".count = {len(members)}, .tensors = {array('struct tensor', members)}"
    if kind == "DTYPE":
        numbers = [f"{{ACL_INT64, {dtype_named(text).constant}}}"]
    elif kind == "REAL":
        numbers = [number(float(parse_number(text)))]
    elif kind in ("INTS", "BOOLS"):
        numbers = [number(it) for it in parse_numbers(text[1:-1])]
    else:
        numbers = [number(parse_number(it)) for it in text.split()]
    return f".count = {len(numbers)}, .numbers = {array('struct number', numbers)}"


def parameter(operator, it):
    kind = KIND_NAMES[it.kind]
    flags = [it.is_input, it.is_output, it.optional or not KINDS[it.kind].importer]
    flag_text = ", ".join(str(flag).lower() for flag in flags)
    value = value_fields(kind, operator.notes[it.name].example)
    return f'\n     {{"{it.name}", KIND_{kind}, {flag_text}, {value}}}'


def specimen(operator):
    parameters = array("struct parameter", [parameter(operator, it) for it in operator.parameters])
    name = operator.name
    return f'    {{"{name}", prepare_{name}, {name}, {len(operator.parameters)}, {parameters}}},\n'


def source(operators):
    families = sorted({it.family for it in operators})
    longest = max(len(it.parameters) for it in operators)
    return (
        "".join(f'#include "aclnnop/family/{family}.h"\n' for family in families)
        + '#include "call.h"\n'
        + "".join(map(caller, operators))
        + f"\nconst struct specimen specimens[] = {{\n{''.join(map(specimen, operators))}}};\n"
        + "const int specimen_count = COUNT_OF(specimens);\n"
        + f'_Static_assert({longest} <= MOST_ARGUMENTS, "no room");\n'
    )


Path(sys.argv[1]).write_text(source(read_tables()), encoding="utf-8")
