"""Long lists whose members share memory, which planning sorts into groups."""

import pytest
import torch

from tests.harness.call import Call, Out, run
from tests.harness.layouts import Layout
from tests.harness.library import AclError

COUNT, WIDTH = 300, 4
VALUES = torch.arange(COUNT * WIDTH, dtype=torch.float32).reshape(COUNT, WIDTH)
OUTPUTS = [f"out[{index}]" for index in range(COUNT)]


def negation_in_one_block(library, place_of_output, interleaved=False):
    """x[i] is the i-th row, or column, of a matrix, and out[i] lies at `place_of_output(i)`."""

    def layout(name, _shape):
        index = int(name[name.index("[") + 1 : -1])
        place = place_of_output(index) if name.startswith("out") else index
        if interleaved:
            return Layout((2 * COUNT,), place, 2 * COUNT * WIDTH)
        return Layout((1,), round(place * WIDTH), 2 * COUNT * WIDTH)

    arguments = {"x": list(VALUES), "out": [Out(torch.float32, (WIDTH,))] * COUNT}
    sharing = dict.fromkeys([*OUTPUTS, *(f"x[{index}]" for index in range(1, COUNT))], "x[0]")
    return Call(library, "aclnnForeachNeg", arguments, layout, sharing)


@pytest.mark.parametrize(
    ("place_of_output", "interleaved", "saves_inputs"),
    [
        (lambda index: index, False, False),
        (lambda index: index, True, False),
        (lambda index: index + COUNT, True, False),
        (lambda index: index + 1, False, True),
        (lambda index: index + 1, True, True),
        (lambda index: index + 0.5, False, True),
        (lambda index: COUNT - 1 - index, False, True),
    ],
)
def test_every_member_is_read_before_it_is_overwritten(
    library, place_of_output, interleaved, saves_inputs
):
    with negation_in_one_block(library, place_of_output, interleaved) as call:
        call.run()
        assert torch.equal(torch.stack(list(call.read(OUTPUTS).values())), -VALUES)
        assert (call.workspace_size > 0) == saves_inputs


def test_two_outputs_that_overlap_are_named(library):
    call = negation_in_one_block(library, lambda index: 17 if index == 256 else index)
    with call, pytest.raises(AclError, match=r"out\[17\] and out\[256\] are both written"):
        call.plan()


def test_an_unknown_rounding_mode_in_a_tensor_is_a_fault(library):
    arguments = {"x": [VALUES], "out": [Out(VALUES.dtype, VALUES.shape)]}
    with pytest.raises(AclError, match="roundMode is 4"):
        run(library, "aclnnForeachRoundOffNumber", roundMode=torch.tensor([4]), **arguments)


@pytest.mark.parametrize("shift", [0, -1, 1, 40])
def test_members_that_are_worth_threads(library, shift):
    """Each output lies on its own input, on a neighbour's, or on none. One member is large."""
    count, room = 40, 70000
    x = [torch.arange(room if i == 7 else 4000 + i, dtype=torch.float32) + i for i in range(count)]
    outputs = OUTPUTS[:count]

    def layout(name, _shape):
        place = int(name[name.index("[") + 1 : -1]) + 1 + shift * name.startswith("out")
        return Layout((1,), place * room, (2 * count + 2) * room)

    arguments = {"x": x, "out": [Out(it.dtype, it.shape) for it in x]}
    sharing = dict.fromkeys([*outputs, *(f"x[{index}]" for index in range(1, count))], "x[0]")
    for _ in range(2):  # parallel loops alternate in direction
        with Call(library, "aclnnForeachNeg", arguments, layout, sharing) as call:
            call.run()
            found = call.read(outputs)
        assert all(torch.equal(found[name], -it) for name, it in zip(outputs, x, strict=True))
