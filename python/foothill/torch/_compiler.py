"""The commands that compile an extension against the installed PyTorch and Foothill."""

import os
import re
import shlex
import subprocess
import sysconfig
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch

import foothill

# Read at import: while one thread first uses sysconfig, it gives the others None.
PYTHON_HEADERS = sysconfig.get_path("include")
PYTHON_ABI = sysconfig.get_config_var("SOABI")


class BuildError(RuntimeError):
    """An extension could not be built or loaded."""


@dataclass(frozen=True)
class Recipe:
    """All that decides a library, apart from the contents of its sources and headers."""

    name: str
    sources: tuple[str, ...]
    compiler: tuple[str, ...]
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...]
    versions: tuple[str, ...]

    def run(self, *arguments: str | Path) -> str:
        command = [*self.compiler, *map(str, arguments)]
        try:
            result = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="surrogateescape",
                check=False,
            )
        except OSError as error:
            raise BuildError(
                f"{self.name} needs a C++ compiler, but {command[0]} cannot be run "
                f"({error.strerror}); install g++ or clang++, or name one in CXX"
            ) from None
        if result.returncode:
            raise BuildError(
                f"{self.name} does not build:\n{shlex.join(command)}\n{result.stderr}".rstrip()
            )
        return result.stdout

    def run_on(self, source: str, *arguments: str | Path) -> str:
        language = ("-x", "c") if source.endswith(".c") else ("-std=c++20",)
        return self.run(*language, *self.compile_flags, *arguments, source)

    def inputs(self) -> list[str]:
        """The sources, and the headers that they include, but for the system's and PyTorch's."""
        rules = "".join(self.run_on(it, "-MM", "-MT", "") for it in self.sources)
        words = re.findall(r"(?:\\[ #]|\S)+", re.sub(r"\\\n|^:", " ", rules, flags=re.MULTILINE))
        names = (re.sub(r"\\([ #])", r"\1", it).replace("$$", "$") for it in words)
        return sorted({*self.sources, *map(os.path.realpath, names)})

    def build(self, library: Path) -> None:
        """Leaves the objects beside the library."""
        objects = [library.with_name(f"{i}.o") for i in range(len(self.sources))]

        def compile_one(source: str, target: Path) -> None:
            self.run_on(source, "-c", "-o", target)

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(compile_one, self.sources, objects))
        self.run("-shared", "-o", library, *objects, *self.link_flags)


def recipe_for(
    name: str,
    sources: Sequence[Path],
    include_dirs: Sequence[Path],
    compile_flags: Sequence[str],
    link_flags: Sequence[str],
) -> Recipe:
    home, torch_root = foothill.home(), Path(torch.__file__).resolve().parent
    ours = *include_dirs, Path(__file__).resolve().with_name("include"), home / "include"
    theirs = (
        torch_root / "include",
        torch_root / "include/torch/csrc/api/include",
        PYTHON_HEADERS,
    )
    return Recipe(
        name,
        sources=tuple(map(str, sources)),
        compiler=tuple(shlex.split(os.environ.get("CXX", "")) or ["c++"]),
        compile_flags=(
            *("-O2", "-fPIC", "-pipe", "-fvisibility=hidden", f"-DTORCH_EXTENSION_NAME={name}"),
            f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
            *(f"-I{it}" for it in ours),
            *(f"-isystem{it}" for it in theirs),
            *compile_flags,
        ),
        link_flags=(
            *link_flags,
            *(f"-L{home}/lib64", "-Xlinker", f"-rpath={home}/lib64", f"-L{torch_root}/lib"),
            *("-Wl,--as-needed", "-lfoothill", "-lc10", "-ltorch_cpu", "-ltorch_python", "-ldl"),
        ),
        versions=(
            str(torch.__version__),
            torch.version.git_version,
            foothill.__version__,
            PYTHON_ABI,
        ),
    )
