"""What it means for a result to match the CPU's."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.testing._comparison import default_tolerances
from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride

Tolerance = tuple[float, float]  # relative, absolute


def override_of(operator: Any, dtype: torch.dtype) -> Tolerance:
    """What the OpInfo allows in PyTorch's own tests of eager results."""
    rtol = atol = 0.0
    for info in operator.decorators:
        if getattr(info, "cls_name", None) not in (None, "TestCommon"):
            continue
        for it in getattr(info, "decorators", [info]):
            if isinstance(it, toleranceOverride) and dtype in it.d:
                rtol, atol = max(rtol, it.d[dtype].rtol), max(atol, it.d[dtype].atol)
            elif isinstance(it, precisionOverride) and dtype in it.d:
                atol = max(atol, it.d[dtype])
    return rtol, atol


def form_of(value: Any) -> str:
    return f"{value.dtype}{list(value.shape)}" if torch.is_tensor(value) else type(value).__name__


def as_tensor(value: Any) -> torch.Tensor:
    tensor: torch.Tensor = torch.as_tensor(value).detach().to_dense().resolve_conj()
    return tensor.to(torch.complex64) if tensor.dtype == torch.complex32 else tensor


def wrong_elements(
    found: torch.Tensor, native: torch.Tensor, exact: Callable[[], Any], override: Tolerance
) -> torch.Tensor:
    """Those neither close to the CPU's, nor within twice its worst error against float64."""
    if torch.equal(found, native):
        return torch.tensor(False)
    if not (native.is_floating_point() or native.is_complex()):
        return found != native
    rtol, atol = map(max, default_tolerances(native), override)
    wide = torch.promote_types(native.dtype, torch.float64)
    wrong = ~torch.isclose(found.to(wide), native.to(wide), rtol, atol, equal_nan=True)
    if not wrong.any() or (truth := exact()) is None or as_tensor(truth).shape != native.shape:
        return wrong
    truth = as_tensor(truth).to(wide)

    def in_tolerances(values: torch.Tensor) -> torch.Tensor:
        return (values.to(wide) - truth).abs() / (atol + rtol * truth.abs())

    theirs = in_tolerances(native).nan_to_num(nan=0, posinf=0).max().item()
    is_rounded_truth = torch.isclose(found, truth.to(found.dtype), 0, 0, equal_nan=True)
    return wrong & ~(in_tolerances(found) <= max(1, 2 * theirs)) & ~is_rounded_truth


def form_mismatch(found: list[Any], native: list[Any]) -> str | None:
    ours, theirs = list(map(form_of, found)), list(map(form_of, native))
    return None if ours == theirs else f"gives {ours}, and the CPU {theirs}"


def value_mismatch(
    found: list[Any], native: list[Any], exact: Callable[[int], Any], override: Tolerance
) -> str | None:
    """Of the results that have the CPU's shape. `exact` gives one in float64, or None."""
    if len(found) != len(native):
        return form_mismatch(found, native)
    for index, expected in enumerate(native):
        if expected is None:
            continue
        ours, theirs = as_tensor(found[index]), as_tensor(expected)
        if ours.shape != theirs.shape:
            continue
        wrong = wrong_elements(ours, theirs, functools.partial(exact, index), override)
        if wrong.any():
            at = tuple(wrong.nonzero()[0].tolist())
            return (
                f"result {index}: {int(wrong.sum())} of {wrong.numel()} differ; at {at} it is "
                f"{ours[at].item()!r}, and on the CPU {theirs[at].item()!r}"
            )
    return None
