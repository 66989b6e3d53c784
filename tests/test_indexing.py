"""What depends on data: faults, true shapes, and sizes at which the engines change their ways."""

import ctypes

import pytest
import torch

from tests.harness import Out
from tests.harness.call import Call, array, run
from tests.harness.layouts import arranged, dense
from tests.harness.library import HOST_TO_HOST, AclError, Library
from tests.harness.samples import Generator
from tests.operators.sorting import elements
from tests.test_operators import ENTRIES, Case

FAULT = 507035
F32, I64 = torch.float32, torch.int64
TABLE = torch.ones(273, 4)
BAD = torch.tensor([5, 308, 400])
UNUSED = Out(I64, (0,))


def bag_arguments(indices, offsets):
    flags = dict.fromkeys(("scaleGradByFreq", "sparse", "includeLastOffset"), False)
    options = {"mode": 0, "perSampleWeights": None, "paddingIdx": -1, **flags}
    outs = {"out": Out(F32, (2, 4)), "bagSize": Out(I64, (2,))}
    inputs = {"weight": TABLE, "indices": indices, "offsets": torch.tensor(offsets)}
    return inputs | options | outs | {"offset2bag": UNUSED, "maxIndices": UNUSED}


def repeat_arguments(repeats, length):
    return {"repeats": torch.tensor(repeats), "outputSize": length, "out": Out(I64, (length,))}


FAULTS = [
    (
        "aclnnGatherV2",
        {"self": TABLE, "dim": 0, "index": BAD.int(), "out": Out(F32, (3, 4))},
        r"index\[1\] is 308, but must be -273 to 272, as dimension 0 of self has 273 positions",
    ),
    (
        "aclnnGather",
        {"self": TABLE, "dim": 1, "index": torch.tensor([[0], [-1]]), "out": Out(F32, (2, 1))},
        r"index\[1, 0\] is -1, but must be 0 to 3",
    ),
    (
        "aclnnTake",
        {"self": TABLE, "index": torch.tensor(-(2**63)), "out": Out(F32, ())},
        "index is -9223372036854775808, but must be -1092 to 1091",
    ),
    (
        "aclnnEmbedding",
        {"weight": TABLE, "indices": torch.arange(70000) // 250, "out": Out(F32, (70000, 4))},
        r"indices\[68250\] is 273, but must be 0 to 272",
    ),
    (
        "aclnnInplaceIndexCopy",
        {"selfRef": TABLE, "dim": 0, "index": BAD, "source": torch.ones(3, 4)},
        r"index\[1\] is 308, but must be 0 to 272",
    ),
    (
        "aclnnIndexPutImpl",
        {
            "selfRef": TABLE.half(),
            "indices": [torch.tensor([1]), torch.tensor([3, 2**62])],
            "values": torch.ones(()).half(),
            "accumulate": True,
            "unsafe": True,
        },
        r"indices\[1\]\[1\] is 4611686018427387904, but must be -4 to 3",
    ),
    (
        "aclnnEmbeddingDenseBackward",
        {
            "gradOutput": torch.ones(3, 4),
            "indices": BAD,
            "numWeights": 273,
            "paddingIdx": -1,
            "scaleGradByFreq": False,
            "out": Out(F32, (273, 4)),
        },
        r"indices\[1\] is 308, but must be 0 to 272",
    ),
    ("aclnnEmbeddingBag", bag_arguments(BAD, [0, 1]), r"indices\[1\] is 308, but must be 0 to 272"),
    ("aclnnEmbeddingBag", bag_arguments(BAD % 9, [0, 4]), r"offsets\[1\] is 4, but must be 0 to 3"),
    ("aclnnRepeatInterleaveTensor", repeat_arguments([2, -1], 1), r"repeats\[0\] is 2"),
    ("aclnnRepeatInterleaveTensor", repeat_arguments([0, -1], 0), r"repeats\[1\] is -1"),
    ("aclnnRepeatInterleaveTensor", repeat_arguments([2, 1], 4), "sums to 3, but must sum to 4"),
    (
        "aclnnInplaceMaskedScatter",
        {"selfRef": TABLE, "mask": torch.ones(4).bool(), "source": torch.ones(9)},
        "mask selects 1092 elements, but source holds only 9",
    ),
    (
        "aclnnNonzero",
        {"self": BAD, "out": Out(I64, (2, 1))},
        "self selects 3 elements, but out holds only 2",
    ),
    (
        "aclnnUnique",
        {
            "self": BAD,
            "sorted": True,
            "returnInverse": False,
            "valuesOut": Out(I64, (2,)),
            "inverseOut": UNUSED,
        },
        "self has 3 distinct entries, but valuesOut holds only 2",
    ),
]


def launch(call):
    size, executor = call.plan()
    workspace = call.library.malloc(size.value)
    call.callback(call.library.free, workspace)
    call.library.call(call.operator.name, workspace, size, executor, call.library.stream)


def synchronise(library):
    library.call("aclrtSynchronizeStream", library.stream)


@pytest.mark.parametrize(("name", "arguments", "message"), FAULTS, ids=[it[0] for it in FAULTS])
def test_fault_is_reported_by_the_synchronise(name, arguments, message):
    library = Library(threads=2)
    with Call(library, name, arguments, lambda _, shape: arranged(shape, offset=64)) as call:
        launch(call)
        with pytest.raises(AclError, match=f"{name}: .*{message}") as caught:
            synchronise(library)
        assert caught.value.status == FAULT
        call.read([it.name for it in call.operator.parameters if it.is_output])


# ---- True shapes ----


def descriptor_of(call, name):
    return call.c_arguments[[it.name for it in call.operator.parameters].index(name)]


def numbers_of(call, name, getter="aclGetViewShape"):
    address, count = ctypes.c_void_p(), ctypes.c_uint64()
    call.library.call(getter, descriptor_of(call, name), ctypes.byref(address), ctypes.byref(count))
    # The library copies them, since it may be in another process.
    numbers = (ctypes.c_int64 * count.value)()
    call.library.copy(numbers, address, ctypes.sizeof(numbers), HOST_TO_HOST)
    return tuple(numbers)


X = torch.tensor([[3, 0, 3, 3, 0], [1, 0, 1, 7, 0]])
ROOM = Out(I64, (10,))
DISTINCT = {"sorted": True, "returnInverse": True, "returnCounts": True}
CUT = [
    ("aclnnNonzero", {"self": X, "out": Out(I64, (10, 2))}, {"out": X.nonzero()}),
    ("aclnnNonzero", {"self": X * 0, "out": Out(I64, (10, 2))}, {"out": X.nonzero()[:0]}),
    ("aclnnNonzeroV2", {"self": X, "out": Out(I64, (2, 10))}, {"out": X.nonzero().t()}),
    ("aclnnMaskedSelect", {"self": X, "mask": X > 1, "out": ROOM}, {"out": X[X > 1]}),
    (
        "aclnnUnique2",
        {"self": X, **DISTINCT, "valuesOut": ROOM, "inverseOut": X, "countsOut": ROOM},
        {"valuesOut": X.unique(), "countsOut": X.unique(return_counts=True)[1]},
    ),
    (
        "aclnnUniqueDim",
        {"self": X, **DISTINCT, "dim": 1, "valuesOut": X, "inverseOut": X[0], "countsOut": X[0]},
        {"valuesOut": X.unique(dim=1), "countsOut": X.unique(dim=1, return_counts=True)[1]},
    ),
]


@pytest.mark.parametrize("packed", [True, False], ids=["dense", "strided"])
@pytest.mark.parametrize(("name", "arguments", "results"), CUT, ids=[it[0] for it in CUT])
def test_output_gets_its_true_shape(library, name, arguments, results, packed):
    def layout(_, shape):
        return dense(shape) if packed else arranged(shape, step=2)

    with Call(library, name, arguments, layout) as call:
        call.run()
        rooms = call.read([it.name for it in call.operator.parameters if it.is_output])
        for output, expected in results.items():
            assert numbers_of(call, output) == expected.shape
            if packed:
                found = rooms[output].flatten()[: expected.numel()].view(expected.shape)
                strides = torch.empty(expected.shape).stride()
                assert numbers_of(call, output, "aclGetViewStrides") == strides
            else:
                found = rooms[output][tuple(map(slice, expected.shape))]
            assert torch.equal(found, expected)


def test_descriptor_may_change_while_its_operator_is_queued(library):
    nonzero = {"self": X, "out": Out(I64, (10, 2))}
    with (
        Call(library, "aclnnSleep", {"cycles": [20_000_000]}) as sleep,
        Call(library, "aclnnNonzero", nonzero) as renewed,
    ):
        launch(sleep)
        launch(renewed)
        with Call(library, "aclnnNonzero", nonzero) as destroyed:
            launch(destroyed)
            handle = descriptor_of(destroyed, "out")
            library.call("aclDestroyTensor", handle)
            handle.value = None
            shape, no_storage = (array(ctypes.c_int64, [9, 2]), ctypes.c_uint64(2)), (None, None)
            placing = None, ctypes.c_int64(0), 2, *no_storage, None
            library.call("aclInitTensor", descriptor_of(renewed, "out"), *shape, 9, *placing)
            synchronise(library)
            assert torch.equal(destroyed.read(["out"])["out"][:6], X.nonzero())
        assert numbers_of(renewed, "out") == (9, 2)


def test_repeatable_executor_keeps_its_room(library):
    with Call(library, "aclnnNonzero", {"self": X * 0, "out": Out(I64, (10, 2))}) as call:
        size, executor = call.plan()
        library.call("aclSetAclOpExecutorRepeatable", executor)
        call.callback(library.call, "aclDestroyAclOpExecutor", executor)
        workspace = library.malloc(size.value)
        call.callback(library.free, workspace)
        source, out = (call.placed[name].storage for name in ("self", "out"))
        for count in 0, 10:
            library.call("aclnnNonzero", workspace, size, executor, library.stream)
            synchronise(library)
            assert numbers_of(call, "out") == (count, 2)
            source.expected[:] = 1
            source.upload()
            place = ctypes.c_size_t(0), descriptor_of(call, "out"), out.address
            library.call("aclSetOutputTensorAddr", executor, *place)


# ---- Particular cases ----


@pytest.mark.parametrize(
    "indices",
    [
        [torch.empty(0, dtype=I64)],
        [torch.empty(0), torch.empty(0, dtype=I64)],
        [torch.empty(0, dtype=I64), torch.tensor([1])],
    ],
)
def test_empty_index_is_no_placeholder(library, indices):
    options = {"values": torch.tensor(5.0), "accumulate": False, "unsafe": False}
    found = run(library, "aclnnIndexPutImpl", selfRef=TABLE, indices=indices, **options)
    assert torch.equal(found["selfRef"], TABLE)


def test_halves_are_rounded_once(library):
    """Added one by one in bfloat16, ones would stop counting at 256."""
    ones, first = torch.ones(1000, dtype=torch.bfloat16), torch.zeros(1000, dtype=I64)
    for table in ones[:3], ones.repeat(100):
        arguments = {"selfRef": table, "dim": 0, "index": first, "src": ones, "reduce": 1}
        found = run(library, "aclnnInplaceScatter", **arguments)["selfRef"]
        assert found[0] == 1000
        assert torch.equal(found[1:], table[1:])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_rows_of_halves_are_rounded_once(each_isa, dtype):
    g = Generator("rows")
    table, values = (g.tensor(it, I64, 0, 9).to(dtype) for it in ((9, 3, 27), (2, 900, 3, 27)))
    index = g.tensor((2, 900), I64, -4, 3)
    expected = table.double().index_put_((index,), values.double(), True).to(dtype)
    arguments = {"indices": [index], "values": values, "accumulate": True, "unsafe": False}
    for library in each_isa:
        found = run(library, "aclnnIndexPutImpl", selfRef=table, **arguments)["selfRef"]
        assert torch.equal(found, expected)


def test_long_row_with_outliers(libraries):
    """Nearly all keys share their highest varying bits, and many their next ones too."""
    x = Generator("outliers").tensor((70000,), torch.int32, 0, 300)
    x[::1000], x[1::1000] = 2**30, 2**18
    for library in next(iter(libraries.values())):
        found = run(library, "aclnnArgsort", self=x, dim=0, descending=False, out=x * 0)
        assert torch.equal(found["out"].long(), x.argsort(stable=True))


def test_large_scatter_keeps_its_order(libraries):
    g = Generator("order")
    table, source, index = (
        torch.zeros(7, 700),
        g.tensor((600, 700), F32),
        g.tensor((600,), I64, 0, 6),
    )
    expected = table.clone()
    for row, position in zip(source, index, strict=True):
        expected[position] += row
    arguments = {
        "self": table,
        "dim": 0,
        "index": index,
        "source": source,
        "alpha": 1,
        "out": table,
    }
    for instances in libraries.values():
        for library in instances:
            assert torch.equal(run(library, "aclnnIndexAdd", **arguments)["out"], expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_row_too_long_for_scratch_memory(libraries, dtype):
    x = elements(Generator("long"), (270001,), dtype)
    order = x.argsort(stable=True, descending=True)
    for library in next(iter(libraries.values())):
        found = run(library, "aclnnArgsort", self=x, dim=0, descending=True, out=order * 0)
        assert torch.equal(found["out"], order)
        outs = {"valuesOut": x[:5000], "indicesOut": order[:5000] * 0}
        found = run(library, "aclnnTopk", self=x, k=5000, dim=0, largest=True, sorted=True, **outs)
        assert torch.equal(found["indicesOut"], order[:5000])


@pytest.mark.parametrize("columns", [2, 6, 18])
def test_elements_of_many_short_rows(libraries, columns):
    g = Generator("short rows")
    x, source = (g.tensor((3, 1500, columns), torch.float32) for _ in range(2))
    index = g.tensor(x.shape, torch.int64, 0, columns - 1)
    whole = torch.empty(0, dtype=I64)
    chosen = index[0, 0] - columns * (torch.arange(columns) % 2)  # every other one from the end
    for name, sample in (
        ("aclnnGather", {"self": x, "dim": 2, "index": index}),
        ("aclnnScatterAdd", {"self": x, "dim": 2, "index": index, "src": source}),
        ("aclnnIndex", {"self": x[0], "indices": [whole, chosen]}),
    ):
        Case(ENTRIES[name], sample).check_on_all(libraries)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int16], ids=str)
def test_scattered_mean_wraps_in_a_narrow_integer(library, dtype):
    """Sums overflow, and in 8 bits so do the counts: to a negative number, to 0, and past it."""
    index = torch.arange(4).repeat_interleave(torch.tensor([1, 199, 255, 300]))
    x, source = (torch.full((it,), torch.iinfo(dtype).max - 2, dtype=dtype) for it in (5, 755))
    arguments = {"self": x, "dim": 0, "index": index, "src": source, "out": Out(dtype, (5,))}
    found = run(library, "aclnnScatterReduce", reduce=5, includeSelf=True, **arguments)["out"]
    assert torch.equal(found, x.scatter_reduce(0, index, source, "mean"))
