"""The operators, and their samples on either device."""

import itertools
import random
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.testing._internal import common_methods_invocations as database
from torch.testing._internal.common_utils import noncontiguous_like

from .journal import Case

DTYPES = "float32", "float16", "bfloat16", "int64", "bool"
OPERATORS: dict[str, Any] = {it.full_name: it for it in database.op_db}


def call_unseeded(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


# The database hides an operator's use of the generator, which is how we tell a random result.
database.wrapper_set_seed = call_unseeded  # type: ignore[attr-defined, assignment]


def seed_of(*labels: object) -> int:
    return zlib.crc32(repr(labels).encode())


def cases(name: str, dtype_name: str, limit: int | None) -> Iterator[tuple[Case, Any]]:
    """Each sample in both layouts; or with a limit, a seeded choice of that many."""
    operator, dtype = OPERATORS[name], getattr(torch, dtype_name)
    if dtype not in operator.supported_dtypes("cpu"):
        return
    differentiable = (
        operator.supports_autograd
        and dtype.is_floating_point
        and dtype in operator.supported_backward_dtypes("cpu")
    )
    seed = seed_of(name, dtype_name)
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    # OpInfo.sample_inputs would inspect the stack, which takes longer than the checks.
    samples = list(operator.sample_inputs_func(operator, "cpu", dtype, differentiable))
    chosen = list(itertools.product(range(len(samples)), (True, False)))
    if limit is not None and limit < len(chosen):
        chosen = sorted(random.Random(seed).sample(chosen, limit))
    for index, contiguous in chosen:
        yield Case(name, dtype_name, index, contiguous), samples[index]


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: mapped(function, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(mapped(function, item) for item in value)
    return function(value)


def leaves(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return leaves(list(value.values()))
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def arguments_of(sample: Any, contiguous: bool) -> Any:
    def spread(value: Any) -> Any:
        is_strided = torch.is_tensor(value) and value.layout == torch.strided
        return noncontiguous_like(value) if is_strided else value  # type: ignore[no-untyped-call]

    arguments = (sample.input, *sample.args), sample.kwargs
    return arguments if contiguous else mapped(spread, arguments)


def copied(tensor: torch.Tensor, device: str, dtype: torch.dtype) -> torch.Tensor:
    """Copies the whole storage, since Tensor.to would close the gaps between the elements."""
    if tensor.layout != torch.strided:
        return tensor.detach().to(device, dtype, copy=True).requires_grad_(tensor.requires_grad)
    plain = tensor.detach().resolve_conj().resolve_neg()
    count = plain.untyped_storage().nbytes() // plain.element_size()
    storage = plain.as_strided((count,), (1,), 0).to(device, dtype, copy=True)
    copy = storage.as_strided(plain.shape, plain.stride(), plain.storage_offset())
    return copy.detach().requires_grad_(tensor.requires_grad)


def placed(arguments: Any, device: str, widen: bool = False) -> Any:
    """A copy of the arguments on a device, and if asked, with all floats as float64."""

    def dtype_for(dtype: torch.dtype) -> torch.dtype:
        is_inexact = dtype.is_floating_point or dtype.is_complex
        return torch.promote_types(dtype, torch.float64) if widen and is_inexact else dtype

    def place(value: Any) -> Any:
        if torch.is_tensor(value):
            return copied(value, device, dtype_for(value.dtype))
        if isinstance(value, torch.dtype):
            return dtype_for(value)
        return device if isinstance(value, str | torch.device) and str(value) == "cpu" else value

    return mapped(place, arguments)
