"""Our side of a row: its arguments on the device, and its calls timed from C."""

import ctypes
from typing import Any

import torch

from tests.harness.call import FORMAT_ND, Call, array
from tests.harness.dtypes import ACL_DTYPES
from tests.harness.library import HOST_TO_DEVICE

from .registry import Work


class Argument(ctypes.Union):
    _fields_ = (("integer", ctypes.c_int64), ("real", ctypes.c_double))


def as_argument(value: Any) -> Argument:
    if isinstance(value, ctypes.c_float | ctypes.c_double):
        return Argument(real=value.value)
    if isinstance(value, ctypes.c_char_p):
        value = ctypes.cast(value, ctypes.c_void_p)
    return Argument(integer=value.value or 0)


def span(tensor: torch.Tensor) -> int:
    """The elements from the first to the last."""
    steps = zip(tensor.shape, tensor.stride(), strict=True)
    return 1 + sum((extent - 1) * stride for extent, stride in steps) if tensor.numel() else 0


class TimedCall(Call):  # type: ignore[misc]
    """Unlike a test's call, it keeps each tensor's strides, and no copy to check against."""

    def __init__(self, library: Any, timing: ctypes.CDLL, work: Work) -> None:
        self.addresses: dict[str, ctypes.c_void_p] = {}
        self.bytes = 0
        super().__init__(library, work.operator, work.arguments, sharing=work.sharing)
        size, executor = self.plan()
        library.call("aclDestroyAclOpExecutor", executor)
        self.workspace = self.allocate(size.value)
        self.time_calls = timing.time_calls
        self.phases = getattr(timing, f"prepare_{work.operator}"), getattr(library.c, work.operator)
        self.arguments = (Argument * len(self.c_arguments))(*map(as_argument, self.c_arguments))

    def allocate(self, size: int) -> Any:
        address = self.library.malloc(size)
        self.callback(self.library.free, address)
        return address

    def upload(self, value: torch.Tensor) -> Any:
        size = span(value) * value.element_size()
        self.bytes += size
        address = self.allocate(size)
        if size:
            self.library.copy(address, ctypes.c_void_p(value.data_ptr()), size, HOST_TO_DEVICE)
        return address

    def tensor(self, name: str, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            value = torch.empty(value.shape, dtype=value.dtype)
        shared = self.sharing.get(name)
        self.addresses[name] = self.addresses[shared] if shared else self.upload(value)
        return self.library.create(
            "Tensor",
            array(ctypes.c_int64, value.shape),
            ctypes.c_uint64(value.dim()),
            ACL_DTYPES[value.dtype],
            array(ctypes.c_int64, value.stride()),
            ctypes.c_int64(0),
            FORMAT_ND,
            array(ctypes.c_int64, [span(value)]),
            ctypes.c_uint64(1),
            self.addresses[name],
        )

    def time(self, calls: int) -> float:
        """The mean time of that many calls."""
        where = self.workspace, self.library.stream
        mean = self.time_calls(*self.phases, self.arguments, *where, ctypes.c_int64(calls))
        if mean < 0:
            raise RuntimeError(self.library.c.aclGetRecentErrMsg().decode())
        return float(mean)
