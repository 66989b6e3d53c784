"""The tables' example values, as C initialisers of each dtype."""

import math
import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache

from .table import TableError


@dataclass(frozen=True)
class Dtype:
    constant: str
    bits: int
    c_type: str = ""  # none: C has no such type, and an array holds its codes
    layout: tuple[int, int, int] | None = None  # exponent bits, mantissa bits, bias
    parts: int = 1


DTYPES = {
    "bool": Dtype("ACL_BOOL", 8, "bool"),
    **{
        f"{sign}int{bits}": Dtype(f"ACL_{sign.upper()}INT{bits}", bits, f"{sign}int{bits}_t")
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
    "float32": Dtype("ACL_FLOAT", 32, "float"),
    "float64": Dtype("ACL_DOUBLE", 64, "double"),
    "complex64": Dtype("ACL_COMPLEX64", 32, "float", parts=2),
    "complex128": Dtype("ACL_COMPLEX128", 64, "double", parts=2),
    "complex32": Dtype("ACL_COMPLEX32", 16, layout=(5, 10, 15), parts=2),
    "float16": Dtype("ACL_FLOAT16", 16, layout=(5, 10, 15)),
    "bfloat16": Dtype("ACL_BF16", 16, layout=(8, 7, 127)),
    "float8_e4m3fn": Dtype("ACL_FLOAT8_E4M3FN", 8, layout=(4, 3, 7)),
    "float8_e5m2": Dtype("ACL_FLOAT8_E5M2", 8, layout=(5, 2, 15)),
    "float8_e8m0": Dtype("ACL_FLOAT8_E8M0", 8, layout=(8, 0, 127)),
    "float6_e3m2": Dtype("ACL_FLOAT6_E3M2", 6, layout=(3, 2, 3)),
    "float6_e2m3": Dtype("ACL_FLOAT6_E2M3", 6, layout=(2, 3, 1)),
    "float4_e2m1": Dtype("ACL_FLOAT4_E2M1", 4, layout=(2, 1, 1)),
    "float4_e1m2": Dtype("ACL_FLOAT4_E1M2", 4, layout=(1, 2, 1)),
    "hifloat8": Dtype("ACL_HIFLOAT8", 8, "uint8_t"),  # given and printed as codes
    "int4": Dtype("ACL_INT4", 4),
    "uint1": Dtype("ACL_UINT1", 1),
}
LONGEST_DEFAULT = 24


def dtype_named(name: str) -> Dtype:
    if name not in DTYPES:
        raise TableError(f"'{name}' is not a dtype")
    return DTYPES[name]


def parse_number(text: str) -> float:
    """Whole numbers stay exact, and true and false stay bool."""
    text = text.strip()
    if text in ("true", "false"):
        return text == "true"
    try:
        return int(text) if re.fullmatch(r"[-+]?\d+", text) else float(text)
    except ValueError:
        raise TableError(f"'{text}' is not a number") from None


def parse_numbers(text: str) -> list[float]:
    return [parse_number(item) for item in text.split(",") if item.strip()]


def literal(value: float, c_type: str) -> str:
    if c_type == "bool":
        return "true" if value else "false"
    if not math.isfinite(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    if c_type in ("float", "double"):
        return repr(float(value)).removesuffix(".0")
    if value != int(value):
        raise TableError(f"{value} is not a whole number")
    return str(int(value))


@cache
def magnitudes(exponent_bits: int, mantissa_bits: int, bias: int) -> list[float]:
    """Indexed by code. The codes of infinity and NaN continue the sequence."""
    steps = 1 << mantissa_bits
    return [
        math.ldexp(bool(exponent) + mantissa / steps, max(exponent, 1) - bias)
        for exponent in range(1 << exponent_bits)
        for mantissa in range(steps)
    ]


def encode(value: float, dtype: Dtype) -> int:
    """The code of the nearest value, with ties to even."""
    if not dtype.layout:
        return int(value) % (1 << dtype.bits)
    known = magnitudes(*dtype.layout)
    if not abs(value) <= known[-1]:
        raise TableError(f"{value} is out of the range of {dtype.constant}")
    above = bisect_left(known, abs(value), lo=1)
    code = min(above - 1, above, key=lambda it: (abs(known[it] - abs(value)), it % 2))
    return code | (value < 0) << dtype.bits - 1


@dataclass(frozen=True)
class TensorValue:
    dtype_name: str
    shape: list[int]
    values: list[float]  # repeated if there are fewer than elements; complex ones in pairs

    @property
    def dtype(self) -> Dtype:
        return DTYPES[self.dtype_name]

    @property
    def count(self) -> int:
        return math.prod(self.shape) * self.dtype.parts

    def initialiser(self) -> tuple[str, list[str]]:
        """The C type of an array's elements, and the elements."""
        dtype = self.dtype
        if dtype.c_type:
            return dtype.c_type, [literal(value, dtype.c_type) for value in self.values]
        codes = [encode(value, dtype) for value in self.values]
        if dtype.bits == 16:
            return "uint16_t", [f"{code:#06x}" for code in codes]
        while len(codes) < self.count and len(codes) * dtype.bits % 8:
            codes.append(codes[len(codes) - len(self.values)])
        packed = sum(code << index * dtype.bits for index, code in enumerate(codes))
        size = math.ceil(len(codes) * dtype.bits / 8)
        return "uint8_t", [f"{byte:#04x}" for byte in packed.to_bytes(size, "little")]


def default_values(name: str, count: int, seed: int) -> list[float]:
    """Different for each seed, so that two inputs of an operator are not equal."""
    indices = range(count if count <= LONGEST_DEFAULT else 9)
    if name in ("bool", "uint1"):
        return [int((index + seed) % 3 != 1) for index in indices]
    if "int" in name or name == "hifloat8":
        return [1 + (index + seed) % 3 for index in indices]
    return [0.25 + (5 * index + 2 * seed) % 9 / 16 for index in indices]


def parse_tensor(text: str, seed: int, is_input: bool) -> TensorValue:
    """Reads float32[2,3] or int32[2]{0,1}."""
    match = re.fullmatch(r"(\w+)\[([\d, ]*)\](?:\{(.*)\})?", text)
    if not match:
        raise TableError(f"'{text}' is not a tensor such as float32[2,3] or int32[2]{{0,1}}")
    shape = [int(extent) for extent in parse_numbers(match[2])]
    count = math.prod(shape) * dtype_named(match[1]).parts
    values = parse_numbers(match[3] or "")
    if len(values) > count:
        raise TableError(f"'{text}' has more values than elements")
    if is_input and not values:
        values = default_values(match[1], count, seed)
    return TensorValue(match[1], shape, values)
