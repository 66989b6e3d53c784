"""Foothill's fused operators as torch.ops.foothill.*, for CPU tensors and those of torch_npu.

Importing this declares the operators. Their kernels are compiled when the first is called.
"""

from foothill.torch._builder import OpBuilder
from foothill.torch._compiler import BuildError
from foothill.torch._operators import load

__all__ = ["BuildError", "OpBuilder", "load"]
