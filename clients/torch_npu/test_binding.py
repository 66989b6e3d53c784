"""foothill.torch on "npu" tensors."""

import os
import subprocess
from pathlib import Path

import pytest

from clients.torch_npu.environment import python
from clients.torch_npu.test_torch_npu import FULL, ROOT, run, suite


@pytest.fixture(scope="module")
def run_with_package(tmp_path_factory: pytest.TempPathFactory):
    root = tmp_path_factory.mktemp("package")
    build = os.environ.get("FOOTHILL_BUILD", "build")
    install = "cmake", "--install", build, "--component", "python", "--prefix", root
    subprocess.run(install, cwd=ROOT, capture_output=True, check=True)
    foothill = root / "foothill/toolkit/bin/foothill"
    paths = {"PYTHONPATH": str(root), "TORCH_EXTENSIONS_DIR": str(root / "extensions")}

    def run_under_foothill(*command: str | Path, **variables: str):
        return run(foothill, "run", "--devices", "2", *command, **paths, **variables)

    return run_under_foothill


def test_operators(run_with_package) -> None:
    assert run_with_package(*suite("binding.py"), FOOTHILL_STRICT="0").returncode == 0


def test_order_with_the_task_queue_on_the_default_chip(run_with_package) -> None:
    command = *suite("binding.py"), "-k", "not values"
    assert run_with_package(*command, TASK_QUEUE_ENABLE="1").returncode == 0


@pytest.mark.skipif(not FULL, reason="slow")
def test_example(run_with_package) -> None:
    result = run_with_package(python(), "examples/pytorch/pooling.py", "npu")
    assert (result.returncode, result.stdout) == (0, "[3.0, -1.0]\n")
