"""The reference pages, the code that pages show, and the program printed for each operator."""

import dataclasses
import random
import re

import ml_dtypes
import numpy as np
import pytest

from tests.harness.library import OPERATORS
from tests.harness.samples import FULL, SEED
from tests.programs import (
    STRICT_FLAGS,
    build_program,
    check_every_error_path,
    expect_clean,
    output_of,
    run,
    stated_environment,
)
from tools import docs
from tools.generate.example import example_of, list_members
from tools.generate.table import KINDS, Note, Parameter
from tools.generate.values import DTYPES, encode


def test_the_reference_is_current(foothill):
    found = {
        str(path.relative_to(docs.REFERENCE)): path.read_text()
        for path in docs.REFERENCE.rglob("*.md")
    }
    fresh = docs.reference_pages(foothill)
    stale = sorted(name for name in found | fresh if found.get(name) != fresh.get(name))
    assert not stale, "run make docs"


@pytest.mark.parametrize("path", docs.written_pages(), ids=lambda path: path.name)
def test_a_page_shows_the_sources_own_code(path):
    page = path.read_text()
    assert page == docs.with_fresh_excerpts(page), "run make docs"
    unmarked = re.findall(r"^```(?:c|cpp)\n(.*?)^```", docs.EXCERPT.sub("", page), re.M | re.S)
    assert not [code for code in unmarked if "GetWorkspaceSize(" in code], "mark its source"


def test_an_excerpt_follows_its_source():
    page = "<!-- examples/gelu.c: gelu -->\n```c\nold\n```\ntext\n```c\nkept\n```\n"
    fresh = docs.with_fresh_excerpts(page)
    assert fresh.startswith("<!-- examples/gelu.c: gelu -->\n```c\nstatic double gelu(double x)\n")
    assert fresh.endswith("* x)));\n}\n```\ntext\n```c\nkept\n```\n")


def test_an_entry_says_everything(foothill):
    entry = " ".join(output_of(foothill, "ops", "aclnnGelu").split())
    for fact in (
        "out = 0.5·x·(1 + tanh(",
        '#include "aclnnop/aclnn_gelu.h"',
        "aclnnGeluGetWorkspaceSize(const aclTensor *self, aclTensor *out, uint64_t *workspaceSize,",
        "aclnnGelu(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor,",
        "`self`: float32, float16 or bfloat16",
        "Any strides. Deterministic.",
        "161001 for a null `self` or `out`; 161002",
        "310B refuses the whole operator. Evidence: ",
        "910A, 310P refuse bfloat16. Evidence: ",
    ):
        assert fact in entry


def test_guesses_are_marked(foothill):
    entries = output_of(foothill, "ops", *OPERATORS).split("## acl")[1:]
    marked = ["Unconfirmed" in entry for entry in entries]
    assert marked == [operator.unconfirmed for operator in OPERATORS.values()]


# ---- foothill ops NAME --example ----


def test_every_table_has_readable_example_values():
    for operator in OPERATORS.values():
        assert f"{operator.name}GetWorkspaceSize(" in example_of(operator).paragraphs[-1]


@pytest.fixture
def build(installation, tmp_path):
    def build_source(source):
        (tmp_path / "example.c").write_text(source)
        options = "-lm", "-std=c11", *STRICT_FLAGS
        program = build_program(
            installation, tmp_path / "example.c", tmp_path / "example", *options
        )
        return program, stated_environment(source) | {"LD_LIBRARY_PATH": installation / "lib64"}

    return build_source


def one_for_each_kind():
    """Between them, these operators take every kind of parameter."""
    first = {}
    for operator in OPERATORS.values():
        for parameter in operator.parameters:
            if operator.notes[parameter.name].example != "null":
                first.setdefault(parameter.kind, operator.name)
    return sorted(set(first.values()))


def given_parameters(operator):
    return [it for it in operator.parameters if operator.notes[it.name].example != "null"]


SAMPLE = OPERATORS if FULL else random.Random(SEED).sample(sorted(OPERATORS), 25)


@pytest.mark.parametrize("name", SAMPLE)
def test_example_runs(foothill, build, name):
    program, environment = build(output_of(foothill, "ops", name, "--example"))
    result = run(program, **environment)
    assert (result.returncode, result.stderr) == (0, "")
    assert output_of(foothill, "check", program, **environment) == result.stdout
    expect_clean(foothill, program, **environment)
    printed = set(re.findall(r"^(\w+?)_*(?:_\d+)? \[", result.stdout, re.MULTILINE))
    assert printed == {it.name for it in given_parameters(OPERATORS[name]) if it.is_output}


@pytest.mark.parametrize("name", one_for_each_kind())
def test_example_releases_everything_after_any_failure(foothill, build, name):
    operator = OPERATORS[name]
    list_sizes = [
        sum(member != "null" for member in list_members(operator.notes[it.name].example))
        for it in given_parameters(operator)
        if "List" in KINDS[it.kind].c_type
    ]
    program, environment = build(output_of(foothill, "ops", name, "--example"))
    check_every_error_path(program, list_sizes, **environment)


def test_example_prints_the_operators_result(foothill, build):
    program, environment = build(output_of(foothill, "ops", "aclnnInplaceFillScalar", "--example"))
    assert output_of(program, **environment) == "selfRef [2, 3]\n" + "  1.5  1.5  1.5\n" * 2


def program_that_shows(tensors):
    """The example of a made-up operator that leaves its arguments as they are."""
    notes = {f"t{index}": Note(text, "") for index, text in enumerate(tensors)}
    parameters = [Parameter("inout", name, False) for name in notes]
    operator = dataclasses.replace(OPERATORS["aclnnGelu"], parameters=parameters, notes=notes)
    *head, body = example_of(operator).paragraphs
    body = re.sub(r"OK\(aclnnGelu.*?, call\)", "((void)launch, (void)call, true)", body, flags=re.S)
    return "\n".join([*head, body])


def test_values_of_every_dtype_are_stored_and_printed(build):
    values = {name: [1, 0.5, -1.5, 1.75] for name in DTYPES if "float" in name}
    values |= {name: [-8, 7, 0, -1] for name in DTYPES if name.startswith("int")}
    values |= {name: [200, 1, 0, 3] for name in DTYPES if name.startswith("uint")}
    values |= {"uint1": [1, 0, 0, 1], "float8_e8m0": [1, 0.5, 4, 2], "float4_e2m1": [6, 0.5, -3, 0]}
    expected = {name: [f"{it:g}" for it in numbers] for name, numbers in values.items()}
    for name in "complex32", "complex64", "complex128":
        values[name], expected[name] = [1, -2, 0.5, 3], ["1-2i", "0.5+3i"] * 2
    values["bool"], expected["bool"] = [1, 0], ["true", "false"] * 2
    values["hifloat8"], expected["hifloat8"] = [8], ["0x08"] * 4
    assert set(values) == set(DTYPES)

    tensors = [f"{name}[3,4]{{{','.join(map(str, values[name]))}}}" for name in values]
    program, environment = build(program_that_shows(tensors))
    shown = re.split(r"^t\d+ \[3, 4\]\n", output_of(program, **environment), flags=re.M)[1:]
    assert dict(zip(values, map(str.split, shown), strict=True)) == {
        name: expected[name] * 3 for name in values
    }


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("float16", np.float16),
        ("bfloat16", ml_dtypes.bfloat16),
        ("float8_e4m3fn", ml_dtypes.float8_e4m3fn),
        ("float8_e5m2", ml_dtypes.float8_e5m2),
        ("float6_e3m2", ml_dtypes.float6_e3m2fn),
        ("float6_e2m3", ml_dtypes.float6_e2m3fn),
        ("float4_e2m1", ml_dtypes.float4_e2m1fn),
    ],
)
def test_example_values_are_encoded_as_ml_dtypes_does(name, reference):
    values = np.arange(-6 * 512, 6 * 512, 2, dtype=np.float32) / 512
    codes = values.astype(reference).view(f"u{np.dtype(reference).itemsize}")
    assert [encode(float(value), DTYPES[name]) for value in values] == codes.tolist()
