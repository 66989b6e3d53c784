import torch

from tests.harness import ALL_FLOATS, CLOSE, EXACT, FLOATS, Out, Refusal, entry

from .row_samples import (
    ROW_SHAPES,
    last_dims,
    output_gradient,
    parameter_dtype,
    special_rows,
    sum_over_rows,
    wide,
    with_sum_dtype,
)


def wide_rms_norm(x, gamma, epsilon):
    x = x.to(wide(x.dtype))
    rstd = torch.rsqrt(x.square().mean(last_dims(gamma.dim()), keepdim=True) + epsilon)
    return torch.rms_norm(x, gamma.shape, gamma.to(x.dtype), epsilon), rstd


def rms_norm(x, gamma, epsilon):
    y, rstd = wide_rms_norm(x, gamma, epsilon)
    return y.to(x.dtype), rstd


def rms_samples(*names):
    def sample(g, x, row_shape):
        gamma = g.tensor(row_shape, parameter_dtype(g, x.dtype))
        others = {name: g.tensor(x.shape, x.dtype) for name in names[1:]}
        return {names[0]: x, **others, "gamma": gamma, "epsilon": g.rng.choice([1e-6, 0.25])}

    def samples(g, dtype):
        for leading, row_shape in ROW_SHAPES:
            yield sample(g, g.tensor(leading + row_shape, dtype), row_shape)
        yield sample(g, g.tensor((2, 3, 7), dtype), (7,)) | {"rstdOut": Out(shape=(2, 3))}
        for length in 21, 53:
            yield sample(g, special_rows(g, dtype, length), (length,))

    return samples


def rms_refusals(x):
    return [
        Refusal(rf"gamma is \[4\], but {x} ends in \[5\]", {"gamma": torch.ones(4)}),
        Refusal(rf"gamma is \[1, 3, 5\], but {x} ends in \[3, 5\]", {"gamma": torch.ones(1, 3, 5)}),
        Refusal(r"gamma is \[\], but must have rank 1", {"gamma": torch.ones(())}),
        Refusal("gamma is float16, but must be float32", {"gamma": torch.ones(5).half()}),
    ]


def rstd_refusals(x, name="rstdOut"):
    return [
        Refusal(rf"{name} is \[1, 3\], but {x} has \[3\] rows", {name: Out(torch.float32, (1, 3))}),
        Refusal(f"{name} is float16, but must be float32", {name: Out(torch.float16, (3, 1))}),
    ]


entry(
    "aclnnRmsNorm",
    rms_norm,
    rms_samples("x"),
    ALL_FLOATS,
    refusals=rms_refusals("x") + rstd_refusals("x"),
)


# ---- After an addition ----


def add_rms_norm_cast(x1, x2, gamma, epsilon):
    total = (x1 + x2).to(epsilon.sum_dtype).to(x1.dtype)
    y, rstd = wide_rms_norm(total, gamma, epsilon)
    return y, y.to(x1.dtype), rstd, total


def add_rms_norm(*arguments):
    return add_rms_norm_cast(*arguments)[1:]


def inplace_add_rms_norm(*arguments):
    y, rstd, total = add_rms_norm(*arguments)
    return y, total, rstd


ADD_REFUSALS = [
    *rms_refusals("x1"),
    *rstd_refusals("x1"),
    Refusal(r"x2 is \[5\], but x1 is \[3, 5\]", {"x2": torch.ones(5)}),
    Refusal("x2 is float16, but x1 is float32", {"x2": torch.ones(3, 5).half()}),
]

entry(
    "aclnnAddRmsNorm",
    add_rms_norm,
    with_sum_dtype(rms_samples("x1", "x2")),
    FLOATS,
    accuracy=(CLOSE, CLOSE, EXACT),
    refusals=ADD_REFUSALS,
)
entry(
    "aclnnInplaceAddRmsNorm",
    inplace_add_rms_norm,
    with_sum_dtype(rms_samples("x1Ref", "x2Ref")),
    FLOATS,
    accuracy=(CLOSE, EXACT, CLOSE),
    refusals=rms_refusals("x1Ref") + rstd_refusals("x1Ref"),
)
entry(
    "aclnnAddRmsNormCast",
    add_rms_norm_cast,
    with_sum_dtype(rms_samples("x1", "x2")),
    FLOATS,
    accuracy=(CLOSE, CLOSE, CLOSE, EXACT),
    refusals=[
        *ADD_REFUSALS,
        Refusal("y1Out is float16, but must be float32", {"y1Out": Out(torch.float16, (3, 5))}),
    ],
)


# ---- Gradients ----


def rms_norm_grad(dy, x, rstd, gamma):
    dims, dtype = last_dims(gamma.dim()), x.dtype
    dy, x, gamma = (it.to(rstd.dtype) for it in (dy, x, gamma))
    rstd = rstd.reshape(x.shape[: -len(dims)] + (1,) * len(dims))
    dx = dy * gamma * rstd - x * rstd**3 * (dy * gamma * x).mean(dims, keepdim=True)
    return dx.to(dtype), sum_over_rows(dy * x * rstd, gamma.shape)


def grad_samples(g, dtype):
    for sample in rms_samples("x")(g, dtype):
        rstd = rms_norm(sample["x"], sample["gamma"], sample.pop("epsilon"))[1]
        shape = sample.pop("rstdOut", rstd).shape
        yield sample | {"rstd": rstd.reshape(shape), "dy": output_gradient(g, sample["x"])}


entry(
    "aclnnRmsNormGrad",
    rms_norm_grad,
    grad_samples,
    ALL_FLOATS,
    refusals=[
        *rms_refusals("x"),
        *rstd_refusals("x", "rstd"),
        Refusal(r"dy is \[5\], but x is \[3, 5\]", {"dy": torch.ones(5)}),
        Refusal("dgammaOut is float16", {"dgammaOut": Out(torch.float16, (5,))}),
    ],
)
