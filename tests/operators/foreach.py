"""Each reference is PyTorch's operator on one tensor, member by member."""

import math

import torch

from tests.harness import (
    ALL_FLOATS,
    CLOSE,
    EXACT,
    FLOATS,
    INTS,
    STANDARD,
    Out,
    Refusal,
    entry,
    ulps,
)
from tests.harness.library import NULLPTR, OPERATORS
from tests.harness.samples import FULL

# The members' own operators have the wide samples, so one list of mixed shapes is enough.
SHAPES = ((3, 5), (), (0, 2), (67,), *([(197, 263)] if FULL else []))
REAL = ALL_FLOATS if FULL else (torch.float32, torch.bfloat16)
WHOLE = (*REAL, *(INTS if FULL else (torch.int32,)))
REFUSALS = [Refusal("out has length 1, but .* has length", {"out": [Out(torch.float32, (3, 5))]})]


def tensors(g, dtype, low=None, high=None):
    return [g.tensor(shape, dtype, low, high) for shape in SHAPES]


def numbers(parameter, dtype):
    """A scalar argument in the form that the operator takes."""
    values = [1.5, -0.25, 3.0, 2.0, 0.5] if dtype.is_floating_point else [3, 2, 1, 5, 4]
    values = values[: len(SHAPES)]
    if parameter.kind == "in":
        return torch.tensor(values if parameter.name == "scalars" else values[:1], dtype=dtype)
    return values if parameter.kind == "scalars" else values[0]


def samples_of(name, low=None, high=None):
    def samples(g, dtype):
        yield {
            it.name: tensors(g, dtype, low, high) if it.is_tensor_list else numbers(it, dtype)
            for it in OPERATORS[name].parameters
            if it.is_input
        }

    return samples


def member_by_member(function):
    def member(argument, index):
        if torch.is_tensor(argument):
            return argument[index % len(argument)].item()
        return argument[index] if isinstance(argument, list) else argument

    def reference(*arguments):
        count = max(len(it) for it in arguments if isinstance(it, list))
        return [function(*(member(it, index) for it in arguments)) for index in range(count)]

    return reference


def foreach(name, function, dtypes=REAL, bounds=(), samples=None, refusals=(), **options):
    name = f"aclnnForeach{name}"
    first = next(it.name for it in OPERATORS[name].parameters if it.is_tensor_list)
    hole = Refusal(rf"{first}\[0\] is null", {first: [None] * len(SHAPES)}, NULLPTR)
    entry(
        name,
        member_by_member(function),
        samples or samples_of(name, *bounds),
        dtypes,
        refusals=[*REFUSALS, hole, *refusals],
        refused_dtypes=(),
        **options,
    )


# ---- One list ----

for name in "Abs", "Neg", "Sign":
    foreach(name, getattr(torch, name.lower()), WHOLE, accuracy=EXACT, needs_no_workspace=True)
for name in (
    *("Sqrt", "Reciprocal", "Exp", "Expm1", "Log", "Log2", "Log10", "Log1p", "Sin", "Cos"),
    *("Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Tanh", "Sigmoid", "Erf", "Erfc"),
):
    accuracy = CLOSE if name == "Sigmoid" else ulps()
    foreach(name, getattr(torch, name.lower()), bounds=(-0.5, 1.5), accuracy=accuracy)

ROUNDINGS = {1: torch.round, 2: torch.floor, 3: torch.ceil, 5: torch.trunc, 7: torch.frac}


def rounding_samples(wrap):
    return lambda g, dtype: ({"x": tensors(g, dtype), "roundMode": wrap(it)} for it in ROUNDINGS)


foreach(
    "RoundOffNumber",
    lambda x, mode: ROUNDINGS[mode](x),
    samples=rounding_samples(lambda mode: torch.tensor([mode], dtype=torch.int8)),
    accuracy=EXACT,
    refusals=[Refusal("roundMode is float32", {"roundMode": torch.ones(1)})],
)
foreach(
    "RoundOffNumberV2",
    lambda x, mode: ROUNDINGS[mode](x),
    samples=rounding_samples(int),
    accuracy=EXACT,
    refusals=[Refusal("roundMode is 4", {"roundMode": 4})],
)


def copy_samples(g, dtype):
    yield {"x": tensors(g, dtype)}
    yield {"x": tensors(g, dtype), "out": Out(torch.float64)}


def norm_samples(g, dtype):
    for order in 2, 1, 2.5:
        yield {"x": tensors(g, dtype), "p": order}
    yield {"x": [g.tensor((70001,), dtype)], "p": math.inf, "out": Out(shape=(1,))}


foreach("Copy", torch.clone, (*FLOATS, torch.int64), samples=copy_samples, accuracy=EXACT)
foreach(
    "Norm",
    torch.linalg.vector_norm,
    samples=norm_samples,
    refusals=[Refusal(r"out\[0\] is \[2\]", {"out": [Out(torch.float32, (2,))] * len(SHAPES)})],
)
entry(
    "aclnnForeachZeroInplace",
    member_by_member(torch.zeros_like),
    samples_of("aclnnForeachZeroInplace"),
    STANDARD,
    accuracy=EXACT,
    refusals=[Refusal("x is empty", {"x": []})],
)

# ---- Several operands ----

LONG_SCALAR = Refusal(r"scalar is \[2\], but must have one", {"scalar": torch.ones(2)})
FEW_SCALARS = Refusal("scalars has length 1", {"scalars": [1.0]})
FEW_TENSORS = Refusal("x2 has length 1, but x1", {"x2": [torch.ones(3, 5)]})

for name, function, dtypes, bounds in (
    ("Add", torch.add, WHOLE, ()),
    ("Sub", torch.sub, WHOLE, ()),
    ("Mul", torch.mul, WHOLE, ()),
    ("Div", torch.div, REAL, ()),
    ("Pow", torch.pow, WHOLE, (0, 4)),
    ("Maximum", torch.clamp_min, WHOLE, (-5, 5)),
    ("Minimum", torch.clamp_max, WHOLE, (-5, 5)),
):
    foreach(f"{name}Scalar", function, dtypes, bounds, refusals=[LONG_SCALAR])
    foreach(f"{name}ScalarV2", function, dtypes, bounds, needs_no_workspace=True)
    foreach(f"{name}ScalarList", function, dtypes, bounds, refusals=[FEW_SCALARS])
    if name in ("Add", "Sub"):
        complex_alpha = Refusal("alpha is complex64", {"alpha": torch.ones(1) * 1j})
        for version, refusal in ("List", complex_alpha), ("ListV2", FEW_TENSORS):
            foreach(
                name + version,
                lambda a, b, alpha, it=function: it(a, b, alpha=alpha),
                dtypes,
                refusals=[refusal],
            )
    else:
        foreach(f"{name}List", function, dtypes, bounds, refusals=[FEW_TENSORS])

foreach("PowScalarAndTensor", torch.pow, WHOLE, (0, 4))
foreach("LerpList", torch.lerp, bounds=(-1, 2))
foreach("LerpScalar", torch.lerp)

for name, function, dtypes in ("Addcmul", torch.addcmul, WHOLE), ("Addcdiv", torch.addcdiv, REAL):
    for version, refusal in (
        ("Scalar", LONG_SCALAR),
        ("ScalarV2", FEW_TENSORS),
        ("ScalarList", Refusal(r"scalars is \[1\]", {"scalars": torch.ones(1)})),
    ):
        foreach(
            name + version,
            lambda a, b, c, value, it=function: it(a, b, c, value=value),
            dtypes,
            refusals=[refusal],
        )
