"""The text that the foothill command prints of each operator: see src/cli/catalog.h."""

import json
import textwrap

from .boundary import NOTICE, reference_header
from .example import Example, example_of, fill, support
from .table import KINDS, Operator, Parameter, TableError
from .trials import trial_callers, trial_field

CONVENTIONS = """\
## Every operator

- Tensors have rank 0 to 8, may be empty, and may have any strides and offset, unless a note says
  otherwise. An output may overlap an input, but not another output, nor itself unless it is only
  filled in place with one value.
- The standard dtypes are bool, the integers of 8 to 64 bits, float16, bfloat16, float32, float64,
  complex64 and complex128.
- 161001 is `ACLNN_ERR_PARAM_NULLPTR`, which a null `workspaceSize` or `executor` gives too. 161002
  is `ACLNN_ERR_PARAM_INVALID`. Phase one returns both, and `aclGetRecentErrMsg` names the argument.
  Phase two returns them for a tensor whose address is null or which leaves its allocation. A fault
  that depends on the data is reported by the next synchronise.
- Deterministic means the same bits on every run and for every number of threads, on one ISA.
- An entry's dtypes are those that phase one accepts when the operator's example is tried in each.
  The tensors that the entry names all get that dtype. Other tensors that shared their dtype may get
  it too, complex or real ones may match its precision, and scalars may become whole, whichever is
  accepted. Shapes and options stay. Other options or mixed dtypes may allow more, as the notes say.
- A chip's refusal is 161002, and `FOOTHILL_STRICT=0` lifts it.
"""
UNCONFIRMED = "**Unconfirmed:** no open client calls this operator, so its prototype is a guess."


def wrap(text: str, indent: str = "") -> str:
    """Never starts a line with a sign, which Markdown would read as a list or a quotation."""
    for sign in "-+*>#=":
        text = text.replace(f" {sign} ", f"\0{sign} ")
    wrapper = textwrap.TextWrapper(100, "", indent, break_long_words=False, break_on_hyphens=False)
    return wrapper.fill(text).replace("\0", " ")


def declaration(prototype: str) -> str:
    opening, _, parameters = prototype.removesuffix(")").partition("(")
    return fill(f"{opening}(", parameters.split(", "), ");", indent=4)


def role(parameter: Parameter) -> str:
    words = ["optional"] if parameter.optional else []
    if parameter.is_output:
        words.append("input and output" if parameter.is_input else "output")
    return f" ({' '.join(words)})" if words else ""


def argument_lines(operator: Operator) -> list[str]:
    """Arguments with the same role and note share a line."""
    groups: dict[str, list[str]] = {}
    for parameter in operator.parameters:
        description = f"{role(parameter)}: {operator.notes[parameter.name].text}"
        groups.setdefault(description, []).append(f"`{parameter.name}`")
    return [f"- {', '.join(names)}{description}" for description, names in groups.items()]


def contract_line(operator: Operator) -> str:
    required = [
        f"`{it.name}`" for it in operator.parameters if KINDS[it.kind].importer and not it.optional
    ]
    names = " or ".join(filter(None, [", ".join(required[:-1]), *required[-1:]]))
    nulls = f"161001 for a null {names}; " if required else ""
    return f"- Any strides. Deterministic. Errors: {nulls}161002 for a breach of the above."


def reference(operator: Operator) -> str:
    code = [
        "```c",
        f'#include "aclnnop/{reference_header(operator)}"',
        *map(declaration, operator.phase_ones),
        declaration(operator.phase_two),
        "```",
    ]
    facts = [*argument_lines(operator), contract_line(operator)]
    paragraphs = [
        f"## {operator.name}",
        wrap(operator.doc),
        *([UNCONFIRMED] if operator.unconfirmed else []),
        "\n".join(code),
        "\n".join(wrap(fact, "  ") for fact in facts),
    ]
    return "\n\n".join(paragraphs) + "\n"


def summary(operator: Operator) -> str:
    return textwrap.shorten(operator.doc.split(". ")[0].removesuffix("."), 70, placeholder=" ...")


def c_string(text: str) -> str:
    """The escaped question mark keeps trigraphs out."""
    return json.dumps(text, ensure_ascii=False).replace("??", "?\\?")


def usable_example(operator: Operator) -> Example:
    """A slip in an example value fails that example's test, not the library's build."""
    try:
        return example_of(operator)
    except TableError as error:
        return Example([f"#error {c_string(f'{operator.table.name}: {error}')}\n"], [])


def catalog_entry(operator: Operator, shared: dict[str, str]) -> str:
    example = usable_example(operator)
    paragraphs = "".join(f"{shared.get(it) or c_string(it)}, " for it in example.paragraphs)
    fields = [
        *map(c_string, [operator.name, operator.family, summary(operator), reference(operator)]),
        f"(const char *const[]){{{paragraphs}NULL}}",
        f"(const aclDataType[]){{{', '.join([*example.dtypes, 'ACL_DT_UNDEFINED'])}}}",
        trial_field(operator),
    ]
    return "    {" + ",\n     ".join(fields) + "},\n"


def catalog_source(operators: list[Operator]) -> str:
    shared = {paragraph.text: f"SUPPORT_{index}" for index, paragraph in enumerate(support())}
    ordered = sorted(operators, key=lambda operator: (operator.family, operator.name))
    return (
        f'{NOTICE}#include "cli/catalog.h"\n\n'
        + "".join(f"#define {name} {c_string(text)}\n" for text, name in shared.items())
        + f"\nconst char catalog_conventions[] = {c_string(CONVENTIONS)};\n\n"
        + trial_callers(operators)
        + "const struct catalog_entry catalog[] = {\n"
        + "".join(catalog_entry(operator, shared) for operator in ordered)
        + "};\nconst size_t catalog_size = COUNT_OF(catalog);\n"
    )
