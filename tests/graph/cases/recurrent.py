"""Recurrent layers, against the references of the aclnn operators, and the gradient of cdist."""

import torch

from tests.operators import recurrent

from .sample import F16, F32, Sample, gradients, rand, samples

TIME, BATCH, FEATURES, WIDTH = 3, 4, 5, 9
SEQUENCE = TIME, BATCH, WIDTH
# The batch sizes, and the direction.
PASSES = (None, "UNIDIRECTIONAL"), ([4, 2, 1], "UNIDIRECTIONAL"), ([4, 3, 3], "REDIRECTIONAL")


class Layer:
    """Weights are transposed, as the nodes take them."""

    def __init__(self, kind, dtype, sizes, direction):
        self.is_lstm = "RNN" in kind
        columns = WIDTH * (4 if self.is_lstm else 3)
        self.x = rand((TIME, BATCH, FEATURES), dtype)
        self.weights = [rand((it, columns), dtype, -0.5, 0.5) for it in (FEATURES, WIDTH)]
        self.biases = [rand((columns,), dtype, -1, 1) * it for it in (1, not self.is_lstm)]
        self.state = [rand((BATCH, WIDTH), dtype, -1, 1) for _ in range(1 + self.is_lstm)]
        self.sizes, self.reverse = sizes or [BATCH] * TIME, direction == "REDIRECTIONAL"
        active = torch.arange(BATCH) < torch.tensor(self.sizes)[:, None]
        self.mask = active[..., None].expand(SEQUENCE).to(F16) if sizes else None
        self.attributes = {"direction": direction, "gate_order": "ifjo" if self.is_lstm else "rzh"}
        self.leaves = [
            it.double().requires_grad_()
            for it in (*self.weights, *self.biases, self.x, *self.state)
        ]

    def run(self, step, saved=()):
        w_x, w_h, b_x, b_h, x, *state = self.leaves
        weights = w_x.T, w_h.T, b_x, b_h
        return recurrent.run_pass(step, x, state, weights, self.sizes, self.reverse, saved)

    def forward(self):
        _, sequences = self.run(recurrent.lstm_step if self.is_lstm else recurrent.gru_step)
        return [it.detach() for it in sequences]

    def backward(self):
        """The saved values, the given gradients, and those of the leaves."""
        dtype = self.x.dtype
        saved = [it.to(dtype) for it in self.forward()[1:]]
        step = recurrent.saved_lstm_step if self.is_lstm else recurrent.saved_gru_step
        last, (y, *_) = self.run(step, [it.double() for it in saved])
        given = [rand(it.shape, dtype, -1, 1) for it in (y, *last)]
        found = torch.autograd.grad((y, *last), self.leaves, [it.double() for it in given])
        return saved, given, found


def lstm_forward(kind, layer):
    y, i, j, f, o, h, c, tanh_c = layer.forward()
    weights = layer.weights if "V2" in kind else [torch.cat(layer.weights)]
    inputs = layer.x, *weights, layer.biases[0], layer.mask, *(it[None] for it in layer.state)
    return inputs, (y, h, c, i, j, f, o, tanh_c)


def lstm_backward(kind, layer):
    (i, j, f, o, h, c, tanh_c), given, (dw_x, dw_h, db, _, *others) = layer.backward()
    weights = layer.weights if "V2" in kind else [torch.cat(layer.weights), layer.biases[0]]
    dw = (dw_x, dw_h) if "V2" in kind else [torch.cat((dw_x, dw_h))]
    inputs = layer.x, *weights, h, *layer.state, h, c, *given, i, j, f, o, tanh_c, layer.mask
    return inputs, (*dw, db, *others)


def gru_forward(_, layer):
    y, r, z, n, hn, h = layer.forward()
    return (layer.x, *layer.weights, *layer.biases, layer.mask, *layer.state), (y, h, z, r, n, hn)


def gru_backward(_, layer):
    (r, z, n, hn, h), given, found = layer.backward()
    return (layer.x, *layer.weights, h, *layer.state, h, *given, z, r, n, hn, layer.mask), found


for name, arrange in (
    ("DynamicRNN", lstm_forward),
    ("DynamicRNNV2", lstm_forward),
    ("DynamicRNNGrad", lstm_backward),
    ("DynamicRNNV2Grad", lstm_backward),
    ("DynamicGRUV2", gru_forward),
    ("DynamicGRUV2Grad", gru_backward),
):

    @samples(name)
    def _(dtype, kind=name, arrange=arrange):
        for sizes, direction in PASSES:
            layer = Layer(kind, dtype, sizes, direction)
            inputs, results = arrange(kind, layer)
            yield Sample(list(inputs), lambda *_, it=results: it, layer.attributes)


@samples("CdistGrad", (F32,))
def _(dtype):
    for order in 0.5, 1.0, 2.0, torch.inf:
        x1, x2, grad = rand((2, 3, 5), dtype), rand((2, 4, 5), dtype), rand((2, 3, 4), dtype)
        expected, _ = gradients(lambda a, b, p=order: torch.cdist(a, b, p), (x1, x2), grad)
        distances = torch.cdist(x1, x2, order)
        inputs = grad[..., None], x1[:, :, None], x2[:, None], distances[..., None]
        yield Sample(
            [it.contiguous() for it in torch.broadcast_tensors(*inputs)],
            lambda *_, it=expected: it,
            {"p": -1.0 if order == torch.inf else order},
        )
