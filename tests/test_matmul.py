"""The GEMM engine's paths at their edges. Small whole numbers make every sum exact in float32, so a
term that is dropped or taken twice shows at any depth."""

import itertools

import pytest
import torch

from tests.harness.accuracy import CLOSE, assert_accurate, differs
from tests.harness.call import Call, Out, run
from tests.harness.dtypes import ALL_FLOATS, FLOATS
from tests.harness.layouts import arranged, dense
from tests.harness.library import AclError
from tests.harness.samples import FULL, Generator
from tests.operators.grouped_matmul import ABSENT
from tests.operators.quant_matmul import codes_in, packed_words, weighted

WEIGHT_QUANT = "aclnnWeightQuantBatchMatmulV2"
NO_EXTRAS = dict.fromkeys(["antiquantOffset", "quantScale", "quantOffset", "bias"])

# M, K and N.
SIZES = [
    (1, 40000, 1),  # pieces of depth
    (1, 4133, 530),  # spans of depth and of columns
    (2, 2100, 1100),
    *((m, 200, 330) for m in (3, 4, 7, 11, 17)),  # each height of a tile
    (13, 700, 100),
    (20, 2700, 24),
    (1100, 33, 16),
    (64, 64, 64),
    (101, 700, 400),  # blocks in all three dimensions
]


def transposing(*names):
    def layout(name, shape):
        last = len(shape) - 1
        order = [*range(last - 1), last, last - 1]
        return arranged(shape, order) if name in names and last > 0 else dense(shape)

    return layout


def result_of(library, name, arguments, layout=None):
    output = "y" if "y" in arguments else "out"
    with Call(library, name, arguments, layout) as call:
        call.run()
        return call.read([output])[output]


def whole_numbers(g, shape, dtype):
    return g.tensor(shape, torch.int8, -4, 4).to(dtype)


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_exact_sums_in_every_layout(libraries, size):
    m, k, n = size
    g = Generator(size)
    a, b, bias = (whole_numbers(g, it, torch.float64) for it in ((m, k), (k, n), (n,)))
    truth = a @ b + bias
    for names, dtype in itertools.product(((), ("mat1",), ("mat2",), ("mat1", "mat2")), ALL_FLOATS):
        if not FULL and dtype != torch.float32 and g.rng.random() < 0.5:
            continue
        layout = transposing(*names, *g.rng.choice([(), (), ("out",)]))
        arguments = {"self": bias.to(dtype), "mat1": a.to(dtype), "mat2": b.to(dtype)}
        arguments |= {"beta": 1, "alpha": 1, "out": Out(dtype, (m, n)), "cubeMathType": 0}
        for library, *_ in libraries.values():
            found = result_of(library, "aclnnAddmm", arguments, layout)
            assert torch.equal(found, truth.to(dtype)), (library.label, names, dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("n", [3, 4, 5, 7, 8, 18])
def test_batches_of_tiny_products(each_isa, n, dtype):
    g = Generator(n)
    a, b = whole_numbers(g, (5, 3, 5), dtype), whole_numbers(g, (5, 5, n), dtype)
    arguments = {"self": a, "mat2": b, "out": Out(dtype, (5, 3, n)), "cubeMathType": 0}
    for library, names in itertools.product(each_isa, ((), ("self",), ("mat2",), ("out",))):
        found = result_of(library, "aclnnBatchMatMul", arguments, transposing(*names))
        assert torch.equal(found, a @ b), (library.label, names)


@pytest.mark.parametrize("size", SIZES, ids=str)
def test_the_same_bits_on_any_number_of_threads(libraries, size):
    m, k, n = size
    g = Generator(size)
    shapes = {"self": (n,), "mat1": (m, k), "mat2": (k, n)}
    arguments = {name: g.tensor(shape, torch.float32) for name, shape in shapes.items()}
    arguments |= {"beta": 1, "alpha": 1, "out": Out(torch.float32, (m, n)), "cubeMathType": 0}
    for layout, group in itertools.product((None, transposing("mat2")), libraries.values()):
        first, *others = (result_of(it, "aclnnAddmm", arguments, layout) for it in group)
        assert not any(differs(first, it).any() for it in others)


@pytest.mark.parametrize("size", [(1, 1 << 20, 1), (1, 30000, 64), (24, 30000, 24), (64, 1024, 64)])
def test_long_sums_are_accurate(library, size):
    m, k, n = size
    g = Generator(size)
    for low in -1, 0:
        a, b = g.tensor((m, k), torch.float32, low, 1), g.tensor((k, n), torch.float32, low, 1)
        found = run(library, "aclnnMm", self=a, mat2=b, out=Out(a.dtype, (m, n)), cubeMathType=2)
        assert_accurate(CLOSE, found["out"], a @ b, a.double() @ b.double())


@pytest.mark.parametrize("form", ["int8", "int4"])
@pytest.mark.parametrize("by_columns", [True, False])
@pytest.mark.parametrize(
    "size",
    [(1, 96, 37 * 8), (1, 4288, 40), (2, 576, 536), (1, 200, 24), (5, 4200, 88), (70, 712, 216)],
    ids=str,
)
def test_exact_sums_with_quantised_weights(libraries, size, by_columns, form):
    m, k, n = size
    g = Generator(size, by_columns, form)
    packing = -2 if by_columns else -1
    names = ("weight", "antiquantScale", "antiquantOffset") if by_columns else ()
    for group, has_offset in (32, False), (96, True), (0, False):
        rows = -(-k // group) if group else 1
        x = g.tensor((m, k), torch.int8, -2, 2).half()
        weight = codes_in(g, (k, n), form if form == "int8" else packing)
        scale = (2.0 ** g.tensor((rows, n), torch.int32, -2, 0)).half()
        offset = whole_numbers(g, (rows, n), torch.float16) if has_offset else None
        arguments = NO_EXTRAS | {"x": x, "weight": weight, "antiquantScale": scale}
        arguments |= {"antiquantOffset": offset, "antiquantGroupSize": group}
        truth = weighted(x.double(), weight, scale, offset, None, group).float()
        for library in itertools.chain(*libraries.values()):
            found = result_of(
                library,
                WEIGHT_QUANT,
                arguments | {"y": Out(torch.float32, (m, n))},
                transposing(*names),
            )
            assert torch.equal(found, truth), (library.label, group)


@pytest.mark.parametrize("form", ["int8", -2])
def test_an_outlier_does_not_drown_its_neighbours(libraries, form):
    """Activations that were quantised by blocks, or codes with a bias, would fail this."""
    x = torch.full((1, 64), 2.0**-14 * 1.001).half()
    x[0, 0], x[0, 33] = 60000, -60000
    codes = torch.zeros(64, 8, dtype=torch.int8)
    codes[1:9] = torch.eye(8)
    weight = codes if form == "int8" else packed_words(codes, form)
    arguments = NO_EXTRAS | {"x": x, "weight": weight, "antiquantScale": torch.ones(2, 8).half()}
    arguments |= {"antiquantGroupSize": 32, "y": Out(torch.float16, (1, 8))}
    for library, *_ in libraries.values():
        found = result_of(library, WEIGHT_QUANT, arguments, transposing("weight"))
        assert torch.equal(found, x[:, 1:9])


def test_a_weight_of_dtype_int4(library):
    g = Generator("int4")
    words = codes_in(g, (64, 24), -1)
    x, scale = whole_numbers(g, (3, 64), torch.float32), whole_numbers(g, (2, 24), torch.float32)
    weight = words.view(torch.uint8).view(torch.int4)
    arguments = NO_EXTRAS | {"x": x, "weight": weight, "antiquantScale": scale}
    arguments |= {"antiquantGroupSize": 32, "y": Out(torch.float32, (3, 24))}
    found = result_of(library, WEIGHT_QUANT, arguments)
    assert torch.equal(found, weighted(x, words, scale, None, None, 32))

    overlapping = Call(library, WEIGHT_QUANT, arguments, sharing={"y": "weight"})
    with overlapping, pytest.raises(AclError, match="weight is int4, and y overlaps it"):
        overlapping.plan()


@pytest.mark.parametrize(
    ("list_type", "entries"),
    [(0, [3, 9]), (0, [3, 2]), (1, [3, -1]), (1, [3, 2**63 - 1]), (2, [[0, 3], [2, 1]])],
)
def test_a_group_list_that_leads_outside_is_reported(library, list_type, entries):
    arguments = ABSENT | {"x": [torch.ones(8, 4)], "weight": [torch.ones(2, 4, 4)]}
    arguments |= {"groupList": torch.tensor(entries), "groupListType": list_type}
    arguments |= {"out": [Out(torch.float32, (8, 4))]}
    with Call(library, "aclnnGroupedMatmulV5", arguments) as call:
        with pytest.raises(AclError, match=r"aclnnGroupedMatmulV5: groupList\[1\].*507035"):
            call.run()
        call.read(["out[0]"])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("size", [(1, 37, 35), (4, 70, 70), (30, 37, 35)], ids=str)
def test_nan_and_infinity_reach_only_their_own_results(libraries, size, dtype):
    m, k, n = size
    g = Generator(size)
    a, b = whole_numbers(g, (m, k), dtype), whole_numbers(g, (k, n), dtype)
    b[-1, -1], b[0, 1], b[5, 7] = torch.inf, torch.nan, -torch.inf
    truth = (a.double()[:, :, None] * b.double()).sum(1).to(dtype)
    arguments = {"self": a, "mat2": b, "out": Out(dtype, (m, n)), "cubeMathType": 0}
    for layout, (library, *_) in itertools.product((None, transposing("mat2")), libraries.values()):
        found = result_of(library, "aclnnMm", arguments, layout)
        torch.testing.assert_close(found, truth, rtol=0, atol=0, equal_nan=True)
