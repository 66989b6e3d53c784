"""The unmodified torch-npu wheel on an installation.

Importing the wheel needs an interpreter of its own under `foothill run`, so the tests that use the
device are in suite/, and a second pytest runs them.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from clients.torch_npu.environment import python

ROOT = Path(__file__).resolve().parents[2]
SUITE = Path(__file__).with_name("suite")
FULL = os.environ.get("FOOTHILL_TEST_FULL") == "1"
# Settings that a developer may have exported, and that would change what is tested.
FOREIGN = "FOOTHILL_", "ASCEND_", "TORCH_NPU_", "PYTORCH_NPU_", "TASK_QUEUE_", "PYTEST_"


@pytest.fixture(scope="session")
def foothill(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("installation")
    command = "cmake", "--install", os.environ.get("FOOTHILL_BUILD", "build"), "--prefix", root
    subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
    return root / "bin/foothill"


def run(*command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    """With the CPU fallback off, so that every result is computed by Foothill."""
    environment = {name: it for name, it in os.environ.items() if not name.startswith(FOREIGN)}
    environment |= {"TORCH_NPU_FALLBACK_CPU_DISABLE": "1", "FOOTHILL_TEST_FULL": str(int(FULL))}
    result = subprocess.run(
        command,
        cwd=ROOT,
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=3600 if FULL else 900,
        check=False,
    )
    print(result.stdout, result.stderr)
    return result


def suite(*files: str) -> tuple[str | Path, ...]:
    options = "-q", "-rP", "-p", "no:cacheprovider", "--confcutdir", SUITE
    return python(), "-m", "pytest", *options, *(SUITE / it for it in files)


def test_the_wheels_libraries_and_symbols_resolve(foothill: Path) -> None:
    """Python's own symbols come from the interpreter, which ldd does not load."""
    (packages,) = python().parents[1].glob("lib/python*/site-packages")
    (extension,) = packages.glob("torch_npu/_C.*.so")
    search_path = f"{foothill.parents[1]}/lib64:{packages}/torch/lib"
    result = run("ldd", "-r", extension, LD_LIBRARY_PATH=search_path)
    assert f"{foothill.parents[1]}/lib64/libascendcl.so" in result.stdout
    assert "libtorch_npu.so" in result.stdout
    assert "not found" not in result.stdout + result.stderr
    undefined = re.findall(r"undefined symbol: (\w+)", result.stdout + result.stderr)
    assert "Py_IsInitialized" in undefined
    assert [name for name in undefined if not name.startswith(("Py", "_Py"))] == []


@pytest.mark.parametrize(
    "variables",
    [{}, {"PYTORCH_NPU_ALLOC_CONF": "expandable_segments:True", "TASK_QUEUE_ENABLE": "1"}],
    ids=["default", "expandable segments and the task queue"],
)
def test_device(foothill: Path, variables: dict[str, str]) -> None:
    options = "--devices", "2", "--memory", "512M"
    assert run(foothill, "run", *options, *suite("device.py"), **variables).returncode == 0


def test_models_and_training(foothill: Path) -> None:
    command = *suite("models.py", "training.py"), "-k", "not any_mode and not default_mode"
    assert run(foothill, "run", *command, TORCH_NPU_USE_COMPATIBLE_IMPL="1").returncode == 0


def test_models_and_training_in_the_default_mode(foothill: Path) -> None:
    command = *suite("models.py", "training.py"), "-k", "any_mode or default_mode or tokens"
    assert run(foothill, "run", *command, TASK_QUEUE_ENABLE="1").returncode == 0


def test_operators_by_name(foothill: Path) -> None:
    assert run(foothill, "run", *suite("by_name.py")).returncode == 0


@pytest.mark.skipif(not FULL, reason="slow")
@pytest.mark.parametrize("caching", [True, False])
def test_check_finds_nothing(foothill: Path, caching: bool) -> None:
    """Without torch_npu's cache, each tensor is a block of its own, and the checks are sharper."""
    suppressions = foothill.parents[1] / "share/foothill/torch_npu.supp"
    command = *suite("models.py", "training.py"), "-k", "not real and not default_mode"
    variables = {"TORCH_NPU_USE_COMPATIBLE_IMPL": "1"}
    if not caching:
        variables["PYTORCH_NO_NPU_MEMORY_CACHING"] = "1"
    result = run(foothill, "check", "--suppressions", suppressions, *command, **variables)
    assert result.returncode == 0


@pytest.mark.skipif(not FULL, reason="slow")
def test_profile_lists_the_operators(foothill: Path, tmp_path: Path) -> None:
    command = *suite("training.py"), "-k", "any_mode and float32"
    result = run(foothill, "profile", "--output", tmp_path / "trace.json", *command)
    assert result.returncode == 0
    for operator in "aclnnAddmm", "aclnnFlashAttentionScoreGrad", "aclnnConvolutionBackward":
        assert operator in result.stderr


def test_exit_with_work_queued_is_clean(foothill: Path) -> None:
    program = """if True:
        import torch
        pinned = torch.ones(2**22).pin_memory()
        with torch.npu.stream(torch.npu.Stream()):
            x = pinned.to("npu", non_blocking=True)
            for _ in range(100):
                x = x.sin()
            torch.npu.Event().record()
        print("queued")
    """
    result = run(foothill, "run", python(), "-c", program)
    assert (result.returncode, result.stdout) == (0, "queued\n")
    assert "foothill:" not in result.stderr


def test_a_missing_operator_is_named(foothill: Path) -> None:
    """One that torch_npu looks up in the operator library, and one that it runs by name."""
    program = """if True:
        import torch, torch_npu
        x = torch.ones(4, 4).npu()
        for call in (
            lambda: torch_npu.npu_hans_encode(x, out=(x.int(), x, x, x))[0],
            lambda: torch_npu.npu_iou(x, x),
        ):
            try:
                call().cpu()
            except RuntimeError as error:
                print(error)
    """
    result = run(foothill, "run", python(), "-c", program)
    assert result.returncode == 0
    assert re.search(r"aclnnHansEncode or \w+ not in libopapi.so", result.stdout)
    assert "no graph operator of type Iou" in result.stdout
