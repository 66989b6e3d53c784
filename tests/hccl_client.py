"""HCCL through ctypes, as one rank sees it."""

import contextlib
import ctypes
import os
import struct
from ctypes import byref, c_uint64, c_void_p

import numpy as np

# In the order of HcclDataType.
DTYPES = "i1", "i2", "i4", "f2", "f4", "i8", "u8", "u1", "u2", "u4", "f8", "bfloat16"
SUM, PROD, MAX, MIN = range(4)
E_PARA, E_PTR, E_NOT_SUPPORT, E_TIMEOUT, E_REMOTE = 1, 2, 5, 9, 21
STREAM_FAILED = 507000


class CallError(Exception):
    pass


class Library:
    """Calls raise CallError(status, message). Plain integers are passed as 64 bits."""

    def __init__(self):
        self.core = ctypes.CDLL("libfoothill.so")
        self.core.aclGetRecentErrMsg.restype = ctypes.c_char_p

    def __getattr__(self, name):
        def call(*arguments):
            widened = [c_uint64(it) if isinstance(it, int) else it for it in arguments]
            if status := getattr(self.core, name)(*widened):
                raise CallError(status, self.core.aclGetRecentErrMsg().decode())

        return call


def fails(status, text, function, *arguments):
    try:
        function(*arguments)
    except CallError as error:
        assert error.args[0] == status and text in error.args[1], error.args
    else:
        raise AssertionError(f"no failure with {text!r}")


def made_by(function, *arguments, kind=c_void_p):
    """For a function whose last parameter is its result."""
    result = kind()
    function(*arguments, byref(result))
    return result


def u64s(values):
    return (c_uint64 * len(values))(*map(int, values))


def items(*entries):
    """HcclSendRecvItems."""
    return b"".join(struct.pack("iQQiI", *entry) for entry in entries), len(entries)


class Rank:
    def __init__(self, rank, ranks, mailboxes, barrier):
        self.rank, self.ranks, self.mailboxes, self.barrier = rank, ranks, mailboxes, barrier
        self.api = Library()
        self.api.aclInit(None)
        self.api.aclrtSetDevice(0)
        self.stream = made_by(self.api.aclrtCreateStream)

    def root_info(self):
        if self.rank > 0:
            return self.mailboxes[self.rank].get()
        info = ctypes.create_string_buffer(4108)
        self.api.HcclGetRootInfo(info)
        for mailbox in self.mailboxes[1:]:
            mailbox.put(info.raw)
        return info.raw

    def join(self, info=None):
        info = info or self.root_info()
        self.comm = made_by(self.api.HcclCommInitRootInfo, self.ranks, info, self.rank)
        self.on = self.comm, self.stream
        return self.comm

    def put(self, array):
        address = c_void_p()
        self.api.aclrtMalloc(byref(address), max(array.nbytes, 1), 0)
        if array.size:
            self.api.aclrtMemcpy(address, array.nbytes, array.ctypes.data, array.nbytes, 1)
        return address.value

    def synchronise(self):
        self.api.aclrtSynchronizeStream(self.stream)

    def expect(self, address, expected):
        self.synchronise()
        found = np.empty_like(expected)
        if found.size:
            self.api.aclrtMemcpy(found.ctypes.data, found.nbytes, address, found.nbytes, 2)
        numbers = ~np.isnan(expected)
        assert np.array_equal(np.isnan(found), ~numbers)
        assert found[numbers].tobytes() == expected[numbers].tobytes(), (found, expected)


def listening_addresses():
    """Of this process's TCP sockets, as /proc writes them."""
    own = set()
    for descriptor in os.listdir("/proc/self/fd"):
        with contextlib.suppress(FileNotFoundError):
            own.add(os.readlink(f"/proc/self/fd/{descriptor}"))
    rows = []
    for name in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(name) as table:
            rows += [line.split() for line in table]
    return [it[1].partition(":")[0] for it in rows if it[3] == "0A" and f"socket:[{it[9]}]" in own]
