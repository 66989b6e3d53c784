"""Samples and entries for operators of two broadcast operands."""

import numpy as np
import torch

from .call import Out
from .dtypes import REALS, WIDE_UNSIGNED
from .entries import Refusal, entry
from .library import OPERATORS
from .samples import SHAPES

# The first of each pair has the broadcast shape.
BROADCASTS = (
    ((40, 131), (131,)),
    ((40, 131), (40, 1)),
    ((700, 3), (3,)),
    ((700, 3), (700, 1)),
    ((90, 2, 3), (90, 1, 3)),
    ((6, 70), ()),
    ((0, 4), (1,)),
)
MISMATCH = r"do not broadcast: .*\[3, 5\].*"


def through_numpy(function):
    """PyTorch has hardly any operators for its wide unsigned dtypes."""

    def reference(*arguments):
        dtype = next(it.dtype for it in arguments if torch.is_tensor(it))
        own = torch.empty(0, dtype=dtype).numpy().dtype
        arrays = [
            it.numpy() if torch.is_tensor(it) else np.array(it).astype(own) for it in arguments
        ]
        with np.errstate(all="ignore"):
            return torch.from_numpy(np.array(function(*arrays)))

    return reference


def with_numpy(reference, numpy_reference):
    def either(*arguments):
        wide = any(torch.is_tensor(it) and it.dtype in WIDE_UNSIGNED for it in arguments)
        return (through_numpy(numpy_reference) if wide else reference)(*arguments)

    return either


def partner_dtypes(g, dtype, dtypes):
    """Other dtypes to promote with."""
    others = [it for it in dtypes if it not in WIDE_UNSIGNED and it != dtype]
    # PyTorch's answer for a float16 and a rank-0 complex is complex32, which has no arithmetic.
    others = [it for it in others if not (dtype == torch.float16 and it.is_complex)]
    return [] if dtype in WIDE_UNSIGNED else g.rng.sample(others, 2)


def near(g, tensor):
    """Equal to the tensor in about half of its elements."""
    other = g.tensor(tensor.shape, tensor.dtype)
    if tensor.dtype in WIDE_UNSIGNED:
        return torch.from_numpy(
            np.array(np.where(other.numpy() % 2, tensor.numpy(), other.numpy()))
        )
    return torch.where(g.tensor(tensor.shape, torch.bool), tensor, other)


def tensor_pairs(g, dtype, dtypes):
    for shape in SHAPES:
        a = g.tensor(shape, dtype)
        yield a, near(g, a)
    for large, small in BROADCASTS:
        yield g.tensor(large, dtype), g.tensor(small, dtype)
    yield g.tensor((5, 1, 37), dtype), g.tensor((9, 1), dtype)
    yield g.tensor((), dtype), g.tensor((70,), dtype)
    for other in partner_dtypes(g, dtype, dtypes):
        yield g.tensor((9, 70), dtype, -100, 100), g.tensor((9, 70), other, -100, 100)
        yield g.tensor((70,), dtype, -100, 100), torch.tensor(3).to(other)
    specials = g.specials(dtype)
    yield specials[:, None].repeat(1, len(specials)), specials


def scalar_pairs(g, dtype, dtypes):
    scalars = [3, 2] if dtype in WIDE_UNSIGNED else [3, -2]
    if dtype not in WIDE_UNSIGNED and torch.float32 in dtypes:
        scalars += [0.75, -1.5]
    if dtype == torch.bool:
        scalars.append(True)
    for shape in SHAPES:
        yield g.tensor(shape, dtype, -5, 5), g.rng.choice(scalars) if shape != SHAPES[0] else 3
    for scalar in scalars:
        yield g.specials(dtype), scalar


def fits_in_place(target, result):
    return result.shape == target.shape and torch.can_cast(result.dtype, target.dtype)


def binary_entries(names, reference, dtypes, extras=({},), **options):
    """`names` are those of the tensor and the scalar form, each also with Inplace if that exists.

    Samples take turns with the further arguments in `extras`.
    """
    refusals = options.pop("refusals", ())
    in_place_dtypes = options.pop("in_place_dtypes", dtypes)

    def add_entry(name, pairs, dtypes):
        first, second = (it.name for it in OPERATORS[name].parameters[:2])

        def samples(g, dtype):
            for index, (a, b) in enumerate(pairs(g, dtype, dtypes)):
                extra = extras[index % len(extras)]
                if first == "self" or fits_in_place(a, reference(a, b, *extra.values())):
                    yield {first: a, second: b, **extra}

        own = []
        if pairs is tensor_pairs:
            own.append(Refusal(MISMATCH, {second: Out(dtypes[0], (4,))}))
        if pairs is tensor_pairs and first == "selfRef":
            own.append(
                Refusal(
                    r"selfRef is \[3, 5\], but the result is \[2, 3, 5\]",
                    {second: Out(dtypes[0], (2, 1, 1))},
                )
            )
        # A scalar promotes a bool tensor to a dtype that may be accepted.
        lifted = () if pairs is tensor_pairs else (torch.bool,)
        refused = [it for it in (*REALS, torch.complex64) if it not in (*dtypes, *lifted)]
        defaults = {"needs_no_workspace": True, "refused_dtypes": refused}
        entry(name, reference, samples, dtypes, refusals=[*own, *refusals], **defaults | options)

    for name, pairs in zip(names.split(), (tensor_pairs, scalar_pairs), strict=False):
        for full_name in f"aclnn{name}", f"aclnnInplace{name}":
            if full_name in OPERATORS:
                add_entry(full_name, pairs, in_place_dtypes if "Inplace" in full_name else dtypes)
