"""What the operator tables cannot say of batch norm, group norm and softmax."""

import ctypes
import math

import pytest
import torch

from tests.harness.accuracy import differs
from tests.harness.call import FORMAT_ND, Call, Out, array, run
from tests.harness.dtypes import ACL_DTYPES, FLOATS
from tests.harness.entries import ENTRIES
from tests.harness.layouts import FILLER, Layout, arranged, dense
from tests.harness.samples import FULL, Generator
from tests.test_operators import Case

F32 = torch.float32


def channels_last(_name, shape):
    return arranged(shape, [0, *range(2, len(shape)), 1]) if len(shape) > 2 else dense(shape)


def batch_norm_arguments(x):
    statistic = Out(F32, (x.shape[1],))
    absent = dict.fromkeys(["weight", "bias", "runningMean", "runningVar"])
    outputs = {"out": Out(x.dtype, x.shape), "saveMean": statistic, "saveInvstd": statistic}
    return {"input": x, "training": True, "momentum": 0.1, "eps": 0.0} | absent | outputs


def group_norm_arguments(x, groups):
    sizes = {"N": x.shape[0], "C": x.shape[1], "HxW": math.prod(x.shape[2:]), "group": groups}
    statistic = Out(F32, (x.shape[0], groups))
    outputs = {"out": Out(x.dtype, x.shape), "meanOut": statistic, "rstdOut": statistic}
    return {"self": x, "gamma": None, "beta": None, "eps": 0.0} | sizes | outputs


def results_of(instances, name, arguments, layout=None):
    """The outputs in order, which every thread count must give alike."""
    outputs = [name for name, it in arguments.items() if isinstance(it, Out)]
    found = []
    for library in instances:
        with Call(library, name, arguments, layout) as call:
            call.run()
            found.append(list(call.read(outputs).values()))
    for other in found[1:]:
        assert not any(differs(a, b).any() for a, b in zip(found[0], other, strict=True))
    return found[0]


@pytest.fixture
def instances(libraries):
    return next(iter(libraries.values()))


def assert_normalised(results, x, dims):
    """Far tighter than PyTorch manages on such inputs."""
    out, mean, invstd = (it.double() for it in results)
    variance, true_mean = torch.var_mean(x.double(), dims, correction=0, keepdim=True)
    torch.testing.assert_close(mean.flatten(), true_mean.flatten(), rtol=2e-7, atol=1e-7)
    torch.testing.assert_close(invstd.flatten(), variance.rsqrt().flatten(), rtol=1e-6, atol=0)
    truth = (x - true_mean) * variance.rsqrt()
    torch.testing.assert_close(out.reshape(x.shape), truth, rtol=2e-6, atol=2e-6)


@pytest.mark.parametrize("layout", [None, channels_last], ids=["nchw", "nhwc"])
@pytest.mark.parametrize(
    "shape", [(9, 4, 333), (40, 36, 3), (2, 2, 1_050_001 if FULL else 70_001)], ids=str
)
def test_statistics_survive_a_huge_mean(instances, shape, layout):
    x = Generator(shape).tensor(shape, F32)
    x[:, : shape[1] // 2] += 1e6
    x[0, 0, 0] += 500  # so that the first element is no good guess at the mean
    results = results_of(instances, "aclnnBatchNorm", batch_norm_arguments(x), layout)
    assert_normalised(results, x, (0, 2))
    results = results_of(instances, "aclnnGroupNorm", group_norm_arguments(x, 2), layout)
    assert_normalised(results, x.reshape(shape[0], 2, -1), 2)


def test_statistics_over_millions(library):
    x = 1e4 + Generator().tensor((3, 1, 1_000_003), F32)
    assert_normalised(results_of([library], "aclnnBatchNorm", batch_norm_arguments(x)), x, (0, 2))


@pytest.mark.skipif(not FULL, reason="needs tensors that exceed the cache")
@pytest.mark.parametrize("layout", [None, channels_last], ids=["nchw", "nhwc"])
def test_streamed_results(library, layout):
    x = Generator().tensor((8, 256, 4096), F32)
    results = results_of([library], "aclnnBatchNorm", batch_norm_arguments(x), layout)
    assert_normalised(results, x, (0, 2))
    for dtype, dim in (F32, 1), (torch.bfloat16, 2):
        logits = x.to(dtype).repeat(1, 1, 4 // dtype.itemsize)
        sample = {"self": logits, "dim": dim, "out": Out(dtype)}
        Case(ENTRIES["aclnnSoftmax"], sample).check(library, layout)


def test_a_mean_whose_square_overflows(instances):
    x = 1e20 + 1e15 * Generator().tensor((4, 3, 50), F32)
    assert_normalised(results_of(instances, "aclnnBatchNorm", batch_norm_arguments(x)), x, (0, 2))


@pytest.mark.parametrize("shape", [(1, 3_000_001), (1_500_001, 2)], ids=str)
def test_softmax_over_millions(instances, shape):
    x = Generator(shape).tensor(shape, F32)
    dim = shape.index(max(shape))
    arguments = {"self": x, "dim": dim, "out": Out(F32, shape)}
    (out,) = results_of(instances, "aclnnSoftmax", arguments)
    torch.testing.assert_close(out.double(), x.double().softmax(dim), rtol=4e-6, atol=0)


@pytest.mark.parametrize("length", [30, 30000])
@pytest.mark.parametrize("dim", [0, 1])
def test_softmax_keeps_subnormal_results(each_isa, length, dim):
    """As a chip does: asnumpy's tests expect them."""
    x = torch.linspace(-110, -80, length).repeat(3, 1)
    x[:, 0] = 0
    x = x.movedim(1, dim).contiguous()
    for library in each_isa:
        found = run(library, "aclnnSoftmax", self=x, dim=dim, out=Out(x.dtype, x.shape))["out"]
        expected = x.double().softmax(dim)
        torch.testing.assert_close(found.double(), expected, rtol=1e-5, atol=0.6 * 2**-149)


@pytest.mark.parametrize("dim", [0, 1])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_masked_logits_give_exactly_zero(each_isa, dtype, dim):
    x = Generator().tensor((300, 300), dtype)
    mask = torch.ones(300, 300, dtype=torch.bool).triu(1)
    arguments = {"self": x.masked_fill(mask, -math.inf), "dim": dim, "out": Out(dtype, x.shape)}
    for library in each_isa:
        assert not run(library, "aclnnSoftmax", **arguments)["out"][mask].any()


@pytest.mark.parametrize(
    "name",
    ["aclnnBatchNorm", "aclnnBatchNormBackward", "aclnnGroupNorm", "aclnnGroupNormBackward"],
)
def test_channels_last(libraries, name):
    entry = ENTRIES[name]
    for dtype in entry.dtypes if FULL else (F32, torch.bfloat16):
        for sample in entry.samples(Generator(name), dtype):
            if sample.get("input", sample.get("self")).dim() > 2:
                Case(entry, sample).check_on_all(libraries, channels_last)


@pytest.mark.parametrize("layout", [None, channels_last], ids=["nchw", "nhwc"])
def test_neither_layout_is_copied(library, layout):
    x = torch.zeros(2, 16, 30, 30)
    calls = [
        ("aclnnBatchNorm", batch_norm_arguments(x)),
        ("aclnnGroupNorm", group_norm_arguments(x, 4)),
        *(("aclnnSoftmax", {"self": x, "dim": dim, "out": x}) for dim in range(4)),
    ]
    for name, arguments in calls:
        with Call(library, name, arguments, layout) as call:
            call.run()
            assert call.workspace_size < x.nbytes / 10


@pytest.mark.parametrize("shape", [(2, 2, 40), (20, 2)], ids=str)
@pytest.mark.parametrize("name", ["weight", "bias", "runningMean"])
def test_a_nan_with_a_full_payload_stays_nan_in_bfloat16(each_isa, name, shape):
    ones = dict.fromkeys(["weight", "bias", "runningMean", "runningVar"], torch.ones(2))
    nans = torch.tensor([2**31 - 1, -1], dtype=torch.int32).view(F32)
    arguments = batch_norm_arguments(Generator().tensor(shape, torch.bfloat16))
    arguments |= ones | {name: nans, "training": False}
    for library in each_isa:
        assert run(library, "aclnnBatchNorm", **arguments)["out"].isnan().all()


def test_inference_takes_empty_saved_statistics(library):
    x = Generator().tensor((2, 3, 4), F32)
    running = {"runningMean": torch.ones(3), "runningVar": torch.full((3,), 4.0)}
    empty = dict.fromkeys(["saveMean", "saveInvstd"], Out(F32, (0,)))
    arguments = batch_norm_arguments(x) | running | empty | {"training": False}
    torch.testing.assert_close(run(library, "aclnnBatchNorm", **arguments)["out"], (x - 1) / 2)


def test_group_norm_ignores_the_upper_half_of_group(library):
    x = Generator().tensor((2, 4, 9), F32)
    arguments = group_norm_arguments(x, 2) | {"group": 0x1234 << 32 | 2}
    results = run(library, "aclnnGroupNorm", **arguments).values()
    assert_normalised(results, x.reshape(2, 2, -1), 2)


def test_group_norm_with_the_statistics_buffers_of_ggml(library):
    """They are N · group bytes apart, not elements."""
    x = Generator().tensor((1, 6, 20), F32)

    class Misaligned(Call):
        def tensor(self, name, value):
            if name != "rstdOut":
                return super().tensor(name, value)
            shape, strides = array(ctypes.c_int64, (1, 3)), array(ctypes.c_int64, (3, 1))
            rank, offset = ctypes.c_uint64(2), ctypes.c_int64(0)
            address = ctypes.c_void_p(self.placed["meanOut"].storage.address.value + 3)
            description = shape, rank, ACL_DTYPES[F32], strides, offset, FORMAT_ND, shape, rank
            return self.library.create("Tensor", *description, address)

    def layout(name, shape):
        return Layout((3, 1), 0, 4) if name == "meanOut" else dense(shape)

    with Misaligned(library, "aclnnGroupNorm", group_norm_arguments(x, 3), layout) as call:
        call.run()
        shared = call.placed.pop("meanOut").storage.download()
        out = call.read(["out"])["out"]
    torch.testing.assert_close(out, torch.nn.functional.group_norm(x, 3, eps=0.0))
    assert (shared == FILLER).all()


def test_softmax_backward_onto_its_own_input(library):
    entry = ENTRIES["aclnnSoftmaxBackward"]
    for sample in entry.samples(Generator(), torch.float16):
        Case(entry, sample).check(library, sharing={"gradInput": "output"})
