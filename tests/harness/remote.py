"""The library in another process, under an emulator, behind the interface of ctypes.CDLL.

tests/emulation/server.c is the other end, and describes the messages.
"""

import ctypes
import shlex
import subprocess
import weakref

INTEGERS, REALS = 56, 8
HOST_TO_HOST, DEVICE_TO_HOST = 0, 2


class Request(ctypes.Structure):
    _fields_ = (
        ("function", ctypes.c_char * 64),
        ("integers", ctypes.c_uint64 * INTEGERS),
        ("buffer_sizes", ctypes.c_uint64 * INTEGERS),
        ("reals", ctypes.c_uint64 * REALS),
        ("returns_string", ctypes.c_uint64),
    )


def as_buffer(argument):
    """The memory that a pointer argument leads to, or None if it is passed by value."""
    if isinstance(argument, ctypes.c_char_p):
        return ctypes.create_string_buffer(argument.value)
    if isinstance(argument, ctypes.Array):
        return argument
    return getattr(argument, "_obj", None)  # of ctypes.byref


def encode(name, arguments, returns_string):
    request = Request(name.encode(), returns_string=returns_string)
    reals = [it for it in arguments if isinstance(it, ctypes.c_float | ctypes.c_double)]
    for index, real in enumerate(reals):
        request.reals[index] = int.from_bytes(bytes(real), "little")
    buffers = []
    for index, argument in enumerate(it for it in arguments if it not in reals):
        buffer = as_buffer(argument)
        if buffer is None:
            request.integers[index] = int(getattr(argument, "value", argument) or 0)
        elif ctypes.sizeof(buffer):
            request.buffer_sizes[index] = ctypes.sizeof(buffer)
            buffers.append(buffer)
    return request, buffers


class RemoteFunction:
    def __init__(self, library, name):
        self.library = library
        self.name = name
        self.restype = ctypes.c_int

    def __call__(self, *given):
        arguments = list(given)
        # The only two that get a bare address in this process.
        if self.name == "aclrtMemcpy" and given[4] != HOST_TO_HOST and (size := given[3].value):
            host = 0 if given[4] == DEVICE_TO_HOST else 2
            arguments[host] = (ctypes.c_char * size).from_address(given[host].value)
        elif self.name == "aclCreateScalar":
            size = self.library.aclDataTypeSize(given[1])
            arguments[0] = (ctypes.c_char * size).from_address(given[0].value)

        returns_string = self.restype is ctypes.c_char_p
        request, buffers = encode(self.name, arguments, returns_string)
        process = self.library.process
        process.stdin.writelines([request, *buffers])
        process.stdin.flush()
        result = ctypes.c_uint64()
        for buffer in result, *buffers:
            received = process.stdout.readinto(buffer)
            assert received == ctypes.sizeof(buffer), f"the library died in {self.name}"
        if returns_string:
            return process.stdout.read(result.value)
        return self.restype(result.value).value


class RemoteLibrary:
    def __init__(self, emulator, server, library):
        command = [*shlex.split(emulator), server, library]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        weakref.finalize(self, self.process.communicate)  # ends the input, and waits

    def __getattr__(self, name):
        function = RemoteFunction(self, name)
        setattr(self, name, function)
        return function
