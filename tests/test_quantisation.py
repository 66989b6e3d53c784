"""The encodings, to the bit and against ml_dtypes; the chips that lack them; faults in the data."""

import math

import ml_dtypes
import numpy as np
import pytest
import torch

from tests.harness.call import Call, Out, run
from tests.harness.codes import (
    CODES,
    E2M1,
    E4M3,
    E5M2,
    E8M0,
    FORMATS,
    INT4,
    MX_CODES,
    Inexact,
    codes_of,
    codes_out,
)
from tests.harness.dtypes import short_name
from tests.harness.layouts import Layout
from tests.harness.library import INVALID, AclError, Library
from tests.harness.samples import FULL

F32 = torch.float32
VECTOR_CORE_EXCEPTION = 507035


def every_rounding_case():
    """Each float32 with 16 zero bits at its end, which takes in all values and ties of all formats,
    and the numbers next to it on both sides."""
    upper = torch.arange(-(2**15), 2**15, dtype=torch.int32) << 16
    ties = torch.arange(-300, 300).add(0.5).view(torch.int32)
    centres = torch.cat([upper, ties])
    return torch.cat([centres, centres + 1, centres - 1]).view(F32)


def assert_same(found, expected, inputs):
    """Zeros differ by their sign."""
    same = (found == expected) & (found.signbit() == expected.signbit())
    wrong = ~(same | found.isnan() & expected.isnan())
    assert not wrong.any(), (inputs[wrong][:4], found[wrong][:4], expected[wrong][:4])


def rounded_as(dtype, values, mode):
    expected = FORMATS[dtype].round(values.double(), mode)
    return expected.copysign(values.double()) if FORMATS[dtype].is_float else expected + 0.0


def ascend_quant(library, x, dtype, mode="round"):
    arguments = {"x": x, "scale": torch.ones(1), "offset": None, "sqrtMode": False}
    arguments |= {"roundMode": mode, "dstType": dtype, "y": codes_out(dtype, x.shape)}
    return run(library, "aclnnAscendQuant", **arguments)["y"]


@pytest.mark.parametrize("mode", ["rint", "floor", "ceil", "trunc"])
@pytest.mark.parametrize("dtype", CODES, ids=short_name)
def test_encodings(each_isa, dtype, mode):
    x = every_rounding_case()
    expected = rounded_as(dtype, x, mode)
    for library in each_isa:
        assert_same(FORMATS[dtype].decode(ascend_quant(library, x, dtype, mode)), expected, x)


@pytest.mark.skipif(not FULL, reason="takes every float32 that is near the format's range")
@pytest.mark.parametrize("dtype", [E4M3, E5M2], ids=short_name)
def test_every_float32(library, dtype):
    for exponent in range(127 - 18, 127 + 17):
        x = (torch.arange(2**23, dtype=torch.int32) + (exponent << 23)).view(F32)
        held = x.clamp(max=FORMATS[dtype].limits[1]).numpy()
        expected = held.astype(FORMATS[dtype].element).view(np.uint8)
        assert np.array_equal(ascend_quant(library, x, dtype).view(torch.uint8).numpy(), expected)


def quantize(library, x, scale, dtype):
    arguments = {"x": x, "scales": torch.tensor([scale]), "zeroPoints": None, "axis": 0}
    return run(library, "aclnnQuantize", **arguments, dtype=dtype, out=Out(dtype, x.shape))["out"]


def test_unsigned_and_wide_integers(each_isa):
    x = every_rounding_case()
    wide = x.double().clamp(-(2**31), 2**31 - 1).round().nan_to_num(0.0)
    for library in each_isa:
        found = quantize(library, x, 1.0, torch.uint8).double()
        assert_same(found, rounded_as(torch.uint8, x, "rint"), x)
        assert torch.equal(quantize(library, x, 1.0, torch.int32).double(), wide)


def test_a_quotient_that_is_a_tie_goes_to_even(each_isa):
    ties = torch.arange(-128, 127) + 0.5
    for library in each_isa:
        for scale in 3.0, 7.0, 41.0:
            found = quantize(library, ties * scale, scale, torch.int8)
            assert torch.equal(found.float(), ties.round())


@pytest.mark.parametrize("dtype", [torch.int8, INT4, E4M3, E5M2], ids=short_name)
def test_decoding_every_code(each_isa, dtype):
    x = torch.arange(256, dtype=torch.uint8).view(dtype)
    expected = FORMATS[dtype].decode(x)
    arguments = {"x": x, "scale": torch.ones(1), "offset": None, "dstType": F32, "sqrtMode": False}
    for library in each_isa:
        y = run(library, "aclnnAscendAntiQuant", **arguments, y=Out(F32, expected.shape))["y"]
        assert_same(y.double(), expected, expected)


def test_the_first_int4_is_in_the_lowest_bits(library):
    x = torch.tensor([1.0, 2, 3, 4, 5, 6, -1, 7])
    assert ascend_quant(library, x, torch.int32).item() == 0x7F654321


def test_the_judge_allows_another_code_only_at_a_tie():
    def accepts(code, value):
        judge = codes_of(Inexact(torch.tensor([value], dtype=torch.float64)).rounded(4))
        try:
            judge(torch.tensor([code], dtype=torch.int8), {})
        except AssertionError:
            return False
        return True

    assert [accepts(code, 2.5 + 1e-7) for code in (1, 2, 3, 4)] == [False, True, True, False]
    assert [accepts(code, 2.5 + 1e-5) for code in (2, 3)] == [False, True]


# ---- Microscaling ----


def mx_quantise(library, row, dtype, mode="rint", algorithm=0):
    """With a gamma of -0, the norm's result is beta, exactly."""
    columns = len(row)
    results = run(
        library,
        "aclnnRmsNormDynamicMxQuant",
        x=torch.ones(columns),
        gamma=torch.full((columns,), -0.0),
        beta=row,
        epsilon=0.0,
        scaleAlg=algorithm,
        roundMode=mode,
        dstType=dtype,
        outputRstd=False,
        yOut=codes_out(dtype, (columns,)),
        mxscaleOut=Out(E8M0, (math.ceil(columns / 64), 2)),
        rstdOut=Out(F32, (0,)),
    )
    scales = FORMATS[E8M0].decode(results["mxscaleOut"]).reshape(-1)
    return FORMATS[dtype].decode(results["yOut"]), scales


@pytest.mark.parametrize("mode", ["rint", "round", "floor"])
@pytest.mark.parametrize("dtype", MX_CODES, ids=short_name)
def test_mx_elements(each_isa, dtype, mode):
    """Every block has a value in the format's top binade, and so the scale 1."""
    top = 2.0 ** (ml_dtypes.finfo(FORMATS[dtype].element).maxexp - 1)
    cases = every_rounding_case()
    cases = cases[cases.abs() < 2 * top]
    blocks = torch.nn.functional.pad(cases, (0, -len(cases) % 62)).reshape(-1, 31)
    row = torch.nn.functional.pad(blocks, (0, 1), value=top).reshape(-1)
    expected = rounded_as(dtype, row, "away" if mode == "round" else mode)
    for library in each_isa:
        elements, scales = mx_quantise(library, row, dtype, mode)
        assert (scales == 1).all()
        assert_same(elements, expected, row)


@pytest.mark.parametrize("algorithm", [0, 1])
@pytest.mark.parametrize("dtype", MX_CODES, ids=short_name)
def test_mx_scales(each_isa, dtype, algorithm):
    """Peaks of every exponent, at every place in a block. Infinity and NaN are among them."""
    upper = torch.arange(0, 2**15, 16, dtype=torch.int32) << 16
    peaks = torch.cat([upper, upper + 1, upper[1:] - 1, upper[:1]]).view(F32)
    index = torch.arange(len(peaks))
    blocks = (peaks / 3)[:, None].repeat(1, 32)
    blocks[index, index % 32] = torch.where(index % 3 == 0, -peaks, peaks)

    powers = FORMATS[E8M0].decode(torch.arange(255, dtype=torch.uint8))
    highest = FORMATS[dtype].limits[1]
    if algorithm == 0:
        top = 2.0 ** math.floor(math.log2(highest))
        chosen = torch.searchsorted(powers * top, peaks.double(), right=True) - 1
    else:
        chosen = torch.searchsorted(powers * highest, peaks.double())
    expected = torch.where(peaks.isfinite(), powers[chosen.clamp(0, 254)], math.nan)
    quotients = torch.where(peaks.isfinite()[:, None], blocks / expected[:, None], 0)
    for library in each_isa:
        elements, scales = mx_quantise(library, blocks.reshape(-1), dtype, algorithm=algorithm)
        assert_same(scales, expected, peaks)
        assert_same(elements.reshape(-1, 32), rounded_as(dtype, quotients, "rint"), blocks)


@pytest.mark.parametrize("columns", [2, 30, 32, 34, 66, 4098])
def test_mx_rows_that_end_within_a_block(each_isa, columns):
    blocks = math.ceil(columns / 32)
    for library in each_isa:
        elements, scales = mx_quantise(library, torch.full((columns,), -0.75), E2M1)
        assert elements.tolist() == [-6] * columns
        assert scales.tolist() == [0.125] * blocks + [2.0**-127] * (blocks % 2)


# ---- Refusals ----


@pytest.mark.parametrize("soc", ["Ascend910B3", "Ascend910_9391", "Ascend310P3"])
def test_older_chips_refuse_small_floats(soc):
    library = Library(soc=soc, threads=1)
    x = torch.ones(32)
    remedy = f"which {soc} refuses here; FOOTHILL_SOC=Ascend950PR does not, and FOOTHILL_STRICT=0"
    for dtype in MX_CODES:
        with pytest.raises(AclError, match=f"yOut is float[48]_\\w+, {remedy}") as caught:
            mx_quantise(library, x, dtype)
        assert caught.value.status == INVALID
    with pytest.raises(AclError, match=f"y is float8_e5m2, {remedy}"):
        ascend_quant(library, x, E5M2)
    assert FORMATS[INT4].decode(ascend_quant(library, x, INT4)).tolist() == [1] * 32


@pytest.mark.parametrize("soc", ["Ascend950PR", "Ascend950DT"])
def test_ascend950_takes_small_floats(soc):
    library = Library(soc=soc, threads=1)
    for dtype in MX_CODES:
        elements, scales = mx_quantise(library, torch.ones(32), dtype)
        assert (elements * scales[0] == 1).all()


@pytest.mark.parametrize(
    ("shape", "strides", "message"),
    [
        ((2, 3), (4, 1), r"y is int4 \[2, 3\], but must end in an even extent"),
        ((2, 4), (1, 2), r"y is int4 with strides \[1, 2\], but the last must be 1"),
        ((2, 4), (5, 1), r"y is int4 with strides \[5, 1\], but .* the others even"),
    ],
)
def test_rows_of_four_bit_codes_are_whole_bytes(library, monkeypatch, shape, strides, message):
    monkeypatch.setattr("tests.harness.call.in_nibbles", lambda *_: (Layout(strides, 0, 16), shape))
    with pytest.raises(AclError, match=message):
        ascend_quant(library, torch.ones(shape), INT4)


# ---- Faults in the data ----


def assert_faults(name, arguments, message):
    """Nothing is written. A fault stays on its stream, so each gets an instance of its own."""
    with Call(Library(threads=1), name, arguments) as call:
        with pytest.raises(AclError, match=f"{name}: {message}") as caught:
            call.run()
        assert caught.value.status == VECTOR_CORE_EXCEPTION
        call.read([])


@pytest.mark.parametrize(
    ("indices", "message"),
    [
        ([0, 5], r"indices\[1\] is 5, but must be 0 to 4, for 2 of the 6 positions"),
        ([-1, 0], r"indices\[0\] is -1, but must be 0 to 4"),
        ([0, 2**63 - 1], rf"indices\[1\] is {2**63 - 1}, but must be 0 to 4"),
        ([[0, 0], [3, 0]], r"indices\[1, 0\] is 3, but must be 0 to 2"),
        ([[2, 5], [0, 0]], r"indices\[0, 1\] is 5, but must be 0 to 4"),
    ],
)
def test_scatter_index_out_of_range(indices, message):
    arguments = {
        "selfRef": torch.zeros(3, 6, 8, dtype=torch.int8),
        "indices": torch.tensor(indices),
        "updates": torch.ones(2, 2, 8),
        "quantScales": torch.ones(8),
        "quantZeroPoints": None,
        "axis": -2,
        "quantAxis": -1,
        "reduction": 1,
    }
    assert_faults("aclnnInplaceQuantScatter", arguments, message)


@pytest.mark.parametrize(
    ("ends", "message"),
    [([2, 5], r"groupIndex\[1\] is 5, but must be 2 to 4"), ([3, 1], r"groupIndex\[1\] is 1")],
)
def test_group_end_out_of_range(ends, message):
    arguments = {
        "x": torch.ones(4, 8),
        "smoothScales": torch.ones(2, 8),
        "groupIndex": torch.tensor(ends, dtype=torch.int32),
        "dstType": torch.int8,
        "yOut": Out(torch.int8, (4, 8)),
        "scaleOut": Out(F32, (4,)),
        "offsetOut": None,
    }
    assert_faults("aclnnDynamicQuantV2", arguments, message)
