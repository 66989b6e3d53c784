"""Runs clang-tidy in parallel, once on each source: python -m tools.lint.tidy BUILD SOURCE..."""

import importlib.util
import json
import os
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

CLANG_TIDY = Path(sys.executable).with_name("clang-tidy")
GCC_ONLY = (
    "-fvect-cost-model",
    "-fno-tree-",
    "-fschedule-",
    "-fsched-",
    "-fno-ipa-",
    "--param",
    "-mstringop-",
)


def extension_flags(source: str) -> list[str]:
    """What foothill.torch.OpBuilder adds."""
    torch = importlib.util.find_spec("torch")
    assert torch and torch.origin
    theirs = Path(torch.origin).with_name("include"), sysconfig.get_path("include")
    standard = ["-std=c++20"] if source.endswith(".cpp") else []
    return [*standard, "-Ipython/foothill/torch/include", *(f"-isystem{it}" for it in theirs)]


def client_command(build: Path, source: str) -> dict[str, object]:
    """Programs that the build does not compile, such as the examples, see the public headers."""
    generated = [f"-I{build}/generated/{it}" for it in ("include", "op_proto")]
    arguments = ["cc", "-Iinclude", "-Iinclude/graph", "-Iinclude/ge", *generated, "-c", source]
    if {"torch", "pytorch"} & set(Path(source).parts):
        arguments += extension_flags(source)
    return {"directory": str(Path.cwd()), "file": source, "arguments": arguments}


def preference(entry: dict[str, str]) -> tuple[bool, str]:
    """CMake's order changes from one build directory to the next, and the findings would too."""
    return "ISA_IS_generic" not in entry["command"], entry["command"].partition(" -o ")[2]


def write_database(build: Path, sources: tuple[str, ...]) -> Path:
    """Keeps one command for each source: a kernel's first lane type on the generic ISA.

    That ISA's shim includes no intrinsics, which would take longer to parse than the kernel.
    """
    commands = json.loads((build / "compile_commands.json").read_text())
    chosen = {}
    for entry in sorted(commands, key=preference):
        arguments = [it for it in shlex.split(entry.pop("command")) if not it.startswith(GCC_ONLY)]
        if entry["file"] not in chosen:
            chosen[entry["file"]] = entry | {"arguments": arguments}
    for source in sources:
        chosen.setdefault(str(Path(source).resolve()), client_command(build, source))
    directory = build / "lint"
    directory.mkdir(exist_ok=True)
    (directory / "compile_commands.json").write_text(json.dumps(list(chosen.values())))
    return directory


def is_clean(database: Path, source: str) -> bool:
    command = [str(CLANG_TIDY), "--quiet", "-p", str(database), source]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main(build: str, *sources: str) -> int:
    check = partial(is_clean, write_database(Path(build), sources))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return int(False in list(pool.map(check, sources)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
