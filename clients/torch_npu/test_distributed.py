"""torch.distributed with the back end "hccl", under torchrun."""

from pathlib import Path

import pytest

from clients.torch_npu.environment import python
from clients.torch_npu.test_torch_npu import FULL, foothill, run

__all__ = ["foothill"]
WORKER = Path(__file__).with_name("distributed_worker.py")


@pytest.mark.parametrize("ranks", [2, 4] if FULL else [2])
def test_collectives_and_ddp_with_sync_batch_norm(foothill: Path, ranks: int) -> None:
    torchrun = python(), "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"
    meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    command = foothill, "run", "--devices", str(ranks), *torchrun, *meeting, WORKER
    result = run(*command, GLOO_SOCKET_IFNAME="lo")
    assert result.returncode == 0
    assert result.stdout.count(" agrees") == ranks
    assert "foothill:" not in result.stderr
