"""One two-phase call of an operator, on tensors that are put on the device for it."""

import ctypes
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import torch

from .dtypes import ACL_DTYPES, PAIRS
from .layouts import FILLER, Layout, bytes_of, dense, in_nibbles, tensor_from, with_dense_rows
from .library import DEVICE_TO_HOST, HOST_TO_DEVICE, OPERATORS

PLAIN_TYPES = {
    "bool": ctypes.c_bool,
    "int": ctypes.c_int,
    "int8": ctypes.c_int8,
    "int64": ctypes.c_int64,
    "uint64": ctypes.c_uint64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}
FORMAT_ND = 2


@dataclass(frozen=True)
class Out:
    """An output tensor. In a sample, what is left out is taken from the reference's result."""

    dtype: torch.dtype = None
    shape: tuple = None


def members(name, value):
    """An argument under its name, or the members of a list under theirs, such as `out[2]`."""
    if isinstance(value, list | tuple):
        return {f"{name}[{index}]": it for index, it in enumerate(value)}
    return {name: value}


def flattened(arguments):
    """The arguments, with each list's members in its place."""
    return {
        key: it for name, value in arguments.items() for key, it in members(name, value).items()
    }


def array(c_type, values):
    return (c_type * len(values))(*values)


def scalar_storage(value):
    """As torch_npu sends scalars; a rank-0 tensor gives another dtype."""
    if isinstance(value, torch.Tensor):
        return value
    kinds = {bool: torch.bool, int: torch.int64, float: torch.float64, complex: torch.complex128}
    return torch.tensor(value, dtype=kinds[type(value)])


class Storage:
    """A block of device memory, and what it should hold where no output lies."""

    def __init__(self, library, size):
        self.library = library
        self.expected = np.full(size, FILLER, np.uint8)
        self.address = library.malloc(size)

    def upload(self):
        host = ctypes.c_void_p(self.expected.ctypes.data)
        self.library.copy(self.address, host, self.expected.size, HOST_TO_DEVICE)

    def download(self):
        found = np.empty_like(self.expected)
        host = ctypes.c_void_p(found.ctypes.data)
        self.library.copy(host, self.address, found.size, DEVICE_TO_HOST)
        return found


@dataclass
class Placed:
    storage: Storage
    layout: Layout
    shape: tuple
    dtype: torch.dtype

    def window(self, data):
        return self.layout.window(data, self.shape, self.dtype.itemsize)


class Call(ExitStack):
    """Arguments are tensors, Out, Python numbers, lists, strings, dtypes and None, by name.

    `layout(name, shape)` lays each tensor out. `sharing` maps a tensor's name to that of an earlier
    one whose storage it uses.
    """

    def __init__(self, library, name, arguments, layout=None, sharing=None):
        super().__init__()
        self.library = library
        self.operator = OPERATORS[name]
        self.layout = layout or (lambda _, shape: dense(shape))
        self.sharing = sharing or {}
        self.placed = {}
        self.c_arguments = [self.marshal(it, arguments[it.name]) for it in self.operator.parameters]
        self.storages = list({id(it.storage): it.storage for it in self.placed.values()}.values())
        for storage in self.storages:
            storage.upload()
            self.callback(library.free, storage.address)

    def tensor(self, name, value):
        shape = tuple(value.shape)
        layout = self.layout(name, shape)
        if value.dtype in PAIRS:
            layout = with_dense_rows(layout, shape)
        if name in self.sharing:
            storage = self.placed[self.sharing[name]].storage
        else:
            storage = Storage(self.library, layout.length * value.dtype.itemsize)
        placed = self.placed[name] = Placed(storage, layout, shape, value.dtype)
        if isinstance(value, torch.Tensor) and value.numel():
            placed.window(storage.expected)[...] = bytes_of(value)
        if value.dtype in PAIRS:
            layout, shape = in_nibbles(layout, shape)
        return self.library.create(
            "Tensor",
            array(ctypes.c_int64, shape),
            ctypes.c_uint64(len(shape)),
            ACL_DTYPES[value.dtype],
            array(ctypes.c_int64, layout.strides),
            ctypes.c_int64(layout.offset),
            FORMAT_ND,
            array(ctypes.c_int64, [layout.length]),
            ctypes.c_uint64(1),
            storage.address,
        )

    def scalar(self, value):
        storage = scalar_storage(value)
        address = ctypes.c_void_p(storage.data_ptr())
        return self.library.create("Scalar", address, ACL_DTYPES[storage.dtype])

    def descriptor(self, parameter, value):
        def collection(kind, c_type, items):
            return kind, self.library.create(
                kind, array(c_type, items), ctypes.c_uint64(len(items))
            )

        if parameter.kind == "scalar":
            return "Scalar", self.scalar(value)
        if parameter.kind == "ints":
            return collection("IntArray", ctypes.c_int64, value)
        if parameter.kind == "bools":
            return collection("BoolArray", ctypes.c_bool, value)
        if parameter.kind == "scalars":
            return collection("ScalarList", ctypes.c_void_p, [self.scalar(it) for it in value])
        if parameter.is_tensor_list:
            named = members(parameter.name, value).items()
            handles = [None if it is None else self.tensor(name, it) for name, it in named]
            return collection("TensorList", ctypes.c_void_p, handles)
        return "Tensor", self.tensor(parameter.name, value)

    def marshal(self, parameter, value):
        if value is None:
            return ctypes.c_void_p()
        if parameter.kind in PLAIN_TYPES:
            return PLAIN_TYPES[parameter.kind](value)
        if parameter.kind == "dtype":
            return ctypes.c_int(ACL_DTYPES.get(value, value))
        if parameter.kind == "string":
            return ctypes.c_char_p(value.encode())
        kind, handle = self.descriptor(parameter, value)
        self.callback(self.library.call, f"aclDestroy{kind}", handle)
        return handle

    def plan(self):
        """Phase one: the workspace's size and the executor."""
        size, executor = ctypes.c_uint64(), ctypes.c_void_p()
        results = ctypes.byref(size), ctypes.byref(executor)
        self.library.call(f"{self.operator.name}GetWorkspaceSize", *self.c_arguments, *results)
        return size, executor

    def run(self):
        size, executor = self.plan()
        self.workspace_size = size.value
        guard = 64 if size.value else 0
        workspace = Storage(self.library, size.value + guard)
        self.callback(self.library.free, workspace.address)
        workspace.upload()
        stream = self.library.stream
        self.library.call(self.operator.name, workspace.address, size, executor, stream)
        self.library.call("aclrtSynchronizeStream", stream)
        assert (workspace.download()[size.value :] == FILLER).all(), "wrote past the workspace"

    def read(self, written):
        """The named tensors. Fails if a byte of any storage changed outside them."""
        found = {id(storage): storage.download() for storage in self.storages}
        results = {}
        for name in written:
            placed = self.placed[name]
            window = placed.window(found[id(placed.storage)])
            results[name] = tensor_from(window, placed.dtype)
            if window.size:
                placed.window(placed.storage.expected)[...] = window
        for name, placed in self.placed.items():
            untouched = np.array_equal(found[id(placed.storage)], placed.storage.expected)
            assert untouched, f"the storage of {name} changed where no output lies"
        return results


def run(library, name, **arguments):
    """Calls an operator on dense tensors, and returns its outputs under `members`' names."""
    outputs = {it.name: arguments[it.name] for it in OPERATORS[name].parameters if it.is_output}
    with Call(library, name, arguments) as call:
        call.run()
        return call.read([key for key, it in flattened(outputs).items() if it is not None])
