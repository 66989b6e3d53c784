"""The dtypes that foothill ops lists, against the operators' test entries and real calls."""

import re
from dataclasses import dataclass

import pytest
import torch

from tests.harness import STANDARD
from tests.harness.call import Call, Out
from tests.harness.dtypes import short_name
from tests.harness.entries import load_entries
from tests.harness.library import OPERATORS, AclError, Library
from tests.programs import output_of, run

STANDARD_NAMES = {short_name(it) for it in STANDARD}
FAMILIES = {
    "910A": "Ascend910A",
    "910B": "Ascend910B3",
    "910_93": "Ascend910_9391",
    "950": "Ascend950PR",
    "310P": "Ascend310P3",
    "310B": "Ascend310B1",
}


@dataclass
class Listed:
    tensors: list
    dtypes: set
    by_family: dict


def dtypes_in(text):
    if match := re.fullmatch(r"the standard dtypes(?: but ([^;]*))?(?:; also (.*))?", text):
        return STANDARD_NAMES - dtypes_in(match[1] or "") | dtypes_in(match[2] or "")
    return set(re.findall(r"\w+", text))


def parse(entry):
    line = re.search(r"^- Dtypes of (.*), in the example: (.*)\.$", entry, re.M)
    if not line:
        return None
    dtypes = dtypes_in(line[2])
    by_family = dict.fromkeys(FAMILIES, dtypes)
    for families, lacking in re.findall(r"^  - On (.*): (?:none|not (.*))\.$", entry, re.M):
        taken = dtypes - dtypes_in(lacking) if lacking else set()
        by_family |= dict.fromkeys(families.split(", "), taken)
    return Listed(re.findall(r"\w+", line[1]), dtypes, by_family)


@pytest.fixture(scope="module")
def listed(foothill):
    entries = output_of(foothill, "ops", *OPERATORS).split("## acl")[1:]
    return dict(zip(OPERATORS, map(parse, entries), strict=True))


def test_only_a_tensor_that_is_not_read_has_no_list(listed):
    unread = {"aclnnBernoulliTensor", "aclnnCoalesceSparse", "aclnnSleep"}
    assert {name for name in listed if not listed[name]} == unread


FLOATS = "float16 bfloat16 float32"
INTEGERS = "int8 int16 int32 int64 uint8 uint16 uint32 uint64"
COMPLEX = "complex64 complex128"


@pytest.mark.parametrize(
    ("name", "tensors", "dtypes"),
    [
        ("Gelu", "self", FLOATS),
        # Promotion would let one of the two be an integer.
        ("GeluBackward", "gradOutput self", f"{FLOATS} float64"),
        # Only an output of its own can stay floating.
        ("Sin", "self", f"bool {INTEGERS} {FLOATS} float64 {COMPLEX}"),
        ("InplaceSin", "selfRef", f"{FLOATS} float64 {COMPLEX}"),
        # The example's scalar is not whole.
        ("InplaceSubs", "selfRef", f"{INTEGERS} {FLOATS} float64 {COMPLEX}"),
        # The statistics stay float32.
        ("FlashAttentionScoreGrad", "query key value dy", FLOATS),
        ("Polar", "abs angle", "float32 float64"),
        ("SWhere", "self other", f"bool {INTEGERS} {FLOATS} float64 {COMPLEX}"),
        ("BitwiseNot", "self", f"bool {INTEGERS}"),
        ("DropoutGenMask", "out", "uint8"),
    ],
)
def test_a_list_is_what_is_expected(listed, name, tensors, dtypes):
    found = listed[f"aclnn{name}"]
    assert (found.tensors, found.dtypes) == (tensors.split(), set(dtypes.split()))


# Their entries' dtypes are not those of the first input,
OF_ANOTHER_TENSOR = """AscendAntiQuant InplaceQuantScatter OneHot DropoutGenMaskV2Tensor
    QuantMatmulV3 QuantMatmulV4 QuantMatmulV5 QuantMatmulWeightNz"""
# or need other options than the example's.
WITH_OTHER_OPTIONS = {
    "aclStft": {"complex64", "complex128"},
    "aclnnCast": {"float8_e5m2"},
    "aclnnInplaceRandom": {"bool"},
    "aclnnInplaceRandomTensor": {"bool"},
}


def test_every_dtype_that_an_entry_computes_in_is_listed(listed):
    """An entry's dtypes have been compared with PyTorch's results."""
    missing = {
        name: lacking
        for name, entry in load_entries().items()
        if listed[name] and (lacking := set(map(short_name, entry.dtypes)) - listed[name].dtypes)
    }
    for name in OF_ANOTHER_TENSOR.split():
        del missing[f"aclnn{name}"]
    assert missing == WITH_OTHER_OPTIONS


def calls_in(dtype):
    x, index = Out(dtype, (2, 4)), torch.tensor([1], dtype=torch.int32)
    window = {"kernelSize": [1, 1], "stride": [1, 1], "padding": [0, 0], "dilation": [1, 1]}
    image = Out(dtype, (1, 1, 2, 2))
    pooled = {"ceilMode": False, "out": image, "indices": Out(torch.int32, image.shape)}
    repeated = {"repeats": 2, "dim": 0, "outputSize": 4, "out": Out(dtype, (4, 4))}
    return {
        "aclnnGelu": {"self": x, "out": x},
        "aclnnRound": {"self": x, "out": x},
        "aclnnGcd": {"self": x, "other": x, "out": x},
        "aclnnInplaceCopy": {"selfRef": x, "src": x},
        "aclnnInplaceIndexFill": {"selfRef": x, "dim": 0, "index": index, "value": 1},
        "aclnnRepeatInterleaveIntWithDim": {"self": x} | repeated,
        "aclnnMaxPool2dWithIndices": {"self": image} | window | pooled,
    }


@pytest.mark.parametrize("family", FAMILIES)
def test_a_chip_takes_just_what_is_listed_for_it(listed, family):
    library = Library(threads=1, soc=FAMILIES[family])
    for dtype in (*STANDARD, torch.complex32, torch.float8_e4m3fn):
        for name, arguments in calls_in(dtype).items():
            with Call(library, name, arguments) as call:
                try:
                    library.call("aclDestroyAclOpExecutor", call.plan()[1])
                    accepted = True
                except AclError:
                    accepted = False
            assert accepted == (short_name(dtype) in listed[name].by_family[family]), (name, dtype)


def test_the_lists_do_not_depend_on_the_settings(foothill):
    settings = {"FOOTHILL_SOC": "Ascend310B1", "FOOTHILL_FAIL": "aclnnGeluGetWorkspaceSize:1"}
    result = run(foothill, "ops", "gelu", ASCEND_GLOBAL_LOG_LEVEL="0", **settings)
    assert (result.stdout, result.stderr) == (output_of(foothill, "ops", "gelu"), "")
