"""The virtual environment that holds the unmodified wheels. As a script, prints its interpreter."""

import fcntl
import re
import subprocess
import sys
from pathlib import Path

from clients.cache import cache_directory

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
# On x86-64, the default build needs CUDA, and torch_npu refuses to load beside it.
NO_CPU_BUILD = (
    "pip's indexes have no {}; set PIP_EXTRA_INDEX_URL to the CPU index that PyTorch's "
    "installation page gives"
)


def install(interpreter: Path, requirements: str) -> None:
    pip = [str(interpreter), "-m", "pip", "install", "--quiet"]
    torch = re.findall(r"^torch==.*", requirements, re.MULTILINE)[0] + "+cpu"
    if subprocess.run([*pip, "--no-deps", torch], capture_output=True, check=False).returncode:
        raise RuntimeError(NO_CPU_BUILD.format(torch))
    subprocess.run([*pip, "-r", str(REQUIREMENTS)], check=True)


def python() -> Path:
    """Makes the environment, or brings it up to date, if need be."""
    root = cache_directory() / "torch_npu"
    root.mkdir(parents=True, exist_ok=True)
    interpreter, installed = root / "bin/python", root / "installed.txt"
    requirements = REQUIREMENTS.read_text()
    with (root / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text() != requirements:
            subprocess.run([sys.executable, "-m", "venv", root], check=True)
            install(interpreter, requirements)
            installed.write_text(requirements)
    return interpreter


if __name__ == "__main__":
    print(python())
