"""Every case that llama.cpp's CANN back end claims; unless the run is full, a seeded part."""

import math
import random
import re

import pytest

from clients.llama_cpp.backend_ops import PASSED, claimed_cases, run, run_cases
from clients.llama_cpp.build import build, foothill_run
from clients.llama_cpp.client_faults import CLIENT_FAULTS, FUSION_FAULT
from tests.harness.samples import FULL, SEED

# A variant of the build, and its settings. The quick run spares itself the second build.
EAGER = ("cann", {}) if FULL else ("cann_graph", {"GGML_CANN_ACL_GRAPH": "off"})
MODES = {"eager": EAGER, "graphs": ("cann_graph", {})}


def program(variant):
    return [*foothill_run(), build(variant, "test-backend-ops") / "test-backend-ops"]


@pytest.fixture(scope="module")
def claimed():
    return claimed_cases(program("cann_graph"))


def unexplained(outcomes, faults=CLIENT_FAULTS):
    return {
        case: outcome
        for case, outcome in outcomes.items()
        if outcome != PASSED and not any(fault.explains(case, outcome) for fault in faults)
    }


def is_small(case):
    """The client spends its time on filling large tensors with random numbers."""
    shapes = re.findall(r"\[([\d,]+)\]", case)
    sizes = [math.prod(max(int(it), 1) for it in shape.split(",")) for shape in shapes]
    numbers = [int(it) for it in re.findall(r"=(\d+)[,)]", case)]
    return max(sizes, default=0) <= 50_000 and max(numbers, default=0) <= 1024


def seeded_part(cases):
    fit = [it for it in cases if is_small(it) and not any(f.covers(it) for f in CLIENT_FAULTS)]
    chosen = random.Random(SEED).sample(fit, min(len(fit), 3))
    return [it for it in fit if it in chosen]


@pytest.mark.parametrize(("variant", "settings"), MODES.values(), ids=MODES)
def test_claimed_cases(claimed, variant, settings):
    groups = list(claimed.values())
    if not FULL:
        groups = [[case for cases in groups for case in seeded_part(cases)]]
    front, outcomes = program(variant), {}
    for cases in groups:
        outcomes |= run_cases(front, cases, settings)

    assert unexplained(outcomes) == {}
    assert list(outcomes.values()).count(PASSED) > 0.8 * len(outcomes) > 100
    for fault in CLIENT_FAULTS if FULL else ():
        seen = [case for case, outcome in outcomes.items() if fault.explains(case, outcome)]
        assert seen or fault.by_chance, f"no longer happens: {fault.cause}"


@pytest.mark.parametrize(("variant", "settings"), MODES.values(), ids=MODES)
def test_fusion(claimed, variant, settings):
    """The back end's one fusion, of ADD and RMS_NORM, in every case that has both."""
    names = "ADD_RMS_NORM", "ADD_RMS_NORM_MUL", "RMS_NORM_MUL_ADD"
    cases = [case for name in names for case in claimed[name]]
    cases = cases if FULL else seeded_part(cases)
    outcomes = run_cases(program(variant), cases, settings | {"GGML_CANN_OPERATOR_FUSION": "on"})
    assert unexplained(outcomes, (*CLIENT_FAULTS, FUSION_FAULT)) == {}
    assert PASSED in outcomes.values() or not FULL


def test_the_library_is_ours():
    """A call that Foothill is told to fail ends the client."""
    arguments = "test", "-b", "CANN0", "-o", "SQRT"
    assert run(program("cann_graph"), *arguments, settings={}).returncode == 0
    result = run(program("cann_graph"), *arguments, settings={"FOOTHILL_FAIL": "aclnnSqrt:1"})
    assert result.returncode != 0
    assert re.search("aclnnSqrt.*FOOTHILL_FAIL", result.stderr)
