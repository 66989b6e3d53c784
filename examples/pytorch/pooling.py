"""Builds the operator in pooling.cpp, and calls it: python pooling.py [DEVICE]"""

import sys
from pathlib import Path

import torch
from foothill.torch import OpBuilder

pooling = OpBuilder("pooling", [Path(__file__).with_name("pooling.cpp")]).load()

device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
first = torch.tensor([[1.0, -2.0], [3.0, -4.0]], device=device)
second = torch.tensor([[5.0, -6.0]], device=device)
print(pooling.pool_rows([first, second], 0.25).tolist())
