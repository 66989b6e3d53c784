"""Settings that cannot be understood, FOOTHILL_FAIL, and what each chip is called and refuses."""

import ctypes

import pytest
import torch

from tests.harness import FLOATS, Out, call
from tests.harness.library import INVALID, AclError, Library
from tests.programs import run, traced_calls

# For each variable: words from what it allows, and values that it does not.
WRONG_VALUES = {
    "FOOTHILL_SOC": ("Ascend910B3", ["910B3", "Ascend910B", "Ascend910_93", "Ascend910_93x1"]),
    "FOOTHILL_STRICT": ("from 0 to 1", ["2", "no", "-1"]),
    "FOOTHILL_DEVICES": ("from 1 to 64", ["0", "65", "two", "1.5", " 2"]),
    "FOOTHILL_MEMORY": ("such as 64M", ["0", "-1G", "8X", "G", "1e9", "99999999T"]),
    "FOOTHILL_THREADS": ("from 1 to 256", ["0", "257", "4x", "9" * 30]),
    "FOOTHILL_ISA": ("generic", ["sse9", "AVX2"]),
    "FOOTHILL_FAIL": (
        "FUNCTION:N",
        [
            "aclrtMalloc",
            "aclrtMalloc:0",
            "aclrtMalloc:1,",
            "aclrtMaloc:1",
            "aclGetRecentErrMsg:1",
            ",".join(["aclrtFree:1"] * 17),
        ],
    ),
    "ASCEND_RT_VISIBLE_DEVICES": ("ascending", ["1,0", "0,0", "0,", "a", "-1"]),
    "ASCEND_GLOBAL_LOG_LEVEL": ("from 0 to 4", ["5", "debug"]),
}


@pytest.fixture
def run_gelu(installation, gelu_program):
    return lambda **variables: run(
        gelu_program, LD_LIBRARY_PATH=installation / "lib64", **variables
    )


@pytest.mark.parametrize("name", WRONG_VALUES)
def test_a_wrong_value_is_refused_by_name(foothill, run_gelu, name):
    allowed, values = WRONG_VALUES[name]
    for value in values:
        program = run_gelu(**{name: value})
        command = run(foothill, "run", "echo", "ran", **{name: value})
        assert (program.returncode, command.returncode) == (1, 2)
        assert "aclInit(NULL) failed" in program.stderr
        for result in program, command:
            assert result.stdout == ""
            assert f'{name} is "{value[:100]}", but must be' in result.stderr
            assert allowed in result.stderr.partition("must be")[2]


def test_an_empty_value_is_the_default(run_gelu):
    result = run_gelu(**{name: "" for name in WRONG_VALUES if name.startswith("FOOTHILL_")})
    assert (result.returncode, result.stderr) == (0, "")


def test_log_levels(run_gelu):
    def levels(**variables):
        lines = run_gelu(FOOTHILL_FAIL="aclrtFree:1", **variables).stderr.splitlines()
        return {line.split()[0] for line in lines if line.startswith("[")}

    assert levels(ASCEND_GLOBAL_LOG_LEVEL=0) == {"[DEBUG]", "[INFO]", "[ERROR]"}
    assert levels(ASCEND_GLOBAL_LOG_LEVEL=1) == {"[INFO]", "[ERROR]"}
    assert levels() == {"[ERROR]"}
    assert levels(ASCEND_GLOBAL_LOG_LEVEL=4) == set()


def test_fail_hits_exactly_the_calls_that_it_names(run_gelu):
    failures = "aclrtFree:2,aclDestroyTensor:1,aclrtMalloc:99"
    calls = traced_calls(run_gelu(FOOTHILL_FAIL=failures, ASCEND_GLOBAL_LOG_LEVEL=0).stderr)
    assert [failed for name, failed in calls if name == "aclrtFree"] == [False, True]
    assert [failed for name, failed in calls if name == "aclDestroyTensor"] == [True, False]
    assert sum(failed for _, failed in calls) == 2


@pytest.mark.parametrize(
    ("function", "status"),
    [
        ("aclInit", 500000),
        ("aclrtSetDevice", 507000),
        ("aclrtMalloc", 207001),
        ("aclrtCreateStream", 207008),
        ("aclnnGelu", 561000),
    ],
)
def test_fail_gives_a_plausible_status(run_gelu, function, status):
    assert f"({status})" in run_gelu(FOOTHILL_FAIL=f"{function}:1").stderr


# For each chip: the dtypes in which it has GELU, and whether it casts bfloat16.
WITHOUT_BF16 = (torch.float32, torch.float16)
CHIPS = {
    **{f"Ascend910B{model}": (FLOATS, True) for model in "1234"},
    "Ascend910_9391": (FLOATS, True),
    "Ascend910_9362": (FLOATS, True),
    "Ascend950PR": (FLOATS, True),
    "Ascend950DT": (FLOATS, True),
    "Ascend910A": (WITHOUT_BF16, False),
    "Ascend310P3": (WITHOUT_BF16, False),
    "Ascend310B1": ((), True),
}


def soc_name(library):
    library.c.aclrtGetSocName.restype = ctypes.c_char_p
    return library.c.aclrtGetSocName().decode()


def check_call(library, accepted, expected, name, **arguments):
    arguments["out"] = Out(expected.dtype, expected.shape)
    if accepted:
        torch.testing.assert_close(call.run(library, name, **arguments)["out"], expected)
        return
    with pytest.raises(AclError, match=f"{name}: .*{soc_name(library)}.*FOOTHILL_STRICT=0") as it:
        call.run(library, name, **arguments)
    assert it.value.status == INVALID


def test_the_default_chip():
    assert soc_name(Library(soc="", threads=1)) == "Ascend910B3"


@pytest.mark.parametrize("strict", ["", "0"], ids=["strict", "lifted"])
@pytest.mark.parametrize("chip", CHIPS)
def test_chip(chip, strict):
    gelu_dtypes, casts_bf16 = (FLOATS, True) if strict == "0" else CHIPS[chip]
    library = Library(soc=chip, strict=strict, threads=1)
    assert soc_name(library) == chip

    x = torch.tensor([[1.3, 2.5], [6.7, -4], [-1.4, -1.6], [-8, -16.9]])
    for dtype in FLOATS:
        expected = torch.nn.functional.gelu(x.to(dtype).double(), approximate="tanh").to(dtype)
        check_call(library, dtype in gelu_dtypes, expected, "aclnnGelu", self=x.to(dtype))
        for source, to in (x, dtype), (x.to(dtype), torch.float32):
            accepted = casts_bf16 or dtype != torch.bfloat16
            check_call(library, accepted, source.to(to), "aclnnCast", self=source, dtype=to)
