"""Connects the operators to autograd. A derivative that is not known is an error, never a zero.

torch.library.register_autograd would drop the tangents of forward mode without a word. It would
also stop torch.compile at a forward call whose backward is never run.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad


@dataclass(frozen=True)
class Rule:
    # From the arguments and then the results, what the backward pass will need.
    keep: Callable[..., tuple[Any, ...]]
    # From which arguments need one, the results' gradients and what was kept: the gradients of the
    # leading arguments. A result that was not used has None. Autograd converts the dtypes.
    backward: Callable[..., Sequence[Tensor | None]]


def declare_refusal(library: torch.library.Library) -> None:
    """An operator, so that a traced backward pass fails when it runs, and not when it is traced."""

    def refuse(grad: Tensor, shape: Sequence[int], dtype: torch.dtype, name: str) -> Tensor:
        raise NotImplementedError(
            f"{name} has no derivative; detach its arguments, or call it under torch.no_grad()"
        )

    def fake(grad: Tensor, shape: Sequence[int], dtype: torch.dtype, name: str) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=grad.device)

    name = "foothill::_refuse_gradient"
    schema = "(Tensor grad, SymInt[] shape, ScalarType dtype, str name) -> Tensor"
    torch.library.define(name, schema, lib=library)
    torch.library.impl(name, "CompositeExplicitAutograd", refuse, lib=library)
    torch.library.register_fake(name, fake, lib=library)


def _refusal(name: str) -> Rule:
    def keep(*values: Any) -> tuple[Any, ...]:
        return ([(it.shape, it.dtype) if isinstance(it, Tensor) else None for it in values],)

    def backward(needs: Sequence[bool], *values: Any) -> list[Tensor | None]:
        *grads, layouts = values
        grad = next(it for it in grads if it is not None)
        return [
            torch.ops.foothill._refuse_gradient(grad, *layout, name) if needed else None
            for needed, layout in zip(needs, layouts, strict=False)
        ]

    return Rule(keep, backward)


def _below_autograd(operator: Any, keys: Any, arguments: Sequence[Any]) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return operator.redispatch(keys & torch._C._after_autograd_keyset, *arguments)


def _function(operator: torch._ops.OpOverload, rule: Rule) -> Any:
    def forward(ctx: Any, keys: Any, *arguments: Any) -> Any:
        results = _below_autograd(operator, keys, arguments)
        kept = rule.keep(*arguments, *(results if isinstance(results, tuple) else [results]))
        ctx.save_for_backward(*(it if isinstance(it, Tensor) else None for it in kept))
        ctx.others = [None if isinstance(it, Tensor) else it for it in kept]
        ctx.set_materialize_grads(False)
        return results

    def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
        needs = ctx.needs_input_grad[1:]
        kept = (b if a is None else a for a, b in zip(ctx.saved_tensors, ctx.others, strict=True))
        if all(it is None for it in grads):
            return (None,) * len(ctx.needs_input_grad)
        found = rule.backward(needs, *grads, *kept)
        return None, *(found[i] if needed else None for i, needed in enumerate(needs))

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    name = "".join(it.title() for it in operator._schema.name.replace("::", "_").split("_"))
    return type(name, (torch.autograd.Function,), methods)


def _has_tangent(value: object) -> bool:
    if not isinstance(value, Tensor):
        return False
    return forward_ad.unpack_dual(value).tangent is not None  # type: ignore[no-untyped-call]


def register(library: Any, operator: torch._ops.OpOverload, rule: Rule | None) -> None:
    name = operator._schema.name
    function = _function(operator, rule or _refusal(name))
    defaults = [it.default_value for it in operator._schema.arguments]

    def kernel(keys: Any, *arguments: Any) -> Any:
        if forward_ad._current_level >= 0 and any(map(_has_tangent, arguments)):
            raise NotImplementedError(f"{name} has no forward-mode derivative")
        if not (torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments)):
            return _below_autograd(operator, keys, arguments)
        if operator._schema.is_mutable:
            raise NotImplementedError(
                f"{name} works in place and has no derivative; call it under torch.no_grad()"
            )
        # The dispatcher leaves out the last arguments where they have their default values.
        return function.apply(keys, *arguments, *defaults[len(arguments) :])

    library.impl(operator, kernel, "Autograd", with_keyset=True)
