"""Runs llama.cpp's own test-backend-ops on CANN0, which compares each case with ggml's CPU."""

import os
import re
import subprocess
from collections import defaultdict
from pathlib import Path

PASSED = "OK"
VERDICT = re.compile(r"^(.*?)  (\w+\(.*\)): \x1b\[1;3\dm(OK|FAIL)", re.MULTILINE)
LONGEST_ARGUMENT = 100_000


def run(
    front: list[str | Path], *arguments: str | Path, settings: dict[str, str]
) -> subprocess.CompletedProcess[str]:
    """`front` ends in the program, which must not start a debugger when it aborts."""
    environment = os.environ | {"GGML_NO_BACKTRACE": "1", "OMP_WAIT_POLICY": "passive"} | settings
    return subprocess.run(
        [*front, *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


def claimed_cases(front: list[str | Path]) -> dict[str, list[str]]:
    """For each operator, the cases that the back end says it supports, in the order they run.

    The program's `support` mode leaves out cases of several nodes. So this asks for a test on a
    device too small for any, which then lists all that it tried as failures.
    """
    listing = run(front, "test", "-b", "CANN0", settings={"FOOTHILL_MEMORY": "1K"})
    failures = listing.stdout.partition("Failing tests:")[2]
    cases: dict[str, dict[str, None]] = defaultdict(dict)
    for case, operator in re.findall(r"^  ((\w+)\(.*\))$", failures, re.MULTILINE):
        cases[operator][case] = None
    return {operator: list(found) for operator, found in cases.items()}


def next_batch(cases: list[str]) -> list[str]:
    length = 0
    for count, case in enumerate(cases):
        length += len(case) + 1
        if length > LONGEST_ARGUMENT:
            return cases[:count]
    return cases


def run_cases(
    front: list[str | Path], cases: list[str], settings: dict[str, str]
) -> dict[str, str]:
    """PASSED, or what went wrong. After a refusal, which aborts, a new process goes on."""
    outcomes: dict[str, str] = {}
    while batch := next_batch([case for case in cases if case not in outcomes]):
        result = run(front, "test", "-b", "CANN0", "-o", ",".join(batch), settings=settings)
        for detail, case, verdict in VERDICT.findall(result.stdout):
            if verdict == "FAIL" or case not in outcomes:
                outcomes[case] = f"wrong: {detail[-200:]}" if verdict == "FAIL" else verdict
        # The client's caches outlive a case, so an abort counts only at the start of a process.
        if batch[0] not in outcomes:
            messages = re.findall(r"\[ERROR\].*|.*GGML_ASSERT.*", result.stderr)
            cause = messages[0] if messages else result.stderr[-300:]
            outcomes[batch[0]] = f"ended with {result.returncode}: {cause}"
    return outcomes
