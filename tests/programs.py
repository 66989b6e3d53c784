"""Builds and runs programs against an installation, as a user would."""

import json
import os
import re
import subprocess
from collections import Counter

LIBRARY_FLAGS = "-lascendcl", "-lnnopbase", "-lopapi"
STRICT_FLAGS = "-Wall", "-Wextra", "-pedantic", "-Werror"


def run(*command, cwd=None, **variables):
    """The program sees only those settings that are given here."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("FOOTHILL_", "ASCEND_", "LD_LIBRARY_PATH"))
    }
    environment = inherited | {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300, check=False
    )


def output_of(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, f"{command}:\n{result.stdout}{result.stderr}"
    return result.stdout


def run_tool(foothill, tool, directory, *arguments, **options):
    """The result of check or faults, and its report if it came so far."""
    path = directory / "report.json"
    result = run(foothill, tool, "--json", path, *arguments, **options)
    return result, json.loads(path.read_text() or "null") if path.exists() else None


def expect_clean(foothill, program, *sweep_options, **variables):
    """The sweep begins with a run under the checker in which nothing fails."""
    result = run(foothill, "faults", "--timeout", "200", *sweep_options, program, **variables)
    assert result.returncode == 0, result.stderr
    assert re.search(r"\b([1-9]\d*) of \1 calls were made to fail", result.stderr), result.stderr


def build_program(installation, source, program, *options):
    """With the toolkit's usual flags. The program will need the installation on its search path."""
    compiler = "c++" if source.suffix == ".cpp" else "cc"
    flags = f"-I{installation}/include", f"-L{installation}/lib64", *LIBRARY_FLAGS
    output_of(compiler, source, "-o", program, *flags, *options)
    return program


def stated_environment(source):
    """The settings that a program's first comment asks for."""
    line = re.search(r"Environment:(.*)", source.partition("*/")[0])
    return dict(re.findall(r"(\w+)=(\S+)", line[1])) if line else {}


RELEASED_BY = {
    "aclInit": "aclFinalize",
    "aclrtSetDevice": "aclrtResetDevice",
    "aclrtMalloc": "aclrtFree",
    "aclrtMallocHost": "aclrtFreeHost",
} | {
    f"{prefix}Create{kind}": f"{prefix}Destroy{kind}"
    for prefix, kinds in {
        "aclrt": ("Context", "Stream", "Event"),
        "acl": ("Tensor", "Scalar", "IntArray", "BoolArray", "TensorList", "ScalarList"),
    }.items()
    for kind in kinds
}


def traced_calls(log):
    """Each call's name, and whether it failed."""
    found = re.findall(r"^\[DEBUG\] foothill: call (\w+)\n(\[ERROR\])?", log, re.MULTILINE)
    return [(name, bool(error)) for name, error in found]


def check_releases(calls, list_sizes):
    """Everything acquired is released, latest first, and no executor is left over."""
    owed, executors, sizes = [], 0, iter(list_sizes)
    for name, failed in calls:
        if name in RELEASED_BY.values():
            assert owed[-1:] == [name], f"{name} was called, but the next are {owed[::-1]}"
            owed.pop()
        elif name in RELEASED_BY and not failed:
            # A list takes over its members, which are the latest of their kind.
            for _ in range(next(sizes) if name.endswith("List") else 0):
                del owed[-1 - owed[::-1].index(RELEASED_BY[name.removesuffix("List")])]
            owed.append(RELEASED_BY[name])
        elif name.endswith("GetWorkspaceSize"):
            executors += not failed
        elif name.startswith("aclnn") or name == "aclDestroyAclOpExecutor":
            executors -= 1
            assert executors >= 0, f"{name} was given an executor that is gone"
    assert not owed, f"never called: {owed[::-1]}"
    assert not executors, "an executor was neither launched nor destroyed"


def check_every_error_path(program, list_sizes=(), **variables):
    """Fails each of the program's calls in turn."""
    variables["ASCEND_GLOBAL_LOG_LEVEL"] = 0
    calls = traced_calls(run(program, **variables).stderr)
    assert calls[0] == ("aclInit", False)
    check_releases(calls, list_sizes)

    seen = Counter()
    for name, _ in calls:
        seen[name] += 1
        failure = f"{name}:{seen[name]}"
        result = run(program, FOOTHILL_FAIL=failure, **variables)
        try:
            assert result.returncode == 1
            assert re.search(r" failed: .*FOOTHILL_FAIL", result.stderr)
            check_releases(traced_calls(result.stderr), list_sizes)
        except AssertionError as error:
            raise AssertionError(f"with FOOTHILL_FAIL={failure}:\n{result.stderr}") from error
