"""Sessions, variables, and what compiling does to a graph."""

import random
from ctypes import byref, c_char_p, c_size_t

import pytest
import torch

from tests.harness.accuracy import differs
from tests.harness.dtypes import FLOATS
from tests.harness.library import Library
from tests.harness.samples import FULL

from .builder import NCHW, Graph, desc, raw_tensor, refusal
from .cases.norms import addend, by_rows, codes, layer_norm, rms_norm
from .cases.sample import F16, F32, ints, rand
from .cases.special import sgd, sgd_inputs
from .test_nodes import assert_matches, wide

# ---- Inputs and variables ----


@pytest.mark.parametrize(("indices", "sign"), [((1, 0), -1), ((0, 0), 1), ((5, 2), 1)])
def test_data_is_renumbered_unless_its_indices_are_exact(library, indices, sign):
    with Graph(library) as graph:
        graph.finish(graph.add("Sub", *(graph.data(index=it) for it in indices)))
        assert graph.run(ints(5), ints(3), ints(0))[0].item() == 2 * sign


def test_a_static_description_gives_way_to_the_tensor(library):
    with Graph(library) as graph:
        x = graph.data((2,), F32)
        graph.finish(x, x, graph.const(ints(4)), graph.add("Identity", x)).compile()
        found = graph.run(ints(1, 2, 3))
        assert [it.tolist() for it in found] == [[1, 2, 3], [1, 2, 3], [4], [1, 2, 3]]


def variable(graph, name, shape=(9, 7)):
    return graph.describe(graph.add("Variable", name=name), desc(shape, F32))


def test_variables_last_across_graphs_and_runs(library):
    tensors = sgd_inputs((9, 7), F32, 0.9)
    state = {"weights": 0, "accum": 3, "stat": 5}
    with Graph(library) as start, Graph(library, beside=start) as train:
        for name, port in state.items():
            start.add("Assign", variable(start, name), tensors[port])
        inputs = list(tensors)
        for name, port in state.items():
            inputs[port] = variable(train, name)
        step = train.add("SGD", *inputs)
        train.finish(step, train.add("Neg", train.add("Neg", inputs[0])), train.add("Neg", step))
        assert "node weights (Variable): it is read, but no graph" in refusal(train.run)
        assert start.finish().run() == []

        for _ in range(3):
            expected = sgd(*map(wide, tensors))
            after, before, negated = train.run()
            assert torch.equal(before, tensors[0])
            assert torch.equal(negated, -after)
            for (name, port), value in zip(state.items(), expected, strict=True):
                tensors[port] = start.variable(name)
                assert_matches(tensors[port], value, F32)


def test_a_control_edge_orders_a_read_after_an_update(library):
    with Graph(library) as graph:
        cell = variable(graph, "cell", (1,))
        update, read = graph.add("Assign", cell, graph.data()), graph.add("Neg", cell)
        graph.add_control(read, update)
        graph.finish(read)
        assert graph.run(torch.tensor([2.0]))[0].item() == -2
        assert "gives float32 [2] to variable cell" in refusal(graph.run, torch.ones(2))
        assert graph.variable("cell").item() == 2


def test_updates_that_no_edge_orders_read_the_old_values(library):
    with Graph(library) as start, Graph(library, beside=start) as swap:
        for name, value in ("a", 1.0), ("b", 2.0):
            start.add("Assign", variable(start, name, (1,)), torch.tensor([value]))
        start.finish().run()
        a, b = (variable(swap, name, (1,)) for name in "ab")
        swap.add("Assign", a, b)
        swap.add("Assign", b, a)
        swap.finish().run()
        assert [swap.variable(name).item() for name in "ab"] == [2, 1]


def test_two_updates_of_one_variable_both_count(library):
    with Graph(library) as start, Graph(library, beside=start) as train:
        one, zero = torch.ones(1), torch.zeros(1)
        start.add("Assign", variable(start, "w", (1,)), zero)
        start.finish().run()
        for _ in range(2):
            train.add("SGD", variable(train, "w", (1,)), one, one, zero, zero, zero)
        train.finish().run()
        assert train.variable("w").item() == -2


@pytest.mark.parametrize("source", ["Variable", "Reshape"])
def test_the_format_declared_of_an_output_reaches_its_reader(library, source):
    """The extents are equal, so that any other reading of them would be accepted too."""
    x, weights = rand((3, 3, 3, 3), F32), rand((3, 3, 3, 3), F32)
    with Graph(library) as start, Graph(library, beside=start) as graph:
        start.add("Assign", variable(start, "x", x.shape), x)
        start.finish().run()
        inputs = () if source == "Variable" else (x.flatten(), ints(*x.shape))
        node = graph.describe(graph.add(source, *inputs, name="x"), desc(x.shape, F32, NCHW))
        graph.finish(graph.add("Conv2D", node, weights, strides=[1] * 4, pads=[0] * 4))
        torch.testing.assert_close(graph.run()[0], torch.conv2d(x, weights))


def test_an_unknown_option_of_foothills_is_refused(library):
    options = (c_char_p * 3)(b"foothill.optimise", b"0")
    message = refusal(library.call, "foothill_graph_initialize", options)
    assert "foothill.optimise is not an option" in message


def test_a_run_whose_results_find_no_room_changes_no_variable(library):
    with Graph(library) as graph:
        graph.finish(graph.add("Assign", variable(graph, "cell", (1,)), graph.data()))
        graph.run(torch.ones(1))
        two = torch.tensor([2.0])
        tensors = byref(raw_tensor(two)), c_size_t(1), None, c_size_t(0)
        run = "foothill_session_run_on_stream", graph.session, graph.id, library.stream, *tensors
        assert "0 outputs are given, but the graph has 1" in refusal(library.call, *run)
        assert graph.variable("cell").item() == 1


def test_the_copies_inside_a_run_are_no_calls_of_the_program():
    library = Library(threads=1, fail="aclrtMemcpy:1,RunGraphWithStreamAsync:2")
    with Graph(library) as graph:
        graph.finish(graph.add("Neg", graph.data()))
        x, y = torch.ones(1), torch.zeros(1)
        tensors = byref(raw_tensor(x)), c_size_t(1), byref(raw_tensor(y)), c_size_t(1)
        run = "foothill_session_run_on_stream", graph.session, graph.id, library.stream, *tensors
        library.call(*run)
        assert y.item() == -1
        assert "RunGraphWithStreamAsync: call 2 fails" in refusal(library.call, *run)


# ---- Stages and plans ----


def test_shapes_may_follow_from_computed_values(library):
    with Graph(library) as graph:
        indices, start = ints(0, 1, 1, 0, 2, 2).reshape(3, 2), graph.data()
        sliced = graph.add("SparseSlice", indices, graph.data(), ints(3, 3), start, ints(9, 9))
        total = graph.add("ReduceSum", graph.add("Neg", sliced[1]), ints(0))
        graph.finish(graph.add("BroadcastTo", total, graph.add("Add", sliced[2], ints(1, 0))))
        for first, value in (0, -7), (1, -6), (2, -4), (3, 0), (1, -6):
            (found,) = graph.run(ints(first, 0), torch.tensor([1.0, 2, 4]))
            assert torch.equal(found, torch.full((4 - first, 3), float(value)))


def test_plans_are_kept_for_each_shape(library):
    with Graph(library) as graph:
        graph.finish(graph.add("Neg", graph.data((-1,), F32)))
        for lengths, plans in ([1, 2, 1, 2, 0, 1], 3), (range(3, 40), 40), ([39, 30, 1], 41):
            for length in lengths:
                assert torch.equal(graph.run(torch.ones(length))[0], -torch.ones(length))
            assert graph.summary().plans_made == plans


def test_constants_are_folded_and_dead_nodes_removed(library):
    with Graph(library) as graph:
        x = graph.data((2,), torch.int64)
        graph.add("Neg", graph.add("Neg", x))
        folded = graph.add("Mul", graph.add("Neg", ints(1, 2)), ints(3))
        graph.finish(graph.add("Add", x, folded), folded)
        for _ in range(2):
            assert [it.tolist() for it in graph.run(ints(10, 10))] == [[7, 4], [-3, -6]]
        summary = graph.summary()
        assert (summary.nodes_folded, summary.nodes_removed, summary.steps) == (2, 2, 1)


def test_temporaries_share_the_workspace(library):
    sizes = []
    for optimize in False, True:
        with Graph(library, optimize) as graph:
            node = graph.data((64, 64), F32)
            for _ in range(21):
                node = graph.add("SoftmaxV2", node)
            graph.finish(node).compile()
            sizes.append(graph.summary().workspace_bytes // (64 * 64 * 4))
    assert sizes == [20, 2]


@pytest.mark.parametrize("shape", [(5, 333), (2500, 2000)])
def test_a_chain_is_one_step_without_workspace(libraries, shape):
    """The larger shape exceeds most caches, so its stores bypass them."""
    x, y, bias = rand(shape, F32), rand(shape, F32), rand(shape[1:], F32)
    expected = ((x + bias) * y - x).relu().minimum(y) * 0.5
    for library in (it for each in libraries.values() for it in each):
        with Graph(library) as graph:
            a, b = graph.data(), graph.data()
            node = graph.add("Sub", graph.add("Mul", graph.add("Add", a, bias), b), a)
            node = graph.add("Minimum", graph.add("Relu", node), b)
            assert torch.equal(
                graph.finish(graph.add("Muls", node, value=0.5)).run(x, y)[0], expected
            )
            assert (graph.summary().steps, graph.summary().workspace_bytes) == (1, 0)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("norm", ["RmsNorm", "LayerNormV4"])
@pytest.mark.parametrize("quantiser", [None, "AscendQuantV2", "DynamicQuant"])
@pytest.mark.parametrize("broadcast", [False, True])
def test_add_and_norm_become_one_kernel(library, dtype, norm, quantiser, broadcast):
    a, b = addend(dtype), addend(dtype, (40,) if broadcast else (2, 3, 40))
    gamma, beta, scale = rand((40,), dtype), rand((40,), dtype), rand((40,), F32, 4, 8)
    arguments = (gamma,) if norm == "RmsNorm" else (ints(40), gamma, beta)
    with Graph(library) as graph:
        total = graph.add("Add", graph.data(), graph.data())
        node = graph.add(norm, total, *arguments)
        node = graph.add(quantiser, node, scale) if quantiser else node
        found, found_total = graph.finish(node, total).run(a, b)
        steps = graph.summary().steps

    total = wide(a + b)
    y = (rms_norm(total, gamma) if norm == "RmsNorm" else layer_norm(total, gamma, beta))[0]
    assert torch.equal(found_total, a + b)
    if quantiser:
        expected = by_rows(y * scale)[0] if quantiser == "DynamicQuant" else codes(y * scale)
        assert (found.int() - expected).abs().max() <= 1
    else:
        assert_matches(found, y, dtype)
    # A fused quantiser has a step that folds its parameters.
    assert steps == 1 + broadcast + bool(quantiser)


# ---- Random graphs ----

UNARY = ["Neg", "Abs", "Relu", "Relu6", "Sigmoid", "Tanh", "Gelu", "Softplus", "SoftmaxV2"]
BINARY = ["Add", "Sub", "Mul", "RealDiv", "Maximum", "Minimum", "Relu6Grad", "TanhGrad"]


def grow(graph, choose, nodes, shape, dtype):
    """Every node has the dtype, and a shape that broadcasts to `shape`."""
    a, b = (choose.choice(nodes[-4:] if choose.random() < 0.7 else nodes) for _ in range(2))

    def full(node):
        return graph.add("BroadcastTo", node, ints(*shape))

    def transposed(node):
        return graph.add("Transpose", node, ints(1, 0))

    def through(other):
        return graph.add("Cast", graph.add("Cast", a, dst_type=other), dst_type=number)

    def shifted():
        padded = graph.add("Pad", full(a), ints(1, 0, 0, 2))
        return graph.add("Slice", padded, ints(0, 1), ints(*shape))

    number = {F32: 0, F16: 1}.get(dtype, 27)
    makers = [
        lambda: graph.add("SelectV2", graph.add("Less", a, b), b, choose.choice(nodes)),
        lambda: graph.add("Muls", a, value=choose.uniform(-2, 2)),
        lambda: through(choose.choice([0, 1, 11, 12, 27])),
        lambda: transposed(graph.add("Neg", transposed(full(a)))),
        lambda: graph.add("ReduceSum", full(a), ints(choose.randrange(2)), keep_dims=True),
        lambda: graph.add("RmsNorm", graph.add("Add", full(a), full(b)), rand(shape[1:], dtype)),
        lambda: graph.const(rand(choose.choice([(), shape[1:]]), dtype)),
        shifted,
        *[lambda: graph.add(choose.choice(UNARY), a)] * 6,
        *[lambda: graph.add(choose.choice(BINARY), a, b)] * 12,
    ]
    nodes.append(choose.choice(makers)())


def run_random_graph(library, seed, optimize):
    choose = random.Random(seed)
    torch.manual_seed(seed)
    dtype = choose.choice(FLOATS)
    shape = choose.choice([1, 3, 64]), choose.choice([1, 7, 128, 700])
    inputs = [rand(it, dtype) for it in (shape, shape, shape[1:], (shape[0], 1), ())]
    with Graph(library, optimize) as graph:
        nodes = [graph.data() for _ in inputs]
        for _ in range(choose.randrange(5, 80)):
            grow(graph, choose, nodes, shape, dtype)
        return graph.finish(nodes[-1], *choose.choices(nodes, k=choose.randrange(14))).run(*inputs)


def test_optimising_changes_no_bit_of_a_random_graph(libraries):
    for seed in range(2000 if FULL else 60):
        for first, *others in libraries.values():
            plain = run_random_graph(first, seed, False)
            optimized = run_random_graph([first, *others][seed % (len(others) + 1)], seed, True)
            for a, b in zip(plain, optimized, strict=True):
                assert a.shape == b.shape
                assert not differs(a, b).any(), f"seed {seed} on {first.label}"
