"""The layer and RMS norms: hard statistics, fusion, aliasing and large sizes."""

import pytest
import torch

from tests.harness import FLOATS, Out
from tests.harness.accuracy import differs
from tests.harness.call import Call, run
from tests.harness.dtypes import short_name
from tests.harness.layouts import Layout, dense
from tests.harness.library import AclError
from tests.harness.samples import Generator

EPSILON = 1e-5
each_dtype = pytest.mark.parametrize("dtype", FLOATS, ids=short_name)


def like(x):
    return Out(x.dtype, tuple(x.shape))


def statistic(x):
    return Out(torch.float32, tuple(x.shape[:-1]))


def rms_arguments(x, gamma):
    return {"x": x, "gamma": gamma, "epsilon": EPSILON, "yOut": like(x), "rstdOut": statistic(x)}


def add_rms_arguments(x1, x2, gamma):
    return rms_arguments(x1, gamma) | {"x1": x1, "x2": x2, "xOut": like(x1)}


def add_layer_arguments(x1, x2, gamma, beta):
    others = {"beta": beta, "bias": None, "additionalOutput": True, "meanOut": statistic(x1)}
    return add_rms_arguments(x1, x2, gamma) | others


def layer_norm(library, x, weight=None, bias=None):
    inputs = {"input": x, "normalizedShape": [x.shape[-1]], "weight": weight, "bias": bias}
    outputs = {"out": like(x), "meanOut": statistic(x), "rstdOut": statistic(x)}
    return run(library, "aclnnLayerNorm", **inputs, eps=EPSILON, **outputs)


def grad_arguments(dy, x, rstd, gamma):
    outputs = {"dxOut": like(x), "dgammaOut": Out(torch.float32, tuple(gamma.shape))}
    return {"dy": dy, "x": x, "rstd": rstd, "gamma": gamma, **outputs}


def run_placed(library, name, arguments, written, layouts=None, sharing=None):
    """The written tensors, and the size of the workspace."""

    def layout(tensor, shape):
        return (layouts or {}).get(tensor, dense(shape))

    with Call(library, name, arguments, layout, sharing) as call:
        call.run()
        return call.read(written), call.workspace_size


def assert_same_bits(found, expected):
    assert not differs(found, expected).any()


def assert_near(found, truth, rtol=0.0, atol=0.0):
    torch.testing.assert_close(found.double(), truth, rtol=rtol, atol=atol)


# ---- Accuracy, with no allowance for what PyTorch loses ----


def assert_accurate_layer_norm(libraries, x):
    variance, mean = torch.var_mean(x.double(), -1, correction=0)
    rstd = (variance + EPSILON).rsqrt()
    y = (x.double() - mean[:, None]) * rstd[:, None]
    for library in libraries:
        found = layer_norm(library, x)
        assert_near(found["meanOut"], mean, rtol=2e-7, atol=1e-7 / rstd.min().item())
        assert_near(found["rstdOut"], rstd, rtol=2e-6)
        assert_near(found["out"], y, rtol=2e-6, atol=2e-6)


@pytest.mark.parametrize("columns", [7, 39, 50, 1000, 5000, 20000])
def test_a_huge_mean_costs_no_accuracy(each_isa, columns):
    noise = Generator(columns).tensor((7, columns), torch.float32)
    means = torch.tensor([0, 2.9, 3.1, 1e3, -1e6, 1e7, 3e8])
    assert_accurate_layer_norm(each_isa, noise + means[:, None])


def test_an_outlier_a_trend_and_squares_that_overflow(each_isa):
    x = Generator().tensor((3, 9000), torch.float32)
    x[0, 0] = 1e5
    x[1] += torch.linspace(1e4, 2e4, 9000)
    x[2] = 1e20 + 1e15 * x[2]
    for row in x:
        assert_accurate_layer_norm(each_isa, row[None])


def test_rows_of_millions_of_elements(each_isa):
    x = Generator().tensor((1, 3_000_001), torch.float32) + 1000
    assert_accurate_layer_norm(each_isa, x)
    for library in each_isa:
        found = run(library, "aclnnRmsNorm", **rms_arguments(x, torch.ones(x.shape[1])))
        assert_near(found["rstdOut"], x.double().square().mean(-1).rsqrt(), rtol=2e-7)


def test_sums_over_a_million_rows(library):
    g = Generator()
    x, dy = (g.tensor((1_000_003, 3), torch.float32, 1, 2) for _ in range(2))
    arguments = grad_arguments(dy, x, torch.ones(len(x)), torch.ones(3))
    found = run(library, "aclnnRmsNormGrad", **arguments)
    assert_near(found["dgammaOut"], (x.double() * dy.double()).sum(0), rtol=2e-7)


def test_a_row_of_one_element_has_no_gradient(each_isa):
    x, dy = (Generator(it).tensor((50, 1), torch.float32) for it in ("x", "dy"))
    for library in each_isa:
        saved = layer_norm(library, x)
        arguments = {"gradOutput": dy, "input": x, "normalizedShape": [1], "bias": None}
        arguments |= {"weight": torch.tensor([1.7]), "outputMask": [True, False, False]}
        arguments |= {"mean": saved["meanOut"], "rstd": saved["rstdOut"]}
        outputs = {"gradInput": like(x), "gradWeight": None, "gradBias": None}
        assert not run(library, "aclnnLayerNormBackward", **arguments, **outputs)["gradInput"].any()


def test_rms_gradients_are_those_of_autograd(library):
    g = Generator()
    x, dy, gamma = (g.tensor(it, torch.float32, -1, 1) for it in ((9, 50), (9, 50), (50,)))
    rstd = run(library, "aclnnRmsNorm", **rms_arguments(x, gamma))["rstdOut"]
    found = run(library, "aclnnRmsNormGrad", **grad_arguments(dy, x, rstd, gamma))
    leaves = x.double().requires_grad_(), gamma.double().requires_grad_()
    y = torch.rms_norm(leaves[0], (50,), leaves[1], EPSILON)
    dx, dgamma = torch.autograd.grad(y, leaves, dy.double())
    assert_near(found["dxOut"], dx, atol=2e-6)
    assert_near(found["dgammaOut"], dgamma, atol=2e-6)


def test_results_are_rounded_to_nearest_even_and_keep_every_nan(each_isa):
    """With x and rstd at 1, y is a float32 gamma rounded to bfloat16."""
    lower = torch.tensor([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])
    gamma = (torch.arange(2**16)[:, None] << 16 | lower).int().view(torch.float32).flatten()
    arguments = rms_arguments(torch.ones(len(gamma), dtype=torch.bfloat16), gamma) | {"epsilon": 0}
    for library in each_isa:
        assert_same_bits(run(library, "aclnnRmsNorm", **arguments)["yOut"], gamma.bfloat16())


# ---- Fusion and aliasing ----

SHAPES = (64, 7), (3, 2), (70, 33), (70, 83), (5, 4100), (1, 9001)


def inputs(shape, dtype):
    g = Generator(shape)
    return [g.tensor(it, dtype) for it in (shape, shape, shape[-1:], shape[-1:])]


@each_dtype
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_fused_equals_unfused(each_isa, shape, dtype):
    x1, x2, gamma, beta = inputs(shape, dtype)
    for library in each_isa:
        fused = run(library, "aclnnAddRmsNorm", **add_rms_arguments(x1, x2, gamma))
        for name, unfused in run(library, "aclnnRmsNorm", **rms_arguments(x1 + x2, gamma)).items():
            assert_same_bits(fused[name], unfused)

        fused = run(library, "aclnnAddLayerNorm", **add_layer_arguments(x1, x2, gamma, beta))
        for name, unfused in layer_norm(library, x1 + x2, gamma, beta).items():
            assert_same_bits(fused["yOut" if name == "out" else name], unfused)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("first", ["yOut", "x1"])
def test_y_wins_over_the_sum_in_the_same_memory(library, shape, step, first):
    arguments = add_rms_arguments(*inputs(shape, torch.float16)[:3])
    expected = run(library, "aclnnAddRmsNorm", **arguments)["yOut"]
    layout = Layout((shape[1] * step, step), 0, shape[0] * shape[1] * step)
    layouts = dict.fromkeys(("x1", "yOut", "xOut"), layout)
    sharing = {name: first for name in ("yOut", "xOut") if name != first}
    found, _ = run_placed(
        library, "aclnnAddRmsNorm", arguments, ["yOut", "rstdOut"], layouts, sharing
    )
    assert_same_bits(found["yOut"], expected)


def test_y_and_the_sum_may_not_overlap_in_part(library):
    arguments = add_rms_arguments(*inputs((3, 5), torch.float32)[:3])
    layouts = {"yOut": Layout((5, 1), 0, 16), "xOut": Layout((5, 1), 1, 16)}
    with pytest.raises(AclError, match="yOut and xOut are both written, but overlap"):
        run_placed(library, "aclnnAddRmsNorm", arguments, [], layouts, {"xOut": "yOut"})


def test_the_sum_may_replace_gamma(library):
    arguments = add_rms_arguments(*inputs((64,), torch.float32)[:3])
    expected = run(library, "aclnnAddRmsNorm", **arguments)
    found, _ = run_placed(library, "aclnnAddRmsNorm", arguments, expected, None, {"xOut": "gamma"})
    assert_same_bits(found["yOut"], expected["yOut"])


def test_some_heads_of_each_token_are_normalised_in_place_with_no_workspace(library):
    x, _, gamma, _ = inputs((50, 6, 32), torch.bfloat16)
    arguments = rms_arguments(x, gamma)
    expected = run(library, "aclnnRmsNorm", **arguments)
    layouts = dict.fromkeys(("x", "yOut"), Layout((320, 32, 1), 64, 50 * 320))
    found, workspace = run_placed(
        library, "aclnnRmsNorm", arguments, expected, layouts, {"yOut": "x"}
    )
    assert workspace == 0
    assert_same_bits(found["yOut"], expected["yOut"])


# ---- Beyond a cache of 32 MiB, where stores bypass it ----


@pytest.mark.parametrize(
    ("dtype", "rows", "columns"),
    [(torch.float32, 5, 1032), (torch.bfloat16, 3, 5136), (torch.float16, 1, 300_016)],
    ids=str,
)
def test_large_tensors_give_the_bits_of_small_ones(library, dtype, rows, columns):
    x1, x2, gamma, beta = inputs((rows, columns), dtype)
    repeats = 12 * 2**20 // x1.nbytes + 1
    large = x1.repeat(repeats, 1), x2.repeat(repeats, 1)

    def without_sum(a, b):
        return add_layer_arguments(a, b, gamma, beta) | {"additionalOutput": False}

    for name, arguments, outputs in (
        ("aclnnAddRmsNorm", lambda a, b: add_rms_arguments(a, b, gamma), ["yOut", "xOut"]),
        ("aclnnAddLayerNorm", without_sum, ["yOut"]),
        ("aclnnRmsNormGrad", lambda a, b: grad_arguments(a, b, b[:, 0].float(), gamma), ["dxOut"]),
    ):
        small = run(library, name, **arguments(x1, x2))
        found = run(library, name, **arguments(*large))
        for output in outputs:
            assert torch.equal(found[output], small[output].repeat(repeats, 1)), name
