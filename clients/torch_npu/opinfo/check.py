"""Runs one sample on both devices, forward and backward."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .compare import form_mismatch, form_of, override_of, value_mismatch
from .journal import Case, Outcome, Result
from .samples import OPERATORS, arguments_of, leaves, mapped, placed, seed_of

# Any call that reached Foothill and failed, or that did not find its operator.
OUR_ERROR = re.compile(r".*(not in libopapi|call acl\w+ failed|error code is|ERR\d+ .*acl api).*")
CPU_FALLBACK = "TORCH_NPU_FALLBACK_CPU_DISABLE"


class Evaluation:
    """A sample on one device. Results come back on the CPU, as flat lists."""

    def __init__(self, case: Case, sample: Any, device: str, widen: bool = False) -> None:
        self.case, self.sample, self.device, self.widen = case, sample, device, widen
        self.inputs: list[torch.Tensor] = []
        self.outputs: list[torch.Tensor] = []

    @functools.cached_property
    def forward(self) -> list[Any]:
        arguments = arguments_of(self.sample, self.case.contiguous)
        args, kwargs = placed(arguments, self.device, self.widen)
        self.inputs = differentiable(leaves((args, kwargs)))
        results = OPERATORS[self.case.operator](*args, **kwargs)
        # This removes what is not unique, such as the signs of singular vectors.
        results = leaves(self.sample.output_process_fn_grad(results))
        self.outputs = differentiable(results)
        return on_cpu(results)

    @functools.cached_property
    def backward(self) -> list[Any]:
        generator = torch.Generator().manual_seed(seed_of(self.case))
        # Multiples of 1/64 are the same numbers in every dtype.
        weights = [
            (torch.randint(-64, 65, it.shape, generator=generator) / 64).to(it.dtype).to(it.device)
            for it in self.outputs
        ]
        gradients = torch.autograd.grad(self.outputs, self.inputs, weights, materialize_grads=True)
        return on_cpu(list(gradients))


def differentiable(values: list[Any]) -> list[torch.Tensor]:
    return [it for it in values if torch.is_tensor(it) and it.requires_grad]


def on_cpu(values: list[Any]) -> list[Any]:
    return [it.detach().cpu() if torch.is_tensor(it) else it for it in values]


def outcome_of_error(error: Exception) -> tuple[Outcome, str]:
    text = str(error)
    if ours := re.search(r"E[A-Z]\d{4}: .*", text) or OUR_ERROR.search(text):
        return Outcome.FAILED, ours[0]
    first_line = text.strip().partition("\n")[0]
    return Outcome.ON_CPU if CPU_FALLBACK in text else Outcome.REJECTED, first_line[:200]


def exact_results(exact: Evaluation, direction: str) -> Callable[[int], Any]:
    def result(index: int) -> Any:
        try:
            return (exact.forward and getattr(exact, direction))[index]
        except (RuntimeError, TypeError, IndexError):
            return None

    return result


def describe(sample: Any) -> str:
    arguments = sample.input, *sample.args, sample.kwargs
    return str(mapped(lambda it: form_of(it) if torch.is_tensor(it) else it, arguments))[:300]


def check(case: Case, sample: Any) -> Iterator[Result]:
    operator = OPERATORS[case.operator]
    cpu, npu = Evaluation(case, sample, "cpu"), Evaluation(case, sample, "npu")
    exact = Evaluation(case, sample, "cpu", widen=True)
    override = override_of(operator, getattr(torch, case.dtype))
    has_values = not operator.has_nondeterministic_output

    for direction in "forward", "backward":
        if direction == "backward" and not (cpu.inputs and cpu.outputs):
            return
        state = torch.get_rng_state()
        try:
            native = getattr(cpu, direction)
        except Exception as error:
            yield Result(case, direction, Outcome.CPU_FAILS, str(error)[:200])
            return
        has_values = has_values and torch.equal(state, torch.get_rng_state())
        try:
            found = getattr(npu, direction)
        except Exception as error:
            outcome, detail = outcome_of_error(error)
            yield Result(case, direction, outcome, f"{detail}; for {describe(sample)}")
            return

        truth = exact_results(exact, direction)
        if has_values and (mismatch := value_mismatch(found, native, truth, override)):
            yield Result(case, direction, Outcome.FAILED, f"{mismatch}; for {describe(sample)}")
            return
        if mismatch := form_mismatch(found, native):
            yield Result(case, direction, Outcome.OTHER_FORM, f"{mismatch}; for {describe(sample)}")
        else:
            yield Result(case, direction, Outcome.PASSED if has_values else Outcome.SHAPED)
        if [it.shape for it in npu.outputs] != [it.shape for it in cpu.outputs]:
            return
