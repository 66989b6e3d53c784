"""One operator by its type name, as torch_npu calls it."""

import ctypes
from contextlib import ExitStack
from ctypes import byref, c_int64, c_size_t, c_void_p

import torch

from tests.harness.dtypes import ACL_DTYPES
from tests.harness.library import DEVICE_TO_HOST, HOST_TO_DEVICE

from .builder import ND, UINT1, Bits, typed

HOST = 1


def set_attribute(library, attr, name, value):
    if isinstance(value, list):
        kind, arguments = "ListInt", (len(value), (c_int64 * len(value))(*value))
    else:
        kind, convert = {
            bool: ("Bool", ctypes.c_uint8),
            int: ("Int", c_int64),
            float: ("Float", ctypes.c_float),
            str: ("String", str.encode),
        }[type(value)]
        arguments = (convert(value),)
    library.call(f"aclopSetAttr{kind}", attr, name.encode(), *arguments)


class Operand:
    def __init__(self, library, stack, value, on_host=False, layout=ND):
        self.library = library
        self.number, shape, self.data = -1, (), torch.empty(0)
        if isinstance(value, Bits):
            self.number, shape, self.data = UINT1, value.shape, value.packed
        elif value is not None:
            self.number, shape, self.data = ACL_DTYPES[value.dtype], value.shape, value
        dims = (c_int64 * len(shape))(*shape)
        self.desc = library.create("TensorDesc", self.number, len(dims), dims, layout)
        stack.callback(library.c.aclDestroyTensorDesc, self.desc)
        self.address = c_void_p(self.data.data_ptr())
        if on_host:
            library.call("aclSetTensorPlaceMent", self.desc, HOST)
        else:
            host, self.address = self.address, library.malloc(self.data.nbytes)
            stack.callback(library.free, self.address)
            if self.data.nbytes:
                library.copy(self.address, host, self.data.nbytes, HOST_TO_DEVICE)
        self.buffer = library.create("DataBuffer", self.address, c_size_t(self.data.nbytes))
        stack.callback(library.call, "aclDestroyDataBuffer", self.buffer)

    def read(self):
        c, shape, extent = self.library.c, [], c_int64()
        for dim in range(c.aclGetTensorDescNumDims(self.desc)):
            self.library.call("aclGetTensorDescDimV2", self.desc, c_size_t(dim), byref(extent))
            shape.append(extent.value)
        data = torch.empty(c.aclGetTensorDescSize(self.desc), dtype=torch.uint8)
        if len(data):
            self.library.copy(c_void_p(data.data_ptr()), self.address, len(data), DEVICE_TO_HOST)
        return typed(self.number, tuple(shape), data)


def execute(library, kind, inputs, outputs, attributes, on_host=(), layouts=None):
    """The outputs' values only give their room. Returns the outputs, and the inputs afterwards."""
    for name in "aclCreateTensorDesc", "aclCreateDataBuffer", "aclopCreateAttr":
        getattr(library.c, name).restype = c_void_p
    with ExitStack() as stack:
        attr = c_void_p(library.c.aclopCreateAttr())
        stack.callback(library.c.aclopDestroyAttr, attr)
        for name, value in attributes.items():
            set_attribute(library, attr, name, value)
        given = [
            Operand(library, stack, it, i in on_host, (layouts or {}).get(i, ND))
            for i, it in enumerate(inputs)
        ]
        results = [Operand(library, stack, it) for it in outputs]
        arrays = []
        for side in given, results:
            array = c_void_p * len(side)
            arrays += [len(side), array(*(it.desc for it in side))]
            arrays.append(array(*(it.buffer for it in side)))
        call = "aclopCompileAndExecuteV2", kind.encode(), *arrays, attr, 0, 0, None, library.stream
        library.call(*call)
        library.call("aclrtSynchronizeStream", library.stream)
        after = [
            it if it is None or i in on_host else given[i].read() for i, it in enumerate(inputs)
        ]
        return [it.read() for it in results], after
