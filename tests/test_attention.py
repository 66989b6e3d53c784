"""Attention against PyTorch's own, and the cases that a table of samples cannot state."""

import ctypes
import math

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from tests.harness.accuracy import CLOSE, assert_accurate
from tests.harness.call import Call, Out, run
from tests.harness.dtypes import FLOATS, short_name
from tests.harness.layouts import Layout, arranged, dense
from tests.harness.library import OPERATORS, AclError
from tests.harness.samples import FULL, Generator
from tests.operators import attention_inference as inference
from tests.operators import attention_training as training
from tests.operators.attention_reference import Arguments
from tests.operators.attention_samples import causal_bias, complete, pattern
from tests.operators.rotary import rotary

DATA_FAULT = 507035
FUSED = "aclnnFusedInferAttentionScoreV3"


def like(x):
    return Out(x.dtype, tuple(x.shape))


def forward_arguments(name, case):
    q = case["query"]
    statistic = Out(torch.float32, (*q.shape[:-1], 8))
    outputs = {"softmaxMaxOut": statistic, "softmaxSumOut": statistic, "attentionOut": like(q)}
    return complete(name, training.DEFAULTS, case | outputs)


def backward_arguments(name, case, saved):
    outputs = dict.fromkeys(training.GRADIENTS.values(), Out(case["query"].dtype, (0,)))
    outputs |= {training.GRADIENTS[it]: like(case[it]) for it in ("query", "key", "value")}
    names = {
        "softmaxMax": "softmaxMaxOut",
        "softmaxSum": "softmaxSumOut",
        "attentionIn": "attentionOut",
    }
    return complete(
        name, training.DEFAULTS, case | outputs | {it: saved.get(names[it]) for it in names}
    )


def both_ways(library, case, version=""):
    """The output and the three gradients, as a framework gets them."""
    forward, backward = (f"aclnnFlashAttentionScore{it}{version}" for it in ("", "Grad"))
    saved = run(library, forward, **forward_arguments(forward, case))
    gradients = run(library, backward, **backward_arguments(backward, case, saved))
    return saved["attentionOut"], gradients["dqOut"], gradients["dkOut"], gradients["dvOut"]


def fused_arguments(case):
    outputs = {"attentionOut": like(case["query"]), "softmaxLseOut": None}
    return complete(FUSED, inference.DEFAULTS, case | outputs)


def infer(library, case):
    return run(library, FUSED, **fused_arguments(case))["attentionOut"]


@pytest.mark.parametrize("dtype", FLOATS, ids=short_name)
@pytest.mark.parametrize("causal", [False, True])
def test_a_step_errs_no_more_than_pytorchs(library, dtype, causal):
    m = training.Maker(Generator("step"), dtype)
    case = m.call("BNSD", 2, (4, 2), 130, 200, 64, **pattern(2) if causal else {})

    def theirs(dtype):
        leaves = [case[it].detach().to(dtype).requires_grad_() for it in ("query", "key", "value")]
        out = scaled_dot_product_attention(*leaves, is_causal=causal, enable_gqa=True)
        return out.detach(), *torch.autograd.grad(out, leaves, case["dy"].to(dtype))

    for results in zip(both_ways(library, case), theirs(dtype), theirs(torch.float64), strict=True):
        assert_accurate(CLOSE, *results)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=short_name)
@pytest.mark.parametrize("drops", [False, True])
def test_gradients_over_few_keys_do_not_inherit_the_rounding_of_the_output(each_isa, dtype, drops):
    """Sharp weights make dS cancel, down to that error."""
    m = training.Maker(Generator("sharp"), dtype)
    case = m.call("BNSD", 2, 2, 21, 45, 8, scale=4.0, **m.dropout(4 * 21 * 45) if drops else {})
    wide = {it: case[it].double() for it in ("query", "key", "value", "dy")}
    truths = training.backward(Arguments(**training.DEFAULTS | case | wide))
    for library in each_isa:
        for found, name in zip(both_ways(library, case)[1:], "qkv", strict=True):
            expected = truths[f"d{name}Out"]
            rtol = torch.finfo(dtype).eps
            torch.testing.assert_close(found.double(), expected, rtol=rtol, atol=5e-5)


def test_random_patterns(each_isa):
    """Bands, masks and biases whose edges fall anywhere in a tile."""
    g = Generator("patterns")
    m = training.Maker(g, torch.float32)
    for _ in range(300 if FULL else 25):
        queries, keys = g.rng.choice([1, 3, 17, 70]), g.rng.randint(1, 300)
        first, end = sorted(g.rng.randint(0, keys) for _ in range(2))
        shown = (torch.arange(keys) >= first) & (torch.arange(keys) < end)
        bias = torch.zeros(1, 1, queries, keys).masked_fill(~shown, -math.inf)
        bias[0, 0, g.rng.randrange(queries), g.rng.randrange(keys)] = 1
        mask = torch.zeros(queries, keys, dtype=torch.bool)
        mask[g.rng.randrange(queries) :, g.rng.randrange(keys) :] = True
        case = m.call("BNSD", 1, (g.rng.randint(1, 4), 1), queries, keys, g.rng.randint(1, 40))
        case |= {"pse": g.rng.choice([bias, None]), "attenMask": mask}
        case |= {
            it: g.rng.choice([-3, 0, 20, 150, 2**63 - 1]) for it in ("preTokens", "nextTokens")
        }

        a = Arguments(**training.DEFAULTS | case)
        a.preTokens, a.nextTokens = min(a.preTokens, 1000), min(a.nextTokens, 1000)
        gradients = training.backward(a)
        expected = [training.forward(a)["attentionOut"], *(gradients[f"d{it}Out"] for it in "qkv")]
        for library in each_isa:
            torch.testing.assert_close(
                list(both_ways(library, case)), expected, rtol=1e-5, atol=2e-5
            )


@pytest.mark.parametrize("queries", [1, 40])
def test_special_values(each_isa, queries):
    m = inference.Maker(Generator("special"), torch.float32)
    bias = causal_bias(queries, 300, torch.float32, 200)
    case = m.call("BNSD", 1, 1, queries, 300, 16, pseShift=bias)
    q, (k,), (v,) = case["query"], case["key"], case["value"]
    for library in each_isa:
        plain = infer(library, case)
        # What a cache holds beyond the mask does not matter.
        stale = {
            it: [case[it][0].index_fill(2, torch.arange(250, 300), math.nan)]
            for it in ("key", "value")
        }
        assert torch.equal(infer(library, case | stale), plain)
        # Nor does it in a last tile that is shorter than a vector.
        short = case | stale | {"actualSeqLengthsKv": [257 if queries == 1 else 289]}
        torch.testing.assert_close(infer(library, short), plain)
        # A NaN that is seen is not lost in the maximum.
        assert (
            infer(library, case | {"key": [k.index_fill(2, torch.tensor(7), math.nan)]})
            .isnan()
            .all()
        )
        # Scores far apart give one value, and a finite bias hides nothing.
        best = (q.double() @ k.double().mT + bias).argmax(-1).flatten()
        torch.testing.assert_close(infer(library, case | {"scale": 1e9}), v[:, :, best])
        lowest = torch.full_like(bias, torch.finfo(torch.float32).min)
        found = infer(library, case | {"pseShift": lowest})
        torch.testing.assert_close(found, v.mean(2, keepdim=True).expand_as(q))


def test_llama_cpps_views(each_isa):
    """The caches are windows on longer ones, and the heads share the mask by a stride of 0."""
    m = inference.Maker(Generator("views"), torch.float16)
    for queries in 1, 20:
        bias = causal_bias(queries, 256, torch.float16, 130).expand(1, 9, -1, -1)
        case = m.call("BSND", 1, (9, 3), queries, 256, 64, pseShift=bias)

        def layout(name, shape):
            if name == "pseShift":
                return Layout((0, 0, 256, 1), 0, math.prod(shape[2:]))
            return arranged(shape, padding=16, offset=8) if "[" in name else dense(shape)

        inputs = (
            it.float().transpose(1, 2) for it in (case["query"], *case["key"], *case["value"])
        )
        expected = scaled_dot_product_attention(*inputs, bias.float(), enable_gqa=True)
        for library in each_isa:
            with Call(library, FUSED, fused_arguments(case), layout) as call:
                call.run()
                found = call.read(["attentionOut"])["attentionOut"]
            assert call.workspace_size == 0
            torch.testing.assert_close(found, expected.transpose(1, 2).half())


def test_int4_is_what_int32_packs(library):
    m = inference.Maker(Generator("int4"), torch.float16)
    case = m.call("BSH", 2, 2, 3, 20, 16, torch.int32, **m.decoding(0, 32, size=0.2))
    pairs = {it: [case[it][0].view(torch.uint8).view(torch.int4)] for it in ("key", "value")}
    assert torch.equal(infer(library, case | pairs), infer(library, case))


def test_a_seed_draws_the_mask_that_dropout_does(library):
    case = training.Maker(Generator("seed"), torch.float32).call("BNSD", 2, 2, 20, 33, 8)
    state = {"seed": 5, "offset": 12}
    out = Out(torch.uint8, (336,))
    bits = run(library, "aclnnDropoutGenMask", shape=[2, 2, 20, 33], prob=0.25, out=out, **state)[
        "out"
    ]
    case |= {"keepProb": 0.75}
    masked = both_ways(library, case | {"dropMask": bits})
    assert all(map(torch.equal, both_ways(library, case | state, "V4"), masked))
    assert not torch.equal(both_ways(library, case, "V4")[0], masked[0])


@pytest.mark.parametrize("batch, length", [(0, 5), (2, 0)])
def test_empty_calls_touch_nothing(library, batch, length):
    case = training.Maker(Generator("empty"), torch.float16).call(
        "BNSD", batch, 2, length, length, 8
    )
    name = "aclnnFlashAttentionScore"
    listed = {"key": [case["key"]], "value": [case["value"]], "numHeads": 2, "numKeyValueHeads": 0}
    for operator, arguments in (
        (name, forward_arguments(name, case)),
        (FUSED, fused_arguments(case | listed)),
    ):
        # The descriptors are empty, but their storage is not.
        with Call(library, operator, arguments, lambda _, it: dense(it).shifted(0, 64)) as call:
            call.run()
            call.read([])


@pytest.mark.parametrize("mode", range(4))
def test_rotary_on_one_strided_view(each_isa, mode):
    g = Generator("in place")
    x, cos, sin = (g.tensor(it, torch.float32) for it in [(2, 5, 3, 40), (5, 1, 40), (5, 1, 40)])
    arguments = {"x": x, "cos": cos, "sin": sin, "mode": mode, "yOut": like(x)}
    for library in each_isa:
        apart = run(library, "aclnnRotaryPositionEmbedding", **arguments)["yOut"]
        torch.testing.assert_close(apart, rotary(x, cos, sin, mode))
        for shared in arranged(x.shape, (0, 2, 1, 3), padding=24), arranged(x.shape, step=2):

            def layout(name, shape, shared=shared):
                return shared if name in ("x", "yOut") else dense(shape)

            with Call(
                library, "aclnnRotaryPositionEmbedding", arguments, layout, {"yOut": "x"}
            ) as call:
                call.run()
                assert torch.equal(call.read(["yOut"])["yOut"], apart)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"blockTable": [[0, 1], [2, 3]]}, r"blockTable\[1, 1\] is 3, but the cache has 3 blocks"),
        ({"blockTable": [[0, -1], [2, 1]]}, r"blockTable\[0, 1\] is -1"),
        ({"kvPaddingSize": [4]}, "kvPaddingSize is 4, .* room for 0 to 3"),
        ({"kvPaddingSize": [-1]}, "kvPaddingSize is -1"),
    ],
)
def test_positions_out_of_range_fail_the_synchronise(library, changes, message):
    m = inference.Maker(Generator("fault"), torch.float32)
    if "blockTable" in changes:
        table = torch.tensor(changes["blockTable"], dtype=torch.int32)
        case = m.call("BSH", 2, 2, 1, 3, 8, blockTable=table, blockSize=4)
    else:
        case = m.call("BSH", 2, 2, 1, 9, 8, kvPaddingSize=torch.tensor(changes["kvPaddingSize"]))
    with Call(library, FUSED, fused_arguments(case | {"actualSeqLengthsKv": [5, 6]})) as call:
        with pytest.raises(AclError, match=message) as caught:
            call.run()
        assert caught.value.status == DATA_FAULT
        call.read([])


def workspace_size(library, name, arguments, word=""):
    size, executor = ctypes.c_uint64(), ctypes.c_void_p()
    with Call(library, name, arguments) as call:
        results = ctypes.byref(size), ctypes.byref(executor)
        library.call(f"{name}Get{word}WorkspaceSize", *call.c_arguments, *results)
        library.call("aclDestroyAclOpExecutor", executor)
    return size.value


@pytest.mark.parametrize("name", [name for name, it in OPERATORS.items() if it.max_workspace])
def test_the_largest_workspace_serves_all_lengths(library, name):
    g = Generator("largest")

    def arguments(used):
        if "Fused" in name:
            m = inference.Maker(g, torch.float16)
            case = m.call(
                "BNSD", 2, 1, 1, 600, 8, actualSeqLengthsKv=[used], actualSharedPrefixLen=[used]
            )
            case |= {f"{it}SharedPrefix": m.tensor(1, 1, 600, 8) for it in ("key", "value")}
            outputs = {"attentionOut": like(case["query"]), "softmaxLseOut": None}
            return complete(name, inference.DEFAULTS, case | outputs)
        ends = sorted({1, used})
        case = training.Maker(g, torch.float16).packed(1, ends, ends, 8, spare=600 - used, rope=8)
        return (
            backward_arguments(name, case, {}) if "Grad" in name else forward_arguments(name, case)
        )

    largest = workspace_size(library, name, arguments(1), "Max")
    assert largest > 0
    assert all(workspace_size(library, name, arguments(used)) <= largest for used in (1, 300, 600))


def test_the_workspace_holds_no_scores(library):
    case = training.Maker(Generator("scores"), torch.float16).call("BNSD", 1, 8, 1024, 1024, 4)
    forward, backward = "aclnnFlashAttentionScore", "aclnnFlashAttentionScoreGrad"
    arguments = forward_arguments(forward, case)
    assert workspace_size(library, forward, arguments) == 0
    assert workspace_size(library, backward, backward_arguments(backward, case, arguments)) == 0


# From MindSpore's test_ops_speed_fusion_attention.py, which records them for a 910B.
RECORDED_SUMS = {
    (2, 2, 0.3): [1, 1.62510896, 1.36333108, 2.40727997, 1, 1.54749846, 2.43408227, 1.79947615],
    (3, 3, 0.4): [1, 1.54574370, 1.23072267, 2.19226146, 1, 1.44847870, 2.28967285, 1.53119659],
}


@pytest.mark.parametrize(("pse_type", "mode", "scale"), RECORDED_SUMS)
def test_slopes_give_the_sums_recorded_on_hardware(library, pse_type, mode, scale):
    x = torch.from_numpy(np.random.RandomState(1967515154).randn(1, 2, 4, 4).astype(np.float16))
    case = {"query": x, "key": x, "value": x, "headNum": 2, "inputLayout": "BNSD", "scale": scale}
    case |= {"pse": torch.tensor([0.0625, 0.0039]), "pseType": pse_type, **pattern(mode)}
    name = "aclnnFlashAttentionScoreV2"
    sums = run(library, name, **forward_arguments(name, case))["softmaxSumOut"][..., 0]
    assert sums.flatten().tolist() == pytest.approx(RECORDED_SUMS[pse_type, mode, scale], abs=1e-6)


@pytest.mark.parametrize("width", [12, 1024])
def test_gentle_slopes_get_an_accurate_gradient(each_isa, width):
    """Far keys then have weight, and the sum cancels. PyTorch's fp32 is no measure for that."""
    m = training.Maker(Generator("gentle slopes"), torch.float32)
    slopes = torch.tensor([2.0**-7, 2.0**-6, 0, 2.0**-5])
    case = m.call("BNSD", 1, (4, 2), 200, 200, width, pse=slopes, pseType=2, scale=2**-3)
    name = "aclnnFlashAttentionScoreGradV2"
    arguments = backward_arguments(name, case, {}) | {"dpseOut": like(slopes)}
    wide = {key: it.double() for key, it in case.items() if torch.is_tensor(it)}
    truth = training.backward(Arguments(**training.DEFAULTS | case | wide))["dpseOut"]
    for library in each_isa:
        found = run(library, name, **arguments)["dpseOut"]
        torch.testing.assert_close(found.double(), truth, rtol=1e-7, atol=0)
