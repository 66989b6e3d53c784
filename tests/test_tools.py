"""The generator and the check of layers refuse what they should."""

import sys

import pytest

from tests.programs import run
from tools.generate import nodes, table


def lint_layers(directory, name, header):
    source = directory / name
    source.parent.mkdir(parents=True)
    source.write_text(f"#include <math.h>\n#include {header}\n")
    return run(sys.executable, "-m", "tools.lint.layers", directory, cwd=table.ROOT)


@pytest.mark.parametrize(
    ("name", "header", "complaint"),
    [
        ("base/a.c", '"runtime/api.h"', "a.c:2: includes runtime/api.h, but runtime/ is above"),
        ("kernels/map/a.h", "<plan/plan.h>", "plan/ is above kernels/"),
        ("ops/norm/a.c", '"kernels/vec.h"', "ops/ includes nothing from kernels/"),
        ("base/a.c", '"../cli/cli.h"', "name the header from src/ down"),
        ("base/a.c", '"base/../cli/cli.h"', "name the header from src/ down"),
        ("extras/a.c", '"base/util.h"', "extras is not one of the layers"),
    ],
)
def test_an_include_against_the_layers_fails(tmp_path, name, header, complaint):
    result = lint_layers(tmp_path, name, header)
    assert result.returncode == 1
    assert complaint in result.stderr


def test_an_include_of_a_lower_layer_passes(tmp_path):
    assert lint_layers(tmp_path, "plan/a.c", '"base/util.h"').returncode == 0


NOTE = "@self = float32[2]: Any.\n"


@pytest.mark.parametrize(
    ("reader", "text", "complaint"),
    [
        (table, NOTE + "aclnnA(tensor self) = plan_a(self)\n", ":2: 'tensor self' must be one of"),
        (table, NOTE + "aclnnA(in self) = plan_a(self\n", "this row never ends"),
        (table, NOTE + "aclnnA(in self) = plan_a(self)\n", "aclnnA does not describe itself"),
        (table, "aclnnA(in self) = plan_a(self)\n    A.\n", "does not describe .'self'"),
        (nodes, "== a.h\nA(x) -> y\n    lower: plan_a(x, y)\n", "A needs infer"),
        (nodes, "== a.h\nA(x) -> y\n    infer: infer_like(y, x)\n", "one of lower, alias"),
        (nodes, "== a.h\nA(x; double d) -> y\n", "double is not one of"),
    ],
)
def test_a_broken_table_is_refused(tmp_path, reader, text, complaint):
    (tmp_path / "table").write_text(text)
    with pytest.raises(table.TableError, match=complaint):
        reader.read_table(tmp_path / "table")
