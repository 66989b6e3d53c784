"""One rank under torchrun: torch.distributed's calls, and then DDP with SyncBatchNorm."""

import copy
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.testing import assert_close

BATCH, STEPS = 16, 4


def check_collectives(rank: int, ranks: int) -> None:
    data = [torch.arange(6.0 * ranks) * (it + 1) for it in range(ranks)]
    total, mine = torch.stack(data).sum(0), slice(6 * rank, 6 * rank + 6)

    def own() -> torch.Tensor:
        return data[rank].to("npu")

    dist.all_reduce(x := own(), dist.ReduceOp.AVG)
    assert_close(x.cpu(), total / ranks)
    dist.broadcast(x := own(), 1)
    assert_close(x.cpu(), data[1])
    dist.reduce(x := own(), 0)
    assert_close(x.cpu(), data[rank] if rank else total)
    dist.all_gather(parts := [own() for _ in data], own())
    assert_close([it.cpu() for it in parts], data)
    dist.reduce_scatter(x := torch.empty(6, device="npu"), list(own().chunk(ranks)))
    assert_close(x.cpu(), total[mine])
    dist.scatter(x, None if rank else list(own().chunk(ranks)))
    assert_close(x.cpu(), data[0][mine])
    dist.all_to_all_single(x := own(), own())
    assert_close(x.cpu(), torch.cat([it[mine] for it in data]))

    ring = [
        dist.P2POp(dist.isend, own(), (rank + 1) % ranks),
        dist.P2POp(dist.irecv, x, (rank - 1) % ranks),
    ]
    for work in dist.batch_isend_irecv(ring):
        work.wait()
    assert_close(x.cpu(), data[rank - 1])
    if rank == 0:
        dist.send(own(), 1)
    elif rank == 1:
        dist.recv(x := own(), 0)
        assert_close(x.cpu(), data[0])
    dist.barrier()

    # PyTorch's own Gloo works beside ours.
    dist.all_reduce(x := data[rank].clone(), group=dist.new_group(backend="gloo"))
    assert_close(x, total)


def train(model: nn.Module, images: torch.Tensor, targets: torch.Tensor) -> None:
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    for batch, target in zip(images, targets, strict=True):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(batch), target).backward()  # type: ignore[no-untyped-call]
        optimizer.step()


def check_training(rank: int, ranks: int) -> None:
    """The reference trains on the whole batch, on the CPU. Each rank's part has its own mean."""
    torch.manual_seed(0)
    reference = nn.Sequential(
        nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Tanh(), nn.Flatten(), nn.Linear(8 * 36, 5)
    )
    images = torch.randn(STEPS, BATCH, 3, 8, 8) + torch.linspace(-2, 2, BATCH).view(-1, 1, 1, 1)
    targets = torch.randn(STEPS, BATCH, 5)
    model = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(reference))  # type: ignore[no-untyped-call]
    parallel = nn.parallel.DistributedDataParallel(model.to("npu"), device_ids=[rank])

    train(reference, images, targets)
    train(parallel, images.chunk(ranks, 1)[rank].to("npu"), targets.chunk(ranks, 1)[rank].to("npu"))
    assert_close(model.state_dict(), reference.state_dict(), check_device=False)


def main() -> None:
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    torch.get_device_module("npu").set_device(rank)
    dist.init_process_group("hccl")
    check_collectives(rank, ranks)
    check_training(rank, ranks)
    dist.destroy_process_group()
    print(f"rank {rank} agrees")


if __name__ == "__main__":
    main()
