"""The results of a run, as JSON lines, so that an interrupted run can go on."""

import json
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

HEADER = json.dumps({"format": "foothill-opinfo", "version": 1})


class Outcome(StrEnum):
    PASSED = "passed"
    SHAPED = "shaped"  # passed, with random or undefined values: only shapes and dtypes compare
    # A result has another dtype or shape than the CPU's. Those that still compare do match.
    OTHER_FORM = "form"
    FAILED = "failed"
    CRASHED = "crashed"  # or hung
    # These three are outside the denominator.
    CPU_FAILS = "cpu fails"
    ON_CPU = "computed on the cpu"
    REJECTED = "rejected by torch_npu"


PASSES = Outcome.PASSED, Outcome.SHAPED
FAILURES = Outcome.OTHER_FORM, Outcome.FAILED, Outcome.CRASHED


class Case(NamedTuple):
    operator: str
    dtype: str
    sample: int
    contiguous: bool


class Result(NamedTuple):
    case: Case
    direction: str  # "forward" or "backward"
    outcome: Outcome
    detail: str = ""


def line_of(result: Result) -> str:
    return json.dumps(result) + "\n"


def read(path: Path) -> list[Result]:
    header, *lines = path.read_text().splitlines()
    if header != HEADER:
        raise ValueError(f"{path} starts with {header!r}, not {HEADER!r}")
    return [
        Result(Case(*case), direction, Outcome(outcome), detail)
        for case, direction, outcome, detail in map(json.loads, lines)
    ]
