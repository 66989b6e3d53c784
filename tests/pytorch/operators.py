"""Results, gradients and refusals of torch.ops.foothill on the CPU."""

import ast
import re
from pathlib import Path

import pytest
import torch
from foothill.torch._operators import SIGNATURES
from torch.autograd import forward_ad

from .cases import (
    CASES,
    DIFFERENTIABLE,
    FLOATS,
    FP4,
    LAYOUTS,
    Maker,
    add_layer_norm,
    add_rms_norm,
    addends,
    assert_close,
    check_gradients,
    check_results,
    decoded,
    exactly,
    map_tensors,
    ops,
    with_gradients,
)

ODD = 3, 5, 67
SMALL = 3, 8
PAGE = (Path(__file__).parents[2] / "docs/pytorch.md").read_text()


def test_every_operator_has_a_case():
    assert {it.operator for it in CASES} | {"add_rms_norm_"} == set(SIGNATURES)


def test_the_page_has_every_signature():
    def described(text):
        name, _, default = text.partition("=")
        return (name, ast.literal_eval(default)) if default else (name,)

    def declared(name):
        return [
            (it.name, it.default_value) if it.has_default_value() else (it.name,)
            for it in getattr(ops, name).default._schema.arguments
        ]

    rows = re.findall(r"^\| `(\w+)\((.*)\)` \|.*`aclnn\w+` \|$", PAGE, re.MULTILINE)
    listed = {name: [described(it) for it in text.split(", ")] for name, text in rows}
    assert listed == {name: declared(name) for name in SIGNATURES}


def test_the_pages_first_program(capsys):
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "torch.int8 torch.Size([512]) torch.Size([4096])\n"


@pytest.mark.parametrize("case", CASES, ids=str)
def test_results(case):
    for dtype in FLOATS:
        for layout in LAYOUTS:
            check_results(case, Maker(ODD, dtype, layout))
    for shape in (1, 1), (0, 5), (0, 3, 5), (131, 1001):
        check_results(case, Maker(shape))
    for format in case.formats:
        check_results(case, Maker((5, 104), torch.bfloat16), format)


@pytest.mark.parametrize("case", DIFFERENTIABLE, ids=str)
def test_gradients(case):
    for dtype, layout in zip([*FLOATS, torch.float32], LAYOUTS, strict=True):
        check_gradients(case, Maker(ODD, dtype, layout))
    check_gradients(case, Maker((0, 5)))
    for result in range(len(case.results)):
        check_gradients(case, Maker(SMALL), used=[result])


@pytest.mark.parametrize("case", DIFFERENTIABLE, ids=str)
def test_each_argument_alone_gets_its_gradient(case):
    arguments = case.make(Maker(SMALL))
    together = with_gradients(arguments)
    case(*together)[0].square().sum().backward()
    for i, leaf in enumerate(with_gradients(arguments)):
        if isinstance(leaf, torch.Tensor):
            case(*arguments[:i], leaf, *arguments[i + 1 :])[0].square().sum().backward()
            torch.testing.assert_close(leaf.grad, together[i].grad)


@pytest.mark.parametrize("case", [it for it in DIFFERENTIABLE if "add" not in str(it)], ids=str)
def test_finite_differences_in_float64(case):
    assert torch.autograd.gradcheck(case, with_gradients(case.make(Maker(SMALL, torch.float64))))


@pytest.mark.parametrize("second", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("weights", [torch.bfloat16, torch.float32])
def test_add_layer_norm_with_mixed_dtypes(second, weights):
    m = Maker(ODD, torch.bfloat16)
    rows = [m.row().to(weights) for _ in range(3)]
    ours = with_gradients((m.x(), m.x().to(second), *rows))
    theirs = with_gradients(map_tensors(exactly, ours))
    found, expected = ops.add_layer_norm(*ours)[0], add_layer_norm(*theirs)[0]
    assert found.dtype == second
    assert_close(found, expected.detach())
    dy = m.x()
    found.backward(dy.to(second))
    expected.backward(dy.double())
    for a, b in zip(ours, theirs, strict=True):
        assert_close(a.grad.bfloat16(), b.grad, steps=2)


@pytest.mark.parametrize("case", [it for it in CASES if not it.differentiable], ids=str)
def test_a_missing_derivative_is_an_error(case):
    results = case(*with_gradients(case.make(Maker(SMALL), torch.float8_e5m2)))
    for result in results:
        with pytest.raises(NotImplementedError, match=f"{case} has no derivative"):
            result.backward(torch.ones(result.shape).to(result.dtype), retain_graph=True)


def test_second_and_forward_mode_derivatives_are_errors():
    x = torch.ones(4, requires_grad=True)
    (slope,) = torch.autograd.grad(ops.gelu(x).sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="gelu_backward has no derivative"):
        slope.sum().backward()
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward-mode"):
        ops.gelu(forward_ad.make_dual(torch.ones(4), torch.ones(4)))
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(ops.gelu, (torch.ones(4),), (torch.ones(4),))
    with pytest.raises(RuntimeError, match="functorch transforms"):
        torch.func.grad(lambda it: ops.gelu(it).sum())(torch.ones(4))


@pytest.mark.parametrize("layout", ["dense", "transposed", "gaps"])
def test_in_place(layout):
    x1, x2, gamma = addends(Maker(ODD, torch.float16, layout))
    expected = add_rms_norm(*map_tensors(exactly, (x1, x2, gamma)))
    rstd = ops.add_rms_norm_(x1, x2, gamma)
    for found, value in zip((x1, rstd, x2), expected, strict=True):
        assert_close(found, value)


def test_in_place_and_autograd():
    x1, x2, gamma = addends(Maker(SMALL))
    weight = gamma.clone().requires_grad_()
    with pytest.raises(NotImplementedError, match="works in place"):
        ops.add_rms_norm_(x1, x2, weight)
    for saved in x1, x2:
        loss = (saved * weight).sum()
        ops.add_rms_norm_(x1, x2, gamma)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with torch.inference_mode():
        assert ops.add_rms_norm_(x1 + 1, x2 + 1, gamma).shape == (3, 1)


def test_mx_options():
    """Normalised, the row is ±1 times gamma."""
    x, gamma = torch.ones(1, 32), torch.tensor([7, 2.5, -2.25, 0.0] * 8)

    def values(**options):
        codes, scales = ops.rms_norm_mx_quant(x, gamma, epsilon=0.0, dtype=FP4, **options)
        return (decoded(codes)[0, :3] * scales[0, 0, 0].double()).tolist()

    assert values() == [6, 2, -2]
    assert values(round_mode="round") == [6, 3, -2]
    assert values(round_mode="floor") == [6, 2, -3]
    assert values(scale_alg=1) == [8, 2, -2]


def test_rank_zero_and_lazy_negation():
    x = torch.tensor(0.5)
    torch.testing.assert_close(ops.gelu(x), torch.nn.functional.gelu(x))
    assert ops.softmax(x, 0).item() == 1
    negated = torch.tensor([1 + 2j]).conj().imag
    assert negated.is_neg()
    torch.testing.assert_close(ops.gelu(negated), ops.gelu(torch.tensor([-2.0])))


def test_gelu_keeps_channels_last():
    x = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    assert ops.gelu(x).stride() == x.stride()


def test_inputs_are_not_copied():
    arguments = addends(Maker((64, 256)))
    with torch.profiler.profile(profile_memory=True) as profile:
        results = ops.add_rms_norm(*arguments)
    allocated = sum(max(it.self_cpu_memory_usage, 0) for it in profile.events())
    assert allocated == sum(it.nbytes for it in results)


def test_large_results_are_ordinary_tensors():
    x = torch.randn(600, 1024)
    first, second = ops.gelu(x), ops.gelu(-x)
    expected = torch.nn.functional.gelu(x)
    assert first.data_ptr() != second.data_ptr()
    torch.testing.assert_close(first.resize_(1200, 1024)[:600], expected)
    torch.testing.assert_close(second.share_memory_(), expected - x)
    address = ops.gelu(x).data_ptr()
    assert ops.gelu(x).data_ptr() == address


X, ROW = torch.ones(2, 8), torch.ones(8)
REFUSALS = [
    (lambda: ops.rms_norm(X, ROW[:5]), r"aclnnRmsNorm: gamma is \[5\], but x ends in \[8\]"),
    (lambda: ops.rms_norm(ROW, X), "aclnnRmsNorm: gamma is"),
    (lambda: ops.add_rms_norm(X, X.half(), ROW), "aclnnAddRmsNorm: x2 is float16"),
    (lambda: ops.layer_norm(X, [3, 2, 8]), "aclnnLayerNorm: "),
    (lambda: ops.softmax(X, 2), "aclnnSoftmax: dim is 2"),
    (lambda: ops.gelu(X.int()), "aclnnGeluV2: self is int32"),
    (lambda: ops.gelu(X, "fast"), 'approximate is "fast"'),
    (lambda: ops.gelu(torch.ones([1] * 9)), "rank 9"),
    (lambda: ops.gelu(X.to(torch.float8_e4m3fnuz)), "no dtype for"),
    (lambda: ops.gelu(X.to_sparse()), "takes plain strided tensors"),
    (lambda: ops.rms_norm(X, ROW.to("meta")), "must be on one device"),
    (lambda: ops.dynamic_quant(X[:, :7], dtype=torch.int32), "packs 8 codes"),
    (lambda: ops.dynamic_quant(X, dtype=torch.float16), "aclnnDynamicQuant: yOut is float16"),
    (lambda: ops.dynamic_quant(X[0, 0]), "aclnnDynamicQuant: x "),
    (lambda: ops.block_quant(X, 0), "rowBlockSize is 0"),
    (lambda: ops.block_quant(ROW), "aclnnDynamicBlockQuant: x "),
    (lambda: ops.rms_norm_mx_quant(X, ROW, round_mode="up"), "roundMode"),
    (lambda: ops.add_rms_norm_(ROW.expand(2, 8), X.clone(), ROW.clone()), "x1Ref"),
]


@pytest.mark.parametrize(("call", "message"), REFUSALS)
def test_a_refusal_raises_and_leaves_the_thread_usable(call, message):
    with pytest.raises(RuntimeError, match=message):
        call()
    assert ops.softmax(X, 1)[0, 0] == 0.125
