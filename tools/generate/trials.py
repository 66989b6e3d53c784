"""Each example as data, for the foothill command to try in other dtypes: see src/cli/trial.h."""

from .callers import member
from .example import list_members
from .table import KINDS, Operator, Parameter, TableError
from .values import dtype_named, literal, parse_number, parse_numbers, parse_tensor

FORMS = {
    "import_tensor": "FORM_TENSOR",
    "import_tensors": "FORM_TENSORS",
    "import_scalar": "FORM_SCALAR",
    "import_scalars": "FORM_SCALARS",
    "import_ints": "FORM_INTS",
    "import_bools": "FORM_BOOLS",
}


def tensor(text: str) -> str:
    if text == "null":
        return "{ACL_DT_UNDEFINED}"
    it = parse_tensor(text, 0, is_input=False)
    return f"{{{it.dtype.constant}, {len(it.shape)}, {integers(it.shape)}}}"


def scalar(text: str) -> str:
    value = parse_number(text)
    dtype = dtype_named({bool: "bool", int: "int64", float: "float64"}[type(value)])
    return f"{{{dtype.constant}, .real = {literal(value, 'double')}}}"


def integers(values: list[int]) -> str:
    return f"(const int64_t[]){{{', '.join(map(str, values))}}}" if values else "NULL"


def value_fields(parameter: Parameter, text: str) -> str:
    form = FORMS.get(KINDS[parameter.kind].importer)
    if text == "null":
        return "FORM_PLAIN"
    if parameter.kind == "dtype":
        form, members = "FORM_DTYPE", [f"{{{dtype_named(text).constant}}}"]
    elif parameter.kind in ("ints", "bools"):
        values = [int(it) for it in parse_numbers(text[1:-1])]
        members = [f"{{ACL_INT64, {len(values)}, {integers(values)}}}"]
    elif form:
        members = [(tensor if "TENSOR" in form else scalar)(it) for it in list_members(text)]
    else:
        field = member(parameter.kind)
        c_type = "double" if field == "real" else "int64_t"
        value = text if parameter.kind == "string" else literal(parse_number(text), c_type)
        return f"FORM_PLAIN, .plain.{field} = {value}"
    return f"{form}, {len(members)}, (const struct example_item[]){{{', '.join(members)}}}"


def argument(operator: Operator, it: Parameter) -> str:
    """A slip in an example value fails that example's test, not the library's build."""
    try:
        fields = value_fields(it, operator.notes[it.name].example)
    except TableError:
        fields = "FORM_PLAIN"
    return f'\n      {{"{it.name}", {str(it.is_input).lower()}, {fields}}}'


def trial_field(operator: Operator) -> str:
    arguments = ",".join(argument(operator, it) for it in operator.parameters)
    listed = f"(const struct example_argument[]){{{arguments}}}"
    return f"{{call_{operator.name}, {len(operator.parameters)}, {listed}}}"


def caller(operator: Operator) -> str:
    """The command does not link against the library, so it casts the address that it looks up."""
    types = [it.declaration.removesuffix(it.name).strip() for it in operator.parameters]
    values = "".join(
        f"({c_type})a[{index}].{member(it.kind)}, "
        for index, (c_type, it) in enumerate(zip(types, operator.parameters, strict=True))
    )
    signature = ", ".join([*types, "uint64_t *", "aclOpExecutor **"])
    return f"""\
static aclnnStatus call_{operator.name}(void *function, const union plain_value *a,
    aclOpExecutor **executor)
{{
    return ((aclnnStatus (*)({signature}))function)({values}&(uint64_t){{0}}, executor);
}}

"""


def trial_callers(operators: list[Operator]) -> str:
    longest = max(len(it.parameters) for it in operators)
    room = f'_Static_assert({longest} <= MAX_ARGUMENTS, "no room");\n\n'
    return room + "".join(map(caller, operators))
