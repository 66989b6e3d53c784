"""Fake tensors, opcheck and torch.compile."""

import pytest
import torch

from .cases import (
    CASES,
    DIFFERENTIABLE,
    FP8,
    Maker,
    add_rms_norm,
    addends,
    assert_close,
    check_gradients,
    exactly,
    map_tensors,
    ops,
    with_gradients,
)

ONE_OF_EACH = list({it.operator: it for it in CASES}.values())


@pytest.mark.parametrize("case", ONE_OF_EACH, ids=str)
def test_opcheck(case):
    arguments = case.make(Maker((3, 40), layout="transposed"))
    operator = getattr(ops, case.operator).default
    torch.library.opcheck(operator, with_gradients(arguments) if case.differentiable else arguments)
    if not case.differentiable:
        checks = "test_autograd_registration"
        torch.library.opcheck(operator, with_gradients(arguments), test_utils=checks)


def test_opcheck_in_place():
    torch.library.opcheck(ops.add_rms_norm_.default, addends(Maker((3, 40))))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_meta_tensors_get_the_real_layouts(case):
    def layouts(device, format):
        results = case(*case.make(Maker((2, 3, 72), torch.float16, "gaps", device), format))
        return [(it.shape, it.stride(), it.dtype) for it in results]

    for format in case.formats or [None]:
        assert layouts("meta", format) == layouts("cpu", format)


def test_one_graph_serves_all_shapes():
    case = next(it for it in DIFFERENTIABLE if it.operator == "add_layer_norm")
    compiled = torch.compile(
        lambda *arguments: ops.add_layer_norm(*arguments),  # noqa: PLW0108
        fullgraph=True,
        dynamic=True,
        backend="aot_eager",
    )
    with torch._dynamo.config.patch(error_on_recompile=True):
        for rows in 3, 9:
            check_gradients(case, Maker((rows, 40)), call=compiled)


def test_a_missing_derivative_fails_only_the_compiled_backward():
    @torch.compile(fullgraph=True, backend="aot_eager")
    def scales(x):
        return ops.dynamic_quant(x * 2)[1]

    result = scales(torch.full((2, 8), 127.0, requires_grad=True))
    assert result.tolist() == [2, 2]
    with pytest.raises(NotImplementedError, match="dynamic_quant has no derivative"):
        result.sum().backward()


def test_inductor():
    """With no arithmetic of PyTorch's in the graph, it has no C++ to compile."""

    def block(x1, x2, gamma):
        ops.add_rms_norm_(x1, x2, gamma)
        y = ops.softmax(ops.gelu(x1.t()), 0)
        return y, *ops.dynamic_quant(y.t(), dtype=FP8)

    arguments = addends(Maker((5, 40)))
    expected = block(*map_tensors(torch.clone, arguments))
    normalised, _, total = add_rms_norm(*map_tensors(exactly, arguments))
    found = torch.compile(block, fullgraph=True)(*arguments)
    for a, b in zip(found, expected, strict=True):
        assert torch.equal(a.float(), b.float())
    assert_close(arguments[0], normalised)
    assert_close(arguments[1], total)
