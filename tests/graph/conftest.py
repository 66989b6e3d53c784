import pytest
import torch

from tests.harness.library import EMULATOR


@pytest.fixture(autouse=True)
def seeded_and_local():
    if EMULATOR:
        pytest.skip("results come back through a callback, which an emulated library cannot make")
    torch.manual_seed(0)
