"""Rows of the chips' table of refusals. test_settings.py has those that hold for every operator."""

import pytest
import torch

from tests.harness import Out
from tests.harness.call import Call, run
from tests.harness.library import INVALID, AclError, Library
from tests.programs import output_of


def test_chip_lists_the_dtypes_that_it_repeats():
    x = torch.ones(4, 8, dtype=torch.float64)
    arguments = {"self": x, "repeats": 2, "dim": 0, "outputSize": 8, "out": x.repeat(2, 1)}
    taken = "bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32;"
    with pytest.raises(AclError, match=f"self is float64.* {taken}.*FOOTHILL_STRICT") as caught:
        run(Library(threads=1), "aclnnRepeatInterleaveIntWithDim", **arguments)
    assert caught.value.status == INVALID
    run(Library(threads=1, strict=0), "aclnnRepeatInterleaveIntWithDim", **arguments)


def test_310p_does_not_fill_int32_by_index():
    x, index = torch.zeros(4, 3, dtype=torch.int32), torch.tensor([1], dtype=torch.int32)
    arguments = {"selfRef": x, "dim": 0, "index": index, "value": 7}
    library = Library(threads=1, soc="Ascend310P3")
    with Call(library, "aclnnInplaceIndexFill", arguments) as call:
        with pytest.raises(AclError, match="selfRef is int32, which Ascend310P3 refuses") as caught:
            call.run()
        call.read([])
    assert caught.value.status == INVALID
    filled = run(library, "aclnnInplaceIndexFill", **arguments | {"selfRef": x.float()})
    assert filled["selfRef"].sum() == 21
    assert run(Library(threads=1), "aclnnInplaceIndexFill", **arguments)["selfRef"].sum() == 21


def test_the_default_chip_draws_float64_normals():
    arguments = {
        "selfRef": Out(torch.float64, (4096,)),
        "mean": 0,
        "std": 1,
        "seed": 0,
        "offset": 0,
    }
    values = run(Library(threads=1), "aclnnInplaceNormal", **arguments)["selfRef"]
    assert 0.9 < values.std() < 1.1


def rounding(dtype):
    x = torch.arange(5, dtype=dtype)
    return "aclnnRound", {"self": x, "out": Out(dtype, (5,))}, x


def of_pairs(name, dtype, first, second):
    """The result is the first operand."""
    x, y = (torch.full((3,), it, dtype=dtype) for it in (first, second))
    return name, {"self": x, "other": y, "out": Out(dtype, (3,))}, x


def wide_sum(name):
    return of_pairs(name, torch.float64, 2, -torch.inf)


def pooling():
    x, ones = torch.arange(4.0).view(1, 1, 2, 2), [1, 1]
    window = {"kernelSize": ones, "stride": ones, "padding": [0, 0], "dilation": ones}
    outputs = {"out": Out(x.dtype, x.shape), "indices": Out(torch.int32, x.shape)}
    return "aclnnMaxPool2dWithIndices", {"self": x, "ceilMode": False} | window | outputs, x


def bool_product():
    mat, vec = torch.eye(2, dtype=torch.bool), torch.tensor([True, False])
    options = {"alpha": 1, "beta": 1, "cubeMathType": 0, "out": Out(torch.bool, (2,))}
    return "aclnnAddmv", {"self": vec, "mat": mat, "vec": vec} | options, vec


@pytest.mark.parametrize(
    ("chip", "case", "message", "shown"),
    [
        ("910B3", rounding(torch.int8), "self is int8", "refuse uint8, int8, int16 in self."),
        ("910_9391", rounding(torch.int16), "self is int16", "910B, 910_93 refuse uint8"),
        ("910B3", bool_product(), "mat is bool", "910B, 910_93 refuse bool in mat."),
        ("910B3", of_pairs("aclnnGcd", torch.int8, 4, 12), "self is int8", "refuses int8, int16."),
        ("910B3", wide_sum("aclnnLogAddExp"), "out is float64", "910B refuses float64 in out."),
        ("910B3", wide_sum("aclnnLogAddExp2"), "out is float64", "910B refuses float64 in out."),
        ("910A", pooling(), "does not have this operator", "910A refuses the whole operator."),
    ],
)
def test_a_refusal_is_made_and_shown(foothill, chip, case, message, shown):
    name, arguments, expected = case
    with pytest.raises(AclError, match=f"{message}.*FOOTHILL_STRICT") as caught:
        run(Library(threads=1, soc=f"Ascend{chip}"), name, **arguments)
    assert caught.value.status == INVALID
    for library in Library(threads=1, strict=0), Library(threads=1, soc="Ascend950PR"):
        assert torch.equal(run(library, name, **arguments)["out"], expected)
    assert shown in output_of(foothill, "ops", name)


def test_the_reference_lists_what_a_chip_is_known_to_take(foothill):
    entry = output_of(foothill, "ops", "aclnnRepeatInterleaveIntWithDim")
    assert "and take bool, uint8, int8, int16, int32, int64, float16, bfloat16, float32." in entry
