import os

import pytest
import torch

# Our threads need the cores, and the CPU's references then do not depend on how many there are.
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seed() -> None:
    torch.manual_seed(0)


@pytest.fixture
def expandable_segments() -> bool:
    return "expandable_segments:True" in os.environ.get("PYTORCH_NPU_ALLOC_CONF", "")
