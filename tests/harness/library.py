"""The public C interface, through ctypes."""

import ctypes
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from tools.generate.table import ROOT, read_tables

from .remote import RemoteLibrary

BUILD = Path(os.environ.get("FOOTHILL_BUILD", ROOT / "build")).resolve()
EMULATOR = os.environ.get("FOOTHILL_TEST_EMULATOR")
OPERATORS = {operator.name: operator for operator in read_tables()}

HOST_TO_HOST, HOST_TO_DEVICE, DEVICE_TO_HOST = 0, 1, 2
NULLPTR, INVALID = 161001, 161002
CONSTRUCTORS = "Tensor", "Scalar", "IntArray", "BoolArray", "TensorList", "ScalarList"


class AclError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


def private_core(directory):
    core = BUILD / "lib64/libfoothill.so"
    if EMULATOR:
        return RemoteLibrary(EMULATOR, BUILD / "bin/test_server", core)
    return ctypes.CDLL(shutil.copy(core, directory))


class Library:
    """One running instance of the library, with a device set and a stream.

    Settings are read once, so each instance loads a private copy of the core. That lets one
    process try every ISA, thread count and chip against the same reference.
    """

    def __init__(self, path=None, **settings):
        self.label = " ".join(f"{name}={value}" for name, value in settings.items())
        settings = {f"FOOTHILL_{name.upper()}": str(value) for name, value in settings.items()}
        environment = mock.patch.dict(os.environ, settings, ASCEND_GLOBAL_LOG_LEVEL="4")
        with environment, tempfile.TemporaryDirectory(dir=BUILD) as directory:
            self.c = ctypes.CDLL(path) if path else private_core(directory)
            self.c.aclGetRecentErrMsg.restype = ctypes.c_char_p
            self.call("aclInit", None)
        for name in CONSTRUCTORS:
            getattr(self.c, f"aclCreate{name}").restype = ctypes.c_void_p
        self.call("aclrtSetDevice", 0)
        self.stream = ctypes.c_void_p()
        self.call("aclrtCreateStream", ctypes.byref(self.stream))

    def call(self, name, *arguments):
        if status := getattr(self.c, name)(*arguments):
            raise AclError(status, self.c.aclGetRecentErrMsg().decode())

    def create(self, kind, *arguments):
        handle = getattr(self.c, f"aclCreate{kind}")(*arguments)
        assert handle, self.c.aclGetRecentErrMsg()
        return ctypes.c_void_p(handle)

    def malloc(self, size):
        address = ctypes.c_void_p()
        if size:
            self.call("aclrtMalloc", ctypes.byref(address), ctypes.c_size_t(size), 0)
        return address

    def free(self, address):
        if address:
            self.call("aclrtFree", address)

    def copy(self, to, source, size, kind):
        self.call("aclrtMemcpy", to, ctypes.c_size_t(size), source, ctypes.c_size_t(size), kind)


def available_isas():
    """Best first."""
    found = []
    for isa in "avx512", "avx2", "neon", "generic":
        try:
            Library(isa=isa, threads=1)
        except AclError:
            continue
        found.append(isa)
    return found
