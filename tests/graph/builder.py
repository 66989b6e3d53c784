"""Graphs and sessions, through the C functions that the ge:: classes call."""

import ctypes
from ctypes import POINTER, byref, c_bool, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from dataclasses import dataclass

import torch

from tests.harness.dtypes import ACL_DTYPES
from tests.harness.library import AclError

NCHW, NHWC, ND, NC1HWC0, HWCN = 0, 1, 2, 3, 16
INPUT, OUTPUT = 0, 1
BOOL, INT, TYPE, FLOAT, STRING, INT_LISTS, TENSOR = range(7)
UINT1, UNDEFINED = 30, 28
TORCH_DTYPES = {number: dtype for dtype, number in ACL_DTYPES.items()}


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Shape = structure(rank=c_int64, dims=c_int64 * 16)
Desc = structure(
    type=c_int32,
    format=c_int32,
    has_type=c_bool,
    has_shape=c_bool,
    shape=Shape,
    origin_shape=Shape,
    kept=c_int64 * (4 + 32 + 32),
)
Attribute = structure(
    name=c_char_p, kind=c_int32, is_list=c_bool, count=c_int64, bytes=c_size_t, data=c_char_p
)
Endpoint = structure(node=c_void_p, output=c_int32)
RawGraph = structure(
    name=c_char_p,
    nodes=POINTER(c_void_p),
    node_count=c_size_t,
    outputs=POINTER(Endpoint),
    output_count=c_size_t,
)
RawTensor = structure(desc=Desc, data=c_void_p, bytes=c_size_t, owner=c_void_p)
SUMMARY = "nodes", "nodes_folded", "nodes_removed", "plans_made", "steps", "workspace_bytes"
Summary = structure(**dict.fromkeys(SUMMARY, c_int64))
Receiver = ctypes.CFUNCTYPE(None, POINTER(RawTensor), c_void_p)


@dataclass
class Bits:
    """A tensor of uint1."""

    shape: tuple
    packed: torch.Tensor


def desc(shape=None, dtype=None, layout=ND):
    number = ACL_DTYPES.get(dtype, dtype or 0)
    raw = Shape(len(shape or ()), (c_int64 * 16)(*(shape or ())))
    return Desc(number, layout, dtype is not None, shape is not None, raw)


def bytes_of(tensor):
    return bytes(tensor.contiguous().reshape(-1).view(torch.uint8).numpy())


def raw_tensor(tensor, layout=ND):
    if isinstance(tensor, Bits):
        return RawTensor(desc(tensor.shape, UINT1), tensor.packed.data_ptr(), len(tensor.packed))
    assert tensor.is_contiguous()
    return RawTensor(desc(tensor.shape, tensor.dtype, layout), tensor.data_ptr(), tensor.nbytes)


def attribute(name, value):
    values = value if isinstance(value, list) else [value]
    if isinstance(value, torch.Tensor):
        head = bytes(desc(value.shape, value.dtype)) + bytes(c_size_t(value.nbytes))
        kind, data = TENSOR, head + bytes(-len(head) % 16) + bytes_of(value)
    elif isinstance(value, str):
        kind, data = STRING, value.encode() + b"\0"
    elif isinstance(value, float):
        kind, data = FLOAT, bytes(ctypes.c_float(value))
    else:
        kind = BOOL if isinstance(value, bool) else INT
        data = bytes((c_int64 * len(values))(*values))
    return Attribute(name.encode(), kind, isinstance(value, list), len(values), len(data), data)


@dataclass(frozen=True)
class Port:
    """An output of a node; indexing gives the node's other outputs."""

    node: int
    output: int = 0

    def __getitem__(self, output):
        return Port(self.node, output)


class Graph:
    """A graph in a session of its own, unless it is given another graph's."""

    def __init__(self, library, optimize=True, beside=None):
        self.library, self.c, self.nodes = library, library.c, []
        self.c.foothill_node_create.restype = self.c.foothill_session_create.restype = c_void_p
        library.call("foothill_graph_initialize", None)
        options = (c_char_p * 3)(b"foothill.optimize", b"%d" % optimize)
        self.owns_session = beside is None
        self.session = (
            beside.session if beside else c_void_p(self.c.foothill_session_create(options))
        )
        self.id = beside.id + 1 if beside else 0
        self.data_count = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            self.c.foothill_node_release(c_void_p(node))
        if self.owns_session:
            self.c.foothill_session_destroy(self.session)

    def add(self, kind, *inputs, name=None, **attributes):
        """An input is a port, None, or a tensor that becomes a constant."""
        inputs = [self.const(it) if isinstance(it, torch.Tensor) else it for it in inputs]
        node = Port(self.c.foothill_node_create(name and name.encode(), kind.encode(), True))
        self.nodes.append(node.node)
        for index, source in enumerate(inputs):
            if source:
                self.connect(node, index, source)
        for key, value in attributes.items():
            raw = attribute(key, value)
            self.library.call("foothill_node_set_attribute", c_void_p(node.node), byref(raw), False)
        return node

    def connect(self, node, index, source):
        where = c_void_p(node.node), None, index, c_void_p(source.node), None, source.output
        self.library.call("foothill_node_connect", *where)

    def add_control(self, node, source):
        self.library.call("foothill_node_add_control", c_void_p(node.node), c_void_p(source.node))

    def describe(self, port, described, side=OUTPUT):
        self.library.call(
            "foothill_node_set_desc", c_void_p(port.node), side, port.output, byref(described)
        )
        return port

    def data(self, shape=None, dtype=None, layout=ND, index=None):
        node = self.add("Data", index=self.data_count if index is None else index)
        self.data_count += 1
        return node if shape is None else self.describe(node, desc(shape, dtype, layout))

    def const(self, tensor):
        return self.add("Const", value=tensor)

    def outputs_of(self, node):
        count = self.c.foothill_node_port_count(c_void_p(node.node), OUTPUT)
        return [node[i] for i in range(count)]

    def inferred(self, node):
        """Each output's shape and dtype, by the operator's rule alone."""
        self.library.call("foothill_node_infer", c_void_p(node.node))
        found = [Desc() for _ in self.outputs_of(node)]
        for index, it in enumerate(found):
            self.c.foothill_node_get_desc(c_void_p(node.node), OUTPUT, index, byref(it))
        return [(tuple(it.shape.dims[: it.shape.rank]), TORCH_DTYPES.get(it.type)) for it in found]

    def finish(self, *outputs):
        nodes = (c_void_p * len(self.nodes))(*self.nodes)
        ends = (Endpoint * len(outputs))(*(Endpoint(it.node, it.output) for it in outputs))
        raw = RawGraph(b"graph", nodes, len(nodes), ends, len(ends))
        self.library.call("foothill_session_add", self.session, self.id, byref(raw), None)
        return self

    def compile(self):
        self.library.call("foothill_session_compile", self.session, self.id, None, c_size_t(0))

    def summary(self):
        found = Summary()
        self.library.call("foothill_session_summary", self.session, self.id, byref(found))
        return found

    def receive(self, function, *arguments):
        results = []

        def take(raw, _):
            it = raw.contents
            shape = tuple(it.desc.shape.dims[: it.desc.shape.rank])
            data = torch.empty(it.bytes, dtype=torch.uint8)
            ctypes.memmove(data.data_ptr(), it.data, it.bytes)
            self.c.foothill_tensor_release(c_void_p(it.owner))
            results.append((it.desc.type, shape, data))

        self.library.call(function, self.session, *arguments, Receiver(take), None)
        return [typed(*it) for it in results]

    def run(self, *inputs):
        raw = (RawTensor * len(inputs))(
            *(it if isinstance(it, RawTensor) else raw_tensor(it) for it in inputs)
        )
        return self.receive("foothill_session_run", self.id, raw, c_size_t(len(raw)))

    def variable(self, name):
        return self.receive("foothill_session_variable", name.encode())[0]


def typed(number, shape, data):
    """Fails unless the bytes are exactly those of the shape."""
    if number == UINT1:
        assert len(data) == -(-torch.Size(shape).numel() // 8)
        return Bits(shape, data)
    dtype = TORCH_DTYPES[number]
    return (data.view(dtype) if len(data) else torch.empty(0, dtype=dtype)).reshape(shape)


def refusal(function, *arguments):
    """The engine's message."""
    try:
        function(*arguments)
    except AclError as error:
        return str(error)
    raise AssertionError("the engine did not refuse")
