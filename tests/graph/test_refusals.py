"""What the engine refuses, and that its message names the node and the cause."""

import math

import pytest
import torch

from tests.harness.library import AclError, Library

from .builder import INPUT, NC1HWC0, NCHW, Graph, desc, raw_tensor, refusal
from .cases.sample import BF16, F16, F32, I8, I32, U8, ints
from .cases.special import sgd_inputs
from .cases.structure import FIRST
from .single import execute


def ones(*shape, dtype=F32):
    return torch.ones(shape, dtype=dtype)


def replaced(items, **changes):
    return [changes.get(f"at{index}", it) for index, it in enumerate(items)]


SGD = sgd_inputs((3,), F32, 0.9)
RAGGED = [ints(0, 2), ints(1, 1), torch.tensor(4), ones(0)]
SPARSE = [ints(0, 2).reshape(1, 2), ones(1), ints(2, 7), ints(0, 0), ints(1, 1)]
SCATTER = [ones(2, 5, 4, dtype=I8), ints(0, 1), ones(2, 2, 4, dtype=F16), ones(4)]
UPDATE = {"reduce": "update", "axis": -2, "quant_axis": -1}
KEY = ints(1, 2, dtype=I32)
IMAGE, WINDOWS = [ones(1, 2, 4, 4), ones(3, 2, 2, 2)], FIRST | {"pads": [0] * 4}

REFUSED = [
    ("Relu6Grad", [ones(2, 3), ones(4)], {}, "gradients is [2, 3], features is [4]"),
    ("Relu6Grad", [ones(2), ones(2, dtype=F16)], {}, "features is float16, but gradients is"),
    ("Relu6Grad", [ones(2)], {}, "input features is missing"),
    ("Relu6Grad", [ones(2), ones(2)], {"slope": 1.0}, "attribute slope is not one"),
    ("Softplus", [ints(1)], {}, "x is int64, but must be one of"),
    ("Cast", [ones(2)], {}, "attribute dst_type is required"),
    ("Cast", [ones(2)], {"dst_type": "float"}, "attribute dst_type must be an integer"),
    ("Cast", [ones(2)], {"dst_type": 13}, "dst_type is 13"),
    ("SGD", SGD, {"weight_decay": -0.5}, "weight_decay is -0.5, but must be at least 0"),
    ("SGD", SGD, {"weight_decay": math.nan}, "weight_decay is nan, but must be at least 0"),
    ("SGD", SGD, {"weight_decay": -math.nan}, "weight_decay is nan, but must be at least 0"),
    ("SGD", SGD, {"nesterov": True, "dampening": 0.5}, "dampening is 0.5"),
    ("SGD", replaced(SGD, at2=ones(2)), {}, "learning_rate is [2]"),
    ("SGD", replaced(SGD, at5=ones(4)), {}, "stat is [4], but parameters is [3]"),
    ("L2Normalize", [ones()], {}, "x is a scalar"),
    ("L2Normalize", [ones(2, dtype=BF16)], {}, "x is bfloat16"),
    ("L2Normalize", [ones(2, 3)], {"axis": [2]}, "is 2"),
    ("NormalizeBBox", [ones(2, 3, 4), ones(3, 2, dtype=I32)], {}, "the batch size of boxes"),
    ("NormalizeBBox", [ones(2, 4, 3), ones(2, 2, dtype=I32)], {}, "must be 4"),
    ("NormalizeBBox", [ones(2, 3, 4), ones(2, 1, dtype=I32)], {}, "a height and a width"),
    ("INTrainingReduceV2", [ones(3)], {}, "rank"),
    ("Fill", [ints(2, -1), ones()], {}, "dims is [2, -1]"),
    ("Fill", [ints(2), ones(2)], {}, "value is [2]"),
    ("StridedSlice", [ones(4), ints(0), ints(4), ints(0)], {}, "strides[0] is 0"),
    ("StridedSlice", [ones(4), *[ints(1, 1)] * 3], {}, "begin indexes 2 dimensions"),
    ("StridedSlice", [ones(4), *[ints(1, 1)] * 3], {"ellipsis_mask": 3}, "only one bit"),
    ("StridedSlice", [ones(4), *[ints(4)] * 3], {"shrink_axis_mask": 1}, "index in begin is 4"),
    ("OneHotD", [KEY, ones(), ones()], {"depth": 3, "axis": 2}, "axis is 2"),
    ("SortV2", [ones(4)], {"axis": 1}, "axis is 1"),
    ("ArgMaxWithValue", [ones(2, 0)], {"dimension": 1}, "x is [2, 0]"),
    ("ScaledMaskedSoftmax", [ones(2, 3), ones(2) > 0], {}, "mask is [2]"),
    ("ApplyAdamD", [ones(3)] * 10, {}, "lr is [3]"),
    ("RaggedBinCount", replaced(RAGGED, at0=ints()), {}, "splits is empty"),
    ("RaggedBinCount", replaced(RAGGED, at0=ints(1, 2)), {}, "splits goes from 1 to 2"),
    ("RaggedBinCount", replaced(RAGGED, at0=ints(0, 1)), {}, "splits goes from 0 to 1"),
    ("RaggedBinCount", replaced(RAGGED, at0=ints(0, 3, 2)), {}, "splits decreases from 3 to 2"),
    ("RaggedBinCount", replaced(RAGGED, at1=ints(1, -4)), {}, "values[1] is -4"),
    ("RaggedBinCount", replaced(RAGGED, at2=ints(-1)), {}, "size is [-1]"),
    ("RaggedBinCount", replaced(RAGGED, at2=ints(4, dtype=I32)), {}, "size is int32"),
    ("RaggedBinCount", replaced(RAGGED, at3=ones(3)), {}, "weights is [3]"),
    ("ReluGradV2", [ones(17), ones(2, dtype=U8)], {}, "fewer bits"),
    ("ReluGradV2", [ones(1, 17, 1, 1), ones(1, 1, 1, 1, 2, dtype=U8)], {}, "mask is"),
    ("MapIndex", [KEY[:0], KEY], {}, "the length of x is 0"),
    ("MapIndex", [KEY, ones(3, dtype=I32)], {}, "no multiple"),
    ("MapIndex", [KEY, KEY, KEY], {}, "level_index is [2]"),
    ("SparseSlice", replaced(SPARSE, at1=ones(2)), {}, "values is [2]"),
    ("SparseSlice", replaced(SPARSE, at2=ints(2)), {}, "shape is [1]"),
    ("SparseSlice", replaced(SPARSE, at3=ints(0, -1)), {}, "start[1] is -1"),
    ("SparseSlice", replaced(SPARSE, at4=ints(-2, 1)), {}, "size[0] is -2"),
    ("QuantUpdateScatter", SCATTER, UPDATE | {"reduce": "add"}, "reduce is"),
    ("QuantUpdateScatter", SCATTER, {"reduce": "update"}, "axis is 0"),
    ("QuantUpdateScatter", replaced(SCATTER, at3=ones(1)), UPDATE, "quant_scales is [1]"),
    ("QuantUpdateScatter", replaced(SCATTER, at1=ints(0, 4)), UPDATE, "indices[1] is 4"),
    ("DynamicBlockQuant", [ones(4, dtype=F16)], {}, "rank"),
    ("DynamicBlockQuant", [ones(2, 4, dtype=F16)], {"col_block_size": 0}, "col_block_size is 0"),
    ("DynamicBlockQuant", [ones(2, 4, dtype=F16)], {"min_scale": -1.0}, "is -1"),
    ("DynamicBlockQuant", [ones(2, 4, dtype=F16)], {"dst_type": 34}, "dst_type is 34"),
    ("Reshape", [ones(6), ints(4, -1)], {}, "does not fit"),
    ("Reshape", [ones(6), ints(-1, -1)], {}, "only one entry"),
    ("Reshape", [ones(6), ints(2**40, 2**40)], {}, "larger than any memory"),
    ("Transpose", [ones(2, 3), ints(0, 0)], {}, "twice"),
    ("Slice", [ones(4), ints(2), ints(3)], {}, "leaves x"),
    ("BroadcastTo", [ones(2), ints(3)], {}, "x is [2]"),
    ("Pad", [ones(2), ints(-1, 0)], {}, "paddings is [-1, 0]"),
    ("MatMul", [ones(2, 3), ones(4, 5)], {}, "x2 is [4, 5]"),
    ("Conv2D", IMAGE, WINDOWS | {"strides": [2, 1, 1, 1]}, "strides is [2, 1, 1, 1]"),
    ("Conv2D", IMAGE, WINDOWS | {"groups": 3}, "channels"),
    ("RmsNorm", [ones(2, 3), ones(2)], {}, "gamma is [2]"),
    ("SoftmaxV2", [ones(2, 3)], {"axes": []}, "axes is empty"),
]


@pytest.mark.parametrize(("kind", "inputs", "attributes", "cause"), REFUSED)
@pytest.mark.parametrize("constant", [False, True])
def test_operator_refuses(library, kind, inputs, attributes, cause, constant):
    with Graph(library) as graph:
        sources = inputs if constant else [graph.data() for _ in inputs]
        graph.finish(graph.add(kind, *sources, name="culprit", **attributes))
        message = refusal(graph.run, *inputs)
    assert f"node culprit ({kind}): " in message
    assert cause in message


@pytest.mark.parametrize(
    ("input_desc", "output_desc", "cause"),
    [
        (desc((4, 16), F32, NCHW), None, "x has format 0"),
        (None, desc((4, 16), F32, NCHW), "y has format 0"),
        (None, desc((4, 8), F32), "y is declared with shape [4, 8], but x is [4, 16]"),
        (None, desc((), F32), "y is declared with shape []"),
        (None, desc((4, 16), F16), "y is declared with dtype float16"),
        (None, desc(), None),
        (None, desc((-1, 16), F32), None),
        (None, desc((-2,), 28), None),
    ],
)
def test_l2_normalize_verifies_what_was_declared(library, input_desc, output_desc, cause):
    with Graph(library) as graph:
        node = graph.add("L2Normalize", graph.data((4, 16), F32), axis=[1])
        if input_desc:
            graph.describe(node, input_desc, INPUT)
        if output_desc:
            graph.describe(node, output_desc)
        graph.finish(node)
        if cause:
            assert cause in refusal(graph.compile)
        else:
            assert torch.equal(graph.run(ones(4, 16))[0], ones(4, 16) / 4)


def test_a_cycle_names_one_of_its_nodes(library):
    with Graph(library) as graph:
        first = graph.add("Add", graph.data(), name="first")
        graph.connect(first, 1, graph.add("Neg", first))
        graph.finish(graph.add("Neg", first, name="outside"))
        assert "node first (Add) is part of a cycle" in refusal(graph.compile)


def test_an_unknown_type_is_refused_when_compiling(library):
    with Graph(library) as graph:
        graph.add("Mystery", name="odd")
        graph.finish(graph.data())
        assert "node odd (Mystery): there is no graph operator" in refusal(graph.compile)


def test_a_dead_node_is_verified(library):
    with Graph(library) as graph:
        x = graph.data((2,), F32)
        graph.add("Add", x, ones(3), name="unused")
        assert "node unused (Add)" in refusal(graph.finish(x).compile)


def test_bad_inputs_leave_the_graph_usable(library):
    kept = ones(2, 3)
    short, private, deep = (raw_tensor(kept) for _ in range(3))
    short.bytes, private.desc.format, deep.desc.shape.rank = 23, NC1HWC0, 9
    with Graph(library) as graph:
        graph.finish(graph.add("Neg", graph.data((-1, 3), F32)))
        for _ in range(2):
            assert "only 0 are given" in refusal(graph.run)
            assert "declared as float32 [-1, 3]" in refusal(graph.run, ones(2, 4))
            assert "input 0 is float16" in refusal(graph.run, ones(2, 3, dtype=F16))
            assert "fewer bytes" in refusal(graph.run, short)
            assert "hardware layout" in refusal(graph.run, private)
            assert "rank above 8" in refusal(graph.run, deep)
            assert torch.equal(graph.run(kept)[0], -kept)


def test_the_chip_refuses_its_missing_dtypes():
    with Graph(Library(soc="Ascend310P3", threads=1)) as graph:
        graph.finish(graph.add("Softplus", graph.data()))
        assert "FOOTHILL_STRICT" in refusal(graph.run, ones(2, dtype=BF16))


@pytest.mark.parametrize(
    ("kind", "inputs", "outputs", "status", "cause"),
    [
        ("Data", [], [ones(1)], 100020, "only in a graph"),
        ("Neg", [ones(2), ones(2)], [ones(2)], 100021, "2 inputs are given"),
        ("Add", [ones(2), None], [ones(2)], 100021, "input x2 is missing"),
        ("Neg", [ones(2)], [], 100022, "0 outputs are given"),
        ("Neg", [ones(2, 3)], [ones(3, 2)], 100022, "but the result is float32 [2, 3]"),
        ("Neg", [ones(2)], [ints(1, 1)], 100022, "y is described as int64"),
        ("Adds", [ones(2)], [ones(2)], 100023, "attribute value is required"),
        ("Gelu", [ints(1)], [ints(1)], 100026, "x is int64"),
        ("RaggedBinCount", RAGGED, [ones(1, 3)], 100022, "its buffer has 12"),
    ],
)
def test_a_single_call_has_a_status_for_each_mistake(library, kind, inputs, outputs, status, cause):
    with pytest.raises(AclError) as error:
        execute(library, kind, inputs, outputs, {})
    assert error.value.status == status
    assert str(error.value).startswith(f"{kind}: ")
    assert cause in str(error.value)
