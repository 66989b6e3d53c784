"""Every graph operator against its reference: in static and dynamic graphs, and called alone."""

import pytest
import torch

from tests.harness.accuracy import TOLERANCES
from tools.generate.nodes import read_node_types

from .builder import ND, UINT1, Bits, Graph, desc
from .cases.sample import SAMPLERS, rand
from .cases.special import sgd, sgd_inputs
from .single import execute

TYPES = {it.name: it for it in read_node_types()}
TOLERANCES = TOLERANCES | {torch.complex32: TOLERANCES[torch.float16]}


def is_inexact(tensor):
    return isinstance(tensor, torch.Tensor) and (tensor.is_floating_point() or tensor.is_complex())


def wide(tensor):
    if not is_inexact(tensor):
        return tensor
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def expectations(sample):
    """Each output's value and dtype."""
    values = sample.reference(*map(wide, sample.inputs))
    values = values if isinstance(values, tuple) else (values,)
    model = next((it.dtype for it in sample.inputs if is_inexact(it)), None)
    dtypes = [model if is_inexact(it) else getattr(it, "dtype", None) for it in values]
    return list(zip(values, sample.dtypes or dtypes, strict=True))


def assert_matches(found, expected, dtype, ties=False):
    if isinstance(expected, Bits):
        assert found.shape == expected.shape
        assert torch.equal(found.packed, expected.packed)
        return
    assert (found.shape, found.dtype) == (expected.shape, dtype)
    if is_inexact(found):
        rtol, atol = TOLERANCES[dtype]
        torch.testing.assert_close(
            wide(found), wide(expected), rtol=rtol, atol=atol, equal_nan=True
        )
    elif ties:
        distance = (found.int() - expected.int()).abs()
        assert distance.max() <= 1
        assert distance.sum() <= 1 + found.numel() // 50
    else:
        assert torch.equal(found, expected)


def assert_all_match(found, expected, sample):
    for result, (value, dtype) in zip(found, expected, strict=True):
        assert_matches(result, value, dtype, sample.ties)


def agrees(inferred, shape):
    return inferred == (-2,) or all(a in (-1, b) for a, b in zip(inferred, shape, strict=True))


DECLARATIONS = {
    "static": tuple,
    "unknown extents": lambda shape: (-1,) * len(shape),
    "unknown rank": lambda _: (-2,),
}


def run_in_graph(library, kind, sample, declare):
    def source(port, index, value):
        if value is None or (declare is tuple and port.role == "ints"):
            return value
        fed.append(value)
        dtype = UINT1 if isinstance(value, Bits) else value.dtype
        return graph.data(declare(value.shape), dtype, sample.layouts.get(index, ND))

    fed = []
    with Graph(library) as graph:
        ports = zip(TYPES[kind].inputs, range(len(sample.inputs)), sample.inputs, strict=False)
        node = graph.add(kind, *[source(*it) for it in ports], **sample.attributes)
        for output, dtype in sample.declared.items():
            graph.describe(node[output], desc(dtype=dtype))
        graph.finish(*graph.outputs_of(node)).compile()
        found = graph.run(*fed)
        for (shape, dtype), result in zip(graph.inferred(node), found, strict=True):
            if not sample.declared:
                assert agrees(shape, result.shape)
                assert dtype == getattr(result, "dtype", None)
        return found


def room_for(value, dtype):
    if isinstance(value, Bits):
        return Bits(value.shape, ~value.packed)
    return torch.ones(value.shape).to(dtype)


@pytest.mark.parametrize("kind", sorted(SAMPLERS))
def test_operator(library, kind):
    for sampler, dtype in SAMPLERS[kind]:
        for sample in sampler(dtype):
            expected = expectations(sample)
            for declare in DECLARATIONS.values():
                assert_all_match(run_in_graph(library, kind, sample, declare), expected, sample)
            room = [room_for(*it) for it in expected]
            last = len(sample.inputs) - 1
            for on_host in (), (last,) if last > 0 else ():
                arguments = sample.inputs, room, sample.attributes, on_host, sample.layouts
                assert_all_match(execute(library, kind, *arguments)[0], expected, sample)


def test_every_operator_has_samples():
    assert set(TYPES) - set(SAMPLERS) == {"Data", "Const", "Constant", "Variable"}


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ((-1, 1, 5), (1, 3, 1), (-1, 3, 5)),
        ((-1, -1, -1), (-1, 4, 1), (-1, 4, -1)),
        ((-2,), (3,), (-2,)),
        ((), (0, -1), (0, -1)),
    ],
)
def test_broadcasting_keeps_what_is_known(library, first, second, result):
    with Graph(library) as graph:
        node = graph.add("Relu6Grad", *(graph.data(it, torch.half) for it in (first, second)))
        assert graph.inferred(node) == [(result, torch.half)]


@pytest.mark.parametrize("momentum", [0, 0.9])
def test_a_single_sgd_updates_its_inputs(library, momentum):
    inputs = sgd_inputs((9, 77), torch.float32, momentum)
    (output,), after = execute(library, "SGD", inputs, [inputs[0]], {"weight_decay": 0.5})
    expected = sgd(*map(wide, inputs), weight_decay=0.5)
    assert torch.equal(output, after[0])
    for port, value in zip((0, 3, 5), expected, strict=True):
        assert_matches(after[port], value, torch.float32)


def test_a_single_product_may_be_wider_than_its_factors(library):
    a, b = rand((5, 70), torch.half), rand((70, 3), torch.half)
    (found,), _ = execute(library, "MatMul", [a, b], [torch.empty(5, 3)], {})
    assert_matches(found, a.double() @ b.double(), torch.float32)


@pytest.mark.parametrize("shape", [(3, 5), (1, 3, 5), (6, 1, 3, 5)])
def test_the_gradient_of_points_that_were_broadcast_is_summed(library, shape):
    x1, x2 = rand(shape, torch.float32).requires_grad_(), rand((2, 4, 5), torch.float32)
    distances = torch.cdist(x1, x2)
    grad = rand(distances.shape, torch.float32)
    (expected,) = torch.autograd.grad(distances, x1, grad)
    inputs = grad[..., None], x1[..., None, :], x2[:, None], distances[..., None]
    inputs = [it.detach().contiguous() for it in torch.broadcast_tensors(*inputs)]
    (found,), _ = execute(library, "CdistGrad", inputs, [expected], {"p": 2.0})
    torch.testing.assert_close(found, expected)
