from pathlib import Path

from clients.torch_npu.test_torch_npu import foothill, run, suite

__all__ = ["foothill"]


def test_recurrent_modules(foothill: Path) -> None:
    assert run(foothill, "run", *suite("recurrent.py")).returncode == 0
