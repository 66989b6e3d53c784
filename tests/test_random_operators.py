"""Every operator that takes a seed: what it draws is independent, and repeats on any threads.

tests/test_random.py looks closer at each distribution, through one of its operators."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
import torch

from tests.harness.call import Out, run
from tests.harness.library import OPERATORS
from tests.test_attention import backward_arguments, forward_arguments
from tests.test_random import assert_frequencies

COUNT = 1 << 17  # several chunks of every kernel
REALS, BYTES = Out(torch.float32, (COUNT,)), Out(torch.uint8, (COUNT // 8,))
RAMP = torch.linspace(1, 2, COUNT)
CELLS = 8


class Draw(NamedTuple):
    arguments: dict
    output: str
    # From that output to numbers of cells, whose probabilities are in proportion to the weights.
    cells: Callable
    weights: tuple = (1,) * CELLS


def eighths(fractions):
    return (fractions * CELLS).long().clamp_max(CELLS - 1)


def normal(target, mean, std):
    def cells(values):
        return eighths(torch.special.ndtr((values - mean) / std))

    return Draw({target: REALS, "mean": mean, "std": std}, target, cells)


def coins(arguments, output, is_heads=torch.Tensor.bool):
    """Heads have the probability 0.7."""
    return Draw(arguments, output, lambda it: is_heads(it).flatten().long(), (3, 7))


def bits(mask):
    return torch.from_numpy(np.unpackbits(mask.numpy(), bitorder="little"))


def attention_weights(name, arrange, output):
    """With equal scores, and identities for the values and dy, the result shows what is kept."""
    eye = torch.eye(32).expand(COUNT // 4096, 4, 32, 32)
    case = {"query": 0 * eye, "key": 0 * eye, "value": eye, "dy": eye, "scale": 1.0}
    case |= {"headNum": 4, "inputLayout": "BNSD", "keepProb": 0.7}
    return {name: coins(arrange(name, case), output)}


MASK = {"shape": [COUNT], "prob": 0.3, "probDataType": torch.float32, "out": BYTES}
DROPOUT = {"input": RAMP, "noiseShape": None, "p": 0.3, "out": REALS, "maskOut": BYTES}
SLOPES = {"noise": REALS, "lower": 0.25, "upper": 0.5, "training": True}
LIKELY = torch.full((COUNT,), 0.7)
CATEGORIES = {"self": torch.arange(1.0, 5).expand(COUNT // 4, 4), "numSamples": 4}
DRAWS = {
    "aclnnInplaceUniform": Draw(
        {"selfRef": REALS, "from": -1, "to": 3}, "selfRef", lambda it: eighths((it + 1) / 4)
    ),
    "aclnnInplaceRandom": Draw(
        {"selfRef": REALS, "from": -3, "to": 5}, "selfRef", lambda it: it.long() + 3
    ),
    "aclnnInplaceRandomWithoutFromTo": Draw(
        {"selfRef": Out(torch.int32, (COUNT,))}, "selfRef", lambda it: it.long() >> 28
    ),
    "aclnnRandperm": Draw(
        {"n": COUNT, "out": Out(torch.int64, (COUNT,))}, "out", lambda it: eighths(it / COUNT)
    ),
    "aclnnInplaceNormal": normal("selfRef", 3, 2),
    "aclnnNormalFloatFloat": normal("out", 3, 2),
    "aclnnNormalTensorFloat": normal("out", RAMP, 2),
    "aclnnNormalFloatTensor": normal("out", 3, RAMP),
    "aclnnNormalTensorTensor": normal("out", -RAMP, RAMP),
    "aclnnSimThreadExponential": Draw(
        {"selfRef": REALS, "count": COUNT, "lambd": math.log(2)},
        "selfRef",
        lambda it: eighths(2**-it),
    ),
    "aclnnInplaceBernoulli": coins({"selfRef": REALS, "prob": 0.7}, "selfRef"),
    "aclnnInplaceBernoulliTensor": coins({"selfRef": REALS, "prob": LIKELY}, "selfRef"),
    "aclnnBernoulliTensor": coins({"self": RAMP, "prob": LIKELY, "out": REALS}, "out"),
    "aclnnMultinomial": Draw(
        CATEGORIES | {"replacement": True, "out": Out(torch.int64, (COUNT // 4, 4))},
        "out",
        torch.flatten,
        (1, 2, 3, 4),
    ),
    "aclnnDropoutGenMask": coins(MASK, "out", bits),
    "aclnnDropoutGenMaskV2": coins(MASK, "out", bits),
    "aclnnDropoutV3": coins(DROPOUT, "out"),
    "aclnnRReluWithNoise": Draw(
        SLOPES | {"self": -RAMP, "out": REALS}, "noise", lambda it: eighths(4 * it - 1)
    ),
    "aclnnInplaceRReluWithNoise": Draw(
        SLOPES | {"selfRef": -RAMP}, "noise", lambda it: eighths(4 * it - 1)
    ),
    **attention_weights("aclnnFlashAttentionScoreV4", forward_arguments, "attentionOut"),
    **attention_weights(
        "aclnnFlashAttentionScoreGradV4", lambda *it: backward_arguments(*it, {}), "dvOut"
    ),
}
SEEDED = [
    name
    for name, operator in OPERATORS.items()
    if any(it.name in ("seed", "seedTensor") for it in operator.parameters)
]


def draw_of(name):
    return DRAWS.get(name) or DRAWS[name.removesuffix("Tensor")]


def drawn(library, name, seed=7, offset=12):
    state = {"seed": seed, "offset": offset}
    if name not in DRAWS:
        state = {f"{key}Tensor": torch.tensor([it]) for key, it in state.items()} | {"offset": 0}
    return run(library, name, **draw_of(name).arguments | state)[draw_of(name).output]


@pytest.mark.parametrize("name", SEEDED)
def test_a_value_is_independent_of_its_neighbour_and_of_other_calls(library, name):
    draw = draw_of(name)
    weights = torch.tensor(draw.weights)

    def assert_independent(first, second):
        pairs = (first * len(weights) + second).bincount(minlength=len(weights) ** 2)
        assert_frequencies(pairs, weights.outer(weights).flatten())

    cells = draw.cells(drawn(library, name))
    assert_independent(cells[::2], cells[1::2])
    assert_independent(*cells.chunk(2))
    for state in {"seed": 8}, {"offset": 16}:
        assert_independent(cells, draw.cells(drawn(library, name, **state)))


@pytest.mark.parametrize("name", SEEDED)
def test_a_seed_and_an_offset_repeat_on_any_number_of_threads(libraries, name):
    first, *others = next(iter(libraries.values()))
    expected = drawn(first, name)
    for library in first, *others:
        assert torch.equal(drawn(library, name), expected)
