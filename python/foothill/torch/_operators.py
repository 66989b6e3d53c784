"""Declares torch.ops.foothill. Arguments have the names that the aclnn operators' messages use."""

import threading
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from foothill.torch import _autograd
from foothill.torch._builder import OpBuilder
from foothill.torch._gradients import RULES

ADDENDS = "Tensor x1, Tensor x2, Tensor gamma"
CODES = "ScalarType? dtype=None"
MX = f'Tensor? beta=None, float epsilon=1e-6, {CODES}, int scale_alg=0, str round_mode="rint"'

# For each operator, its parameters and the number of its results.
SIGNATURES = {
    "gelu": ('Tensor self, str approximate="none"', 1),
    "gelu_backward": ('Tensor grad, Tensor self, str approximate="none"', 1),
    "softmax": ("Tensor self, int dim", 1),
    "softmax_backward": ("Tensor grad, Tensor output, int dim", 1),
    "log_softmax": ("Tensor self, int dim", 1),
    "log_softmax_backward": ("Tensor grad, Tensor output, int dim", 1),
    "rms_norm": ("Tensor x, Tensor gamma, float epsilon=1e-6", 2),
    "rms_norm_backward": ("Tensor dy, Tensor x, Tensor rstd, Tensor gamma", 2),
    "add_rms_norm": (f"{ADDENDS}, float epsilon=1e-6", 3),
    "add_rms_norm_": ("Tensor(a!) x1, Tensor(b!) x2, Tensor gamma, float epsilon=1e-6", 1),
    "add_rms_norm_cast": (f"{ADDENDS}, float epsilon=1e-6", 4),
    "layer_norm": (
        "Tensor input, int[] normalized_shape, Tensor? weight=None, Tensor? bias=None, "
        "float eps=1e-5",
        3,
    ),
    "layer_norm_backward": (
        "Tensor grad, Tensor input, int[] normalized_shape, Tensor mean, Tensor rstd, "
        "Tensor? weight, bool[3] output_mask",
        3,
    ),
    "add_layer_norm": (f"{ADDENDS}, Tensor beta, Tensor? bias=None, float epsilon=1e-5", 4),
    "rms_norm_quant": (
        "Tensor x, Tensor gamma, Tensor scale, Tensor? offset=None, Tensor? beta=None, "
        f"float epsilon=1e-6, {CODES}",
        1,
    ),
    "rms_norm_backward_quant": (
        "Tensor dy, Tensor x, Tensor rstd, Tensor gamma, Tensor scale, Tensor? offset=None, "
        f"{CODES}",
        2,
    ),
    "add_rms_norm_quant": (
        f"{ADDENDS}, Tensor scale, Tensor? offset=None, float epsilon=1e-6, {CODES}",
        2,
    ),
    "add_rms_norm_dynamic_quant": (
        f"{ADDENDS}, Tensor? smooth_scale=None, Tensor? beta=None, float epsilon=1e-6, {CODES}",
        3,
    ),
    "add_layer_norm_quant": (
        f"{ADDENDS}, Tensor beta, Tensor scale, Tensor? offset=None, Tensor? bias=None, "
        f"float epsilon=1e-5, {CODES}",
        2,
    ),
    "add_layer_norm_dynamic_quant": (
        f"{ADDENDS}, Tensor beta, Tensor? smooth_scale=None, Tensor? bias=None, "
        f"float epsilon=1e-5, {CODES}",
        3,
    ),
    "rms_norm_mx_quant": (f"Tensor x, Tensor gamma, {MX}", 2),
    "add_rms_norm_mx_quant": (f"{ADDENDS}, {MX}", 3),
    "dynamic_quant": (f"Tensor x, Tensor? smooth_scale=None, {CODES}", 2),
    "block_quant": (
        f"Tensor x, int row_block_size=1, int col_block_size=128, float min_scale=0.0, {CODES}",
        2,
    ),
}

# The source only passes arguments on, so optimising it further would just delay the first call.
_builder = OpBuilder(
    "foothill", [Path(__file__).with_name("csrc") / "operators.cpp"], compile_flags=["-O1"]
)
_library = torch.library.Library("foothill", "DEF")  # type: ignore[no-untyped-call]
_retrying = threading.local()


def load() -> ModuleType:
    """Compiles and loads the kernels now, if that is still to do. Returns torch.ops.foothill."""
    return _builder.load()


def _load_and_retry(operator: torch._ops.OpOverload) -> Callable[..., Any]:
    """The kernel for every kind of tensor, until the compiled ones take their kinds over."""

    def kernel(*arguments: Any) -> Any:
        if getattr(_retrying, "active", False):
            tensors = (it for it in arguments if isinstance(it, torch.Tensor))
            kinds = sorted({f"{it.layout} on {it.device}" for it in tensors})
            raise NotImplementedError(
                f"{operator._schema.name} takes plain strided tensors on the CPU or an NPU, but "
                f"was given {' and '.join(kinds)}"
            )
        load()
        _retrying.active = True
        try:
            return operator(*arguments)
        finally:
            _retrying.active = False

    return kernel


def _declare() -> None:
    _autograd.declare_refusal(_library)
    for name, (parameters, results) in SIGNATURES.items():
        schema = f"foothill::{name}", f"({parameters}) -> ({', '.join(['Tensor'] * results)})"
        torch.library.define(*schema, lib=_library, tags=[torch.Tag.pt2_compliant_tag])
        operator = getattr(torch.ops.foothill, name).default
        torch.library.impl(
            operator._schema.name,
            "CompositeExplicitAutograd",
            _load_and_retry(operator),
            lib=_library,
        )
        _autograd.register(_library, operator, RULES.get(name))


_declare()
