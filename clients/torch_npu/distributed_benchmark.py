"""Times all-reduce with "hccl" and with PyTorch's "gloo", in turn. Run it under torchrun."""

import os
import statistics
import time

import torch
import torch.distributed as dist

SIZES = 4, 64 * 2**10, 2**20, 64 * 2**20
ROUNDS = 9
NPU = torch.get_device_module("npu")


def seconds_for(tensor: torch.Tensor, group: dist.ProcessGroup | None, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        dist.all_reduce(tensor, group=group)
    NPU.synchronize()
    return (time.perf_counter() - start) / calls


def main() -> None:
    NPU.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("hccl")
    gloo = dist.new_group(backend="gloo")
    for size in SIZES:
        # Not zeros, whose pages could be shared.
        host = torch.rand(size // 4) * 1e-30
        sides = (host.to("npu"), None), (host, gloo)
        times: tuple[list[float], ...] = [], []
        for _ in range(ROUNDS):
            for (tensor, group), found in zip(sides, times, strict=True):
                dist.barrier(gloo)
                found.append(seconds_for(tensor, group, 1 if size > 2**20 else 10))
        ours, theirs = (statistics.median(it) * 1e3 for it in times)
        if dist.get_rank() == 0:
            print(f"{size:>9} B  hccl {ours:8.3f} ms  gloo {theirs:8.3f} ms  {theirs / ours:5.2f}x")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
