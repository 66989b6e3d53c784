"""Forward results come from PyTorch's cells, and gradients from autograd."""

import torch
from torch.nn.functional import linear

from tests.harness.call import Out
from tests.harness.dtypes import FLOATS
from tests.harness.entries import Refusal, entry
from tests.harness.library import NULLPTR

# time, batch, input size, hidden size, layers, bidirectional, biases, batch first, batch sizes
NETWORKS = (
    (3, 2, 5, 4, 1, False, True, False, None),
    (1, 1, 1, 1, 1, True, False, False, None),
    (4, 3, 7, 19, 2, True, True, True, None),
    (4, 3, 2, 8, 2, True, True, False, [3, 2, 2, 1]),
    (2, 0, 3, 5, 1, False, True, False, None),
    (2, 70, 9, 37, 2, False, False, False, None),
)


def lstm_step(x, state, weights):
    gates = linear(x, *weights[0::2]) + linear(state[0], *weights[1::2])
    i, f, j, o = gates.chunk(4, 1)
    h, c = torch.lstm_cell(x, state, *weights)
    return (h, c), [i.sigmoid(), j.tanh(), f.sigmoid(), o.sigmoid()], [c.tanh()]


def gru_step(x, state, weights):
    xr, xz, xn = linear(x, *weights[0::2]).chunk(3, 1)
    hr, hz, hn = linear(state[0], *weights[1::2]).chunk(3, 1)
    r = (xr + hr).sigmoid()
    gates = [r, (xz + hz).sigmoid(), (xn + r * hn).tanh(), hn]
    return (torch.gru_cell(x, state[0], *weights),), gates, []


def saved_as(value, argument, slope=1):
    """A function of the argument that has the given value and slope."""
    return value + (argument - argument.detach()) * slope


def saved_sigmoid(value, argument):
    return saved_as(value, argument, value * (1 - value))


def saved_tanh(value, argument):
    return saved_as(value, argument, 1 - value * value)


def saved_lstm_step(x, state, weights, i, j, f, o, h, c, tanh_c):
    """A gradient is a function of the saved values, which in a half are rounded."""
    gates = (linear(x, *weights[0::2]) + linear(state[0], *weights[1::2])).chunk(4, 1)
    i, f, o = (saved_sigmoid(it, gates[at]) for it, at in ((i, 0), (f, 1), (o, 3)))
    c = saved_as(c, f * state[1] + i * saved_tanh(j, gates[2]))
    return (saved_as(h, o * saved_tanh(tanh_c, c)), c), [], []


def saved_gru_step(x, state, weights, r, z, n, hn, h):
    xr, xz, xn = linear(x, *weights[0::2]).chunk(3, 1)
    hr, hz, hidden_n = linear(state[0], *weights[1::2]).chunk(3, 1)
    r, z = saved_sigmoid(r, xr + hr), saved_sigmoid(z, xz + hz)
    n = saved_tanh(n, xn + r * saved_as(hn, hidden_n))
    return (saved_as(h, (1 - z) * n + z * state[0]),), [], []


def run_pass(step, x, state, weights, sizes, reverse, saved):
    """The last state, and over all times: the output, and then what the operator's lists hold."""
    rows = [None] * len(x)
    for time in range(len(x))[:: -1 if reverse else 1]:
        active = (torch.arange(x.shape[1]) < sizes[time])[:, None]
        new, before, after = step(x[time], state, weights, *(it[time] for it in saved))
        state = [a.where(active, b) for a, b in zip(new, state, strict=True)]
        y, *before = (it.where(active, 0) for it in (new[0], *before))
        rows[time] = y, *before, *state, *(it.where(active, 0) for it in after)
    return state, [torch.stack(it) for it in zip(*rows, strict=True)]


def network(step, saved, x, params, states, sizes, biases, layers, bidirectional, batch_first):
    if sizes is None:
        x = x.transpose(0, 1) if batch_first else x
        sizes = [x.shape[1]] * len(x)
    else:
        x = x.unflatten(0, (len(sizes), -1))
    count, directions = 4 if biases else 2, 1 + bidirectional
    lasts, lists = [], []
    for layer in range(layers):
        outputs = []
        for direction in range(directions):
            at = layer * directions + direction
            weights = params[at * count : (at + 1) * count]
            last, (y, *kept) = run_pass(
                step,
                x,
                [it[at] for it in states],
                weights,
                sizes,
                direction,
                [it[at] for it in saved],
            )
            outputs.append(y)
            lasts.append(last)
            lists.append(kept)
        x = torch.cat(outputs, 2)
    results = x.transpose(0, 1) if batch_first else x, *map(torch.stack, zip(*lasts, strict=True))
    return results, [list(it) for it in zip(*lists, strict=True)]


def forward(step):
    def reference(x, params, hx, sizes, biases, layers, _dropout, train, *options):
        states = hx if step is lstm_step else [hx]
        results, lists = network(step, (), x, params, states, sizes, biases, layers, *options)
        return *results, *(lists if train else [None] * len(lists))

    return reference


def gradients(step, saved, x, params, states, given, *options):
    inputs = [it.detach().requires_grad_() for it in (x, *states, *params)]
    first = 1 + len(states)
    results, _ = network(step, saved, inputs[0], inputs[first:], inputs[1:first], *options)
    given = [torch.zeros_like(a) if b is None else b for a, b in zip(results, given, strict=True)]
    found = torch.autograd.grad(results, inputs, given)
    return *found[:first], list(found[first:])


def lstm_backward(x, hx, params, dy, dh, dc, *rest):
    sizes, biases, layers, _dropout, _train, bidirectional, batch_first, _mask = rest[7:]
    options = sizes, biases, layers, bidirectional, batch_first
    return gradients(saved_lstm_step, rest[:7], x, params, hx, (dy, dh, dc), *options)


def gru_backward(x, params, hx, dy, dh, *rest):
    return gradients(saved_gru_step, rest[:5], x, params, [hx], (dy, dh), *rest[5:])


def networks(g, dtype, step):
    for time, batch, features, width, layers, both, biases, batch_first, sizes in NETWORKS:
        rows, directions = (4 if step is lstm_step else 3) * width, 1 + both
        params = []
        for at in range(layers * directions):
            shapes = [(rows, features if at < directions else directions * width), (rows, width)]
            params += [g.tensor(it, dtype, -0.4, 0.4) for it in shapes + [(rows,)] * 2 * biases]
        leading = (time * batch,) if sizes else (batch, time) if batch_first else (time, batch)
        h, c = (g.tensor((layers * directions, batch, width), dtype, -1, 1) for _ in range(2))
        yield {
            "input": g.tensor((*leading, features), dtype, -2, 2),
            "params": params,
            "hx": [h, c] if step is lstm_step else h,
            "batchSizes": torch.tensor(sizes) if sizes else None,
            "hasBiases": biases,
            "numLayers": layers,
            "dropout": 0.0,
            "train": True,
            "bidirectional": both,
            "batchFirst": batch_first,
        }


def forward_samples(step, lists):
    def samples(g, dtype):
        for index, sample in enumerate(networks(g, dtype, step)):
            yield sample
            if index in (2, 3):
                # torch_npu sends an empty list as null.
                unused = {f"{it}Out": [] if index == 2 else None for it in lists}
                yield sample | {"train": False, "dropout": 0.5} | unused

    return samples


def backward_samples(step, lists):
    def samples(g, dtype):
        for index, sample in enumerate(networks(g, dtype, step)):
            found = forward(step)(*sample.values())
            results, kept = found[: -len(lists)], found[-len(lists) :]
            given = [g.tensor(it.shape, dtype, -1, 1) for it in results]
            sample |= dict(zip(("dy", "dh", "dc"), given, strict=False))
            sample |= dict(zip(lists, kept, strict=True))
            if step is gru_step:
                yield {name: it for name, it in sample.items() if name not in ("dropout", "train")}
                continue
            sample["outputMask"] = None
            yield sample
            if index == 2:
                yield sample | {"dh": None, "dc": None}
                yield sample | {"dy": None}

    return samples


LSTM_LISTS, GRU_LISTS = ("i", "j", "f", "o", "h", "c", "tanhC"), ("r", "z", "n", "hn", "h")
REFUSALS = (
    Refusal("numLayers", {"numLayers": 0}),
    Refusal("params has 4 tensors, but needs 2", {"hasBiases": False}),
    Refusal("no time step", {"input": Out(torch.float32, (0, 2, 5))}),
    Refusal(
        "equally many rows",
        {"input": Out(torch.float32, (5, 5)), "batchSizes": torch.tensor([2, 2, 1])},
    ),
)
DROPOUT = Refusal("dropout between layers", {"dropout": 0.5, "numLayers": 2})
MASK = Refusal("outputMask", {"outputMask": [True] * 4})

for name, step, lists in ("LSTM", lstm_step, LSTM_LISTS), ("GRU", gru_step, GRU_LISTS):
    samples = forward_samples(step, lists)
    unsaved = Refusal("hOut is null", {"hOut": None}, NULLPTR)
    entry(f"aclnn{name}", forward(step), samples, FLOATS, refusals=(*REFUSALS, DROPOUT, unsaved))
entry(
    "aclnnLstmBackward",
    lstm_backward,
    backward_samples(lstm_step, LSTM_LISTS),
    FLOATS,
    refusals=(*REFUSALS, DROPOUT, MASK),
)
entry(
    "aclnnGRUBackward",
    gru_backward,
    backward_samples(gru_step, GRU_LISTS),
    FLOATS,
    refusals=REFUSALS,
)

# ---- One cell ----

CELLS = (3, 5), (1, 1), (0, 4), (2, 32), (130, 37)


def cell(input_gates, hidden_gates, cx, *biases):
    gates = sum((it for it in biases if it is not None), input_gates + hidden_gates)
    i, f, j, o = gates.chunk(4, 1)
    i, f, j, o = i.sigmoid(), f.sigmoid(), j.tanh(), o.sigmoid()
    cy = f * cx + i * j
    return o * cy.tanh(), cy, torch.cat((i, f, j, o), 1)


def cell_samples(g, dtype):
    for index, (batch, width) in enumerate(CELLS):
        yield {
            "inputGates": g.tensor((batch, 4 * width), dtype),
            "hiddenGates": g.tensor((batch, 4 * width), dtype),
            "cx": g.tensor((batch, width), dtype),
            "inputBias": None if index in (1, 3) else g.tensor((4 * width,), dtype),
            "hiddenBias": None if index == 3 else g.tensor((4 * width,), dtype),
        }
    gates = g.specials(dtype).repeat(1, 4)
    cx = g.tensor((1, gates.shape[1] // 4), dtype)
    others = {"inputBias": None, "hiddenBias": None}
    yield {"inputGates": gates, "hiddenGates": torch.zeros_like(gates), "cx": cx, **others}


def cell_backward(dh, dc, cx, cy, storage, has_bias):
    aten = torch.ops.aten
    dh, dc = (torch.zeros_like(cx) if it is None else it for it in (dh, dc))
    i, f, j, o = storage.chunk(4, 1)
    dc = dc + aten.tanh_backward(dh * o, cy.tanh())
    parts = (
        aten.sigmoid_backward(dc * j, i),
        aten.sigmoid_backward(dc * cx, f),
        aten.tanh_backward(dc * i, j),
        aten.sigmoid_backward(dh * cy.tanh(), o),
    )
    gates = torch.cat(parts, 1)
    return gates, dc * f, gates.sum(0) if has_bias else None


def cell_backward_samples(g, dtype):
    for index, sample in enumerate(list(cell_samples(g, dtype))[:-1]):
        _, cy, storage = cell(*sample.values())
        yield {
            "gradHy": None if index == 1 else g.tensor(cy.shape, dtype),
            "gradCy": None if index == 3 else g.tensor(cy.shape, dtype),
            "cx": sample["cx"],
            "cy": cy,
            "storage": storage,
            "hasBias": index != 3,
            "gradBiasOut": Out(dtype, storage.shape[1:]),
        }


entry("aclnnThnnFusedLstmCell", cell, cell_samples, FLOATS)
entry("aclnnThnnFusedLstmCellBackward", cell_backward, cell_backward_samples, FLOATS)
