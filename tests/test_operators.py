"""Runs every entry under tests/operators: values, layouts, overlap, threads and bad arguments."""

import math
import re

import pytest
import torch

from tests.harness.accuracy import assert_accurate, differs
from tests.harness.call import Call, Out, flattened
from tests.harness.dtypes import FLOATS, short_name
from tests.harness.entries import load_entries
from tests.harness.layouts import dense, random_layout
from tests.harness.library import INVALID, NULLPTR, OPERATORS, AclError
from tests.harness.samples import FULL, Generator
from tools.generate.table import KINDS

ENTRIES = load_entries()
each_entry = pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)


def test_every_operator_has_an_entry():
    assert set(OPERATORS) == set(ENTRIES)


def is_tensor(value):
    return isinstance(value, torch.Tensor | Out)


def describe(arguments):
    lists = {
        n: it for n, it in arguments.items() if isinstance(it, list) and any(map(is_tensor, it))
    }
    members = flattened(lists)
    return ", ".join(
        f"{name}={short_name(it.dtype)}{list(it.shape)}" if is_tensor(it) else f"{name}={it!r:.60}"
        for name, it in (arguments | members).items()
        if name not in lists
    )


class Case:
    """One sample with its expected results."""

    def __init__(self, entry, sample):
        self.entry = entry
        self.arguments, self.expectations = entry.prepare(sample)

    def run(self, library, layout=None, sharing=None):
        with Call(library, self.entry.name, self.arguments, layout, sharing) as call:
            layouts = {name: it.layout for name, it in call.placed.items()} if layout else "dense"
            self.context = f"{library.label}: {describe(self.arguments)}; {layouts} {sharing or ''}"
            try:
                call.run()
                results = call.read(self.expectations)
            except (AclError, AssertionError) as error:
                raise AssertionError(f"{self.context}: {error}") from None
        if self.entry.needs_no_workspace and not sharing:
            assert call.workspace_size == 0, self.context
        return results

    def check(self, library, layout=None, sharing=None):
        results = self.run(library, layout, sharing)
        for name, (check, native, truth) in self.expectations.items():
            assert_accurate(check, results[name], native, truth, f"{self.context}: {name}")
        return results

    def check_on_all(self, libraries, layout=None):
        for first, *others in libraries.values():
            results = self.check(first, layout)
            for other in others:
                for name, found in self.run(other, layout).items():
                    assert not differs(found, results[name]).any(), f"{self.context}: other bits"

    def check_overlap(self, library, rng):
        """An output on top of an input, or one element beside it, changes nothing."""

        def tensors_of(*kinds):
            chosen = [it.name for it in self.entry.parameters if it.kind in kinds]
            named = flattened({name: self.arguments[name] for name in chosen})
            return {
                name: (tuple(it.shape), it.dtype) for name, it in named.items() if is_tensor(it)
            }

        tensors, outputs = tensors_of("in", "tensors"), tensors_of("out", "outs")
        pairs = [
            (output, source)
            for output in self.expectations
            for source in tensors
            if outputs.get(output) == tensors[source]
        ]
        if not pairs:
            return
        output, source = rng.choice(pairs)
        shared = random_layout(rng, tensors[source][0])
        for shift in 0, 1:
            layouts = {
                source: shared.shifted(0, shared.length + 1),
                output: shared.shifted(shift, 0),
            }
            self.check(
                library,
                lambda name, shape, it=layouts: it.get(name, dense(shape)),
                {output: source},
            )


def fixed_random_layouts(rng):
    chosen = {}
    return lambda name, shape: chosen.setdefault(name, random_layout(rng, shape))


@each_entry
def test_values(entry, libraries, library):
    """All samples in the main dtypes; unless the run is full, a seeded part in the others."""
    for dtype in entry.dtypes:
        g = Generator(entry.name, short_name(dtype))
        samples = list(entry.samples(g, dtype))
        assert samples
        if not FULL and dtype not in (*FLOATS, entry.dtypes[0]):
            samples = [*g.rng.sample(samples[:-1], len(samples) // 4), samples[-1]]
        for sample in samples:
            case = Case(entry, sample)
            if FULL or g.rng.random() < 0.5:
                case.check_on_all(libraries)
            else:
                case.check(library)
            for _ in range(3 if FULL else 1):
                case.check_on_all(libraries, fixed_random_layouts(g.rng))
            if FULL or g.rng.random() < 0.3:
                case.check_overlap(library, g.rng)


def first_case(entry):
    return Case(entry, next(iter(entry.samples(Generator(entry.name), entry.dtypes[0]))))


def assert_refused(library, entry, arguments, status, pattern):
    with Call(library, entry.name, arguments) as call:
        with pytest.raises(AclError) as caught:
            call.plan()
            pytest.fail(f"accepted: {describe(arguments)}")
        call.read([])
    assert caught.value.status == status, caught.value
    assert re.fullmatch(rf"EZ1001: {entry.name}: .*{pattern}.* \({status}\)", str(caught.value))


@each_entry
def test_null_arguments(entry, library):
    arguments = first_case(entry).arguments
    for it in entry.parameters:
        if KINDS[it.kind].importer and not it.optional:
            changed = arguments | {it.name: None}
            assert_refused(library, entry, changed, NULLPTR, f"{it.name} is null")


@each_entry
def test_wrong_shapes(entry, library):
    case = first_case(entry)
    for it in entry.parameters:
        value = case.arguments[it.name]
        if it.kind not in ("in", "out", "inout") or value is None:
            continue
        too_deep = case.arguments | {it.name: Out(value.dtype, (1,) * 9)}
        assert_refused(library, entry, too_deep, INVALID, f"{it.name} has rank 9")
        if it.kind == "out" and it.name in case.expectations and not entry.caller_sizes_output:
            too_large = case.arguments | {it.name: Out(value.dtype, (math.prod(value.shape) + 1,))}
            assert_refused(library, entry, too_large, INVALID, it.name)


def with_dtype(value, old, new):
    if isinstance(value, list):
        return [with_dtype(item, old, new) for item in value]
    if is_tensor(value) and value.dtype == old:
        return Out(new, tuple(value.shape))
    return new if value is old else value


@each_entry
def test_refusals(entry, library):
    arguments = first_case(entry).arguments
    for dtype in (*entry.refused_dtypes, torch.float8_e5m2):
        changed = {name: with_dtype(it, entry.dtypes[0], dtype) for name, it in arguments.items()}
        if dtype not in entry.dtypes:
            assert_refused(library, entry, changed, INVALID, short_name(dtype))
    for refusal in entry.refusals:
        assert_refused(library, entry, arguments | refusal.changes, refusal.status, refusal.message)
