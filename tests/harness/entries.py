"""The registry of operator tests. tests/test_operators.py runs every entry in the same ways."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import torch

from tests import operators

from .accuracy import CLOSE
from .call import Out, members
from .dtypes import STANDARD, widened
from .library import INVALID, OPERATORS

ENTRIES = {}


@dataclass
class Refusal:
    """Changes to an entry's first sample that must be refused, with a pattern for the message."""

    message: str
    changes: dict
    status: int = INVALID


@dataclass
class Entry:
    name: str
    # Takes the operator's inputs in order; returns its outputs in order, None for one not written.
    # An output that is a list of tensors is a list.
    reference: Callable
    # Takes a samples.Generator and a dtype; yields arguments by name. Outputs may be left out.
    samples: Callable
    dtypes: tuple
    # A check from accuracy.py, or a tuple with one for each output.
    accuracy: object = CLOSE
    refusals: tuple = ()
    # By default, every standard dtype that `dtypes` lacks.
    refused_dtypes: tuple = None
    # Whether it asks for no workspace, in any layout, unless its arguments overlap.
    needs_no_workspace: bool = False
    # Whether the output's length depends on data, so that phase one accepts a longer one.
    caller_sizes_output: bool = False

    def __post_init__(self):
        if self.refused_dtypes is None:
            self.refused_dtypes = tuple(it for it in STANDARD if it not in self.dtypes)

    @property
    def parameters(self):
        return OPERATORS[self.name].parameters

    def evaluate(self, sample, prepare):
        results = self.reference(
            *(prepare(sample[it.name]) for it in self.parameters if it.is_input)
        )
        outputs = [it for it in self.parameters if it.is_output]
        is_lone_list = len(outputs) == 1 and outputs[0].is_tensor_list
        if is_lone_list or not isinstance(results, tuple | list):
            results = (results,)
        return dict(zip((it.name for it in outputs), results, strict=True))

    def prepare(self, sample):
        """The complete arguments, and for each output its check, PyTorch's value and the truth."""
        natives = self.evaluate(sample, cloned)
        truths = self.evaluate(sample, widened)
        checks = (
            self.accuracy if isinstance(self.accuracy, tuple) else [self.accuracy] * len(natives)
        )

        arguments, expectations = dict(sample), {}
        for (name, native), check in zip(natives.items(), checks, strict=True):
            given = sample.get(name, Out())
            if given is None or native is None:
                arguments[name] = sample.get(name)
                continue
            if isinstance(native, list | tuple):
                givens = given if isinstance(given, list) else [given] * len(native)
                arguments[name] = []
                for key, *it in zip(
                    members(name, native), givens, native, truths[name], strict=True
                ):
                    argument, expectations[key] = expected_of(check, *it)
                    arguments[name].append(argument)
            else:
                arguments[name], expectations[name] = expected_of(
                    check, given, native, truths[name]
                )
        return arguments, expectations


def cloned(value):
    if isinstance(value, list):
        return [cloned(item) for item in value]
    return value.clone() if torch.is_tensor(value) else value


def expected_of(check, given, native, truth):
    """One output tensor as an argument, and what is expected of it."""
    shape = tuple(native.shape) if given.shape is None else given.shape
    dtype = given.dtype or native.dtype
    truth = widened(truth.to(widened(dtype)) if dtype.is_complex else truth)
    if dtype.is_floating_point and not truth.is_floating_point():
        truth = truth.real.double() if truth.is_complex() else truth.double()
    argument = Out(dtype, shape) if isinstance(given, Out) else given
    return argument, (check, native.to(dtype).reshape(shape), truth.reshape(shape))


def entry(name, reference, samples, dtypes, **options):
    assert name not in ENTRIES, f"{name} has two entries"
    ENTRIES[name] = Entry(name, reference, samples, dtypes, **options)


def load_entries():
    for module in pkgutil.iter_modules(operators.__path__):
        importlib.import_module(f"{operators.__name__}.{module.name}")
    return ENTRIES
