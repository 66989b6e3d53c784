"""Cases that the back end claims, but for which it asks the library for the wrong thing.

docs/llama_cpp.md lists them too. Each has the outcome that shows its cause, so that any other
failure of the same case is still reported.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class ClientFault:
    cases: str
    outcome: str
    cause: str
    # Whether it fails for some random inputs only.
    by_chance: bool = False

    def covers(self, case: str) -> bool:
        return bool(re.match(self.cases, case))

    def explains(self, case: str, outcome: str) -> bool:
        return self.covers(case) and bool(re.search(self.outcome, outcome))


CLIENT_FAULTS = (
    ClientFault(
        r"ADD\(type=f8_e4m3,",
        "dtype -1",
        "It has no aclDataType for the type, and passes ACL_DT_UNDEFINED.",
    ),
    ClientFault(
        r"CONCAT\(type=q[458]_[01],",
        "^wrong|aclnnCat: ",
        "It describes quantised blocks as elements, with the strides of blocks.",
    ),
    ClientFault(
        r"FLASH_ATTN_EXT\(.*nr23=\[\d+,4\].*mask_ne23=\[2,2\]",
        r"pseShift is \[2, ",
        "ggml repeats a mask of 2 batches over 4, but it passes the mask as it is.",
    ),
    ClientFault(
        r"GET_ROWS\(type=q8_0,.*vs0=1",
        "^wrong",
        "It repacks a whole tensor on upload, and then looks for a view's scales after the view.",
    ),
    ClientFault(
        r"MUL_MAT_\w+\(.*skip=1",
        r"aclnnIndexSelect: index\[\d+\] is -1",
        "ggml marks a skipped expert with -1, which it hands to aclnnIndexSelect as an index.",
        by_chance=True,
    ),
    ClientFault(
        r"SET_ROWS\(type_src=f16,type_dst=f32,",
        "^wrong|must be aligned",
        "It describes the float16 source as float32.",
    ),
    ClientFault(
        r"SWIGLU_CLAMP\(type=bf16,",
        r"ERR = 0\.00000",
        "It stores silu in bfloat16 before multiplying, while its reference rounds once.",
        by_chance=True,
    ),
    ClientFault(
        r"TIMESTEP_EMBEDDING\(.*dim=\d*[13579],",
        "aclnnCat: out is",
        "It joins two halves into an odd width, and leaves out the column of zeros.",
    ),
)

FUSION_FAULT = ClientFault(
    r"\w*RMS_NORM",
    r"aclnnAddRmsNorm: rstd",
    "It reads the outermost stride of rstd from beyond the end of its array of strides.",
)
