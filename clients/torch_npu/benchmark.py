"""Times models on both devices, in turn and with the same threads. Run it under `foothill run`."""

import argparse
import copy
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from clients.torch_npu.networks import Transformer, convolutional_network
from clients.torch_npu.pretrained import DISTILBERT, GPT2, RESNET, load
from clients.torch_npu.suite.accuracy import precision

# Without these, the CPU pays page faults for every large result, and our ratios are inflated.
MALLOC_SETTINGS = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "8000000000"}
# Long enough for the other side's spinning threads to fall asleep.
REST_SECONDS = 0.02
SIDES = [
    ("cpu", torch.float32),
    ("npu", torch.float32),
    ("npu", torch.float16),
    ("npu", torch.bfloat16),
]

Step = Callable[[torch.dtype], object]
Workload = Callable[[str], Step]


def inference(run: Callable[[Any, torch.Tensor], Any], model: Any, batch: torch.Tensor) -> Workload:
    def prepare(device: str) -> Step:
        placed, inputs = copy.deepcopy(model).to(device), batch.to(device)

        def step(dtype: torch.dtype) -> object:
            with torch.no_grad(), precision(device, dtype):
                return run(placed, inputs)

        return step

    return prepare


def training(
    make_optimizer: Callable[..., Any], model: Any, batch: torch.Tensor, labels: torch.Tensor
) -> Workload:
    def prepare(device: str) -> Step:
        placed, inputs, targets = (
            copy.deepcopy(model).to(device),
            batch.to(device),
            labels.to(device),
        )
        optimizer = make_optimizer(placed.train().parameters(), lr=1e-4)

        def step(dtype: torch.dtype) -> None:
            with precision(device, dtype):
                output = placed(inputs)
                loss = functional.cross_entropy(getattr(output, "logits", output), targets)
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()

        return step

    return prepare


def generate(model: Any, prompt: torch.Tensor) -> Any:
    mask = torch.ones_like(prompt)
    return model.generate(
        prompt, attention_mask=mask, min_new_tokens=16, max_new_tokens=16, pad_token_id=0
    )


forward = partial(inference, lambda model, batch: model(batch))
adamw = partial(training, torch.optim.AdamW)
sgd = partial(training, partial(torch.optim.SGD, momentum=0.9))


def integers(bound: int, *shape: int) -> torch.Tensor:
    return torch.randint(bound, shape)


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "gpt2 generate 16 tokens": lambda: inference(generate, load(GPT2), integers(9999, 1, 16)),
    "gpt2 infer 1x128": lambda: forward(load(GPT2), integers(9999, 1, 128)),
    "distilbert infer 4x128": lambda: forward(load(DISTILBERT), integers(9999, 4, 128)),
    "resnet-50 infer 1x224": lambda: forward(load(RESNET), torch.randn(1, 3, 224, 224)),
    "resnet-50 infer 4x224": lambda: forward(load(RESNET), torch.randn(4, 3, 224, 224)),
    "resnet-50 train 2x224": lambda: sgd(
        load(RESNET), torch.randn(2, 3, 224, 224), integers(1000, 2)
    ),
    "transformer train 8x128": lambda: adamw(
        Transformer(4096, 128, 256, 4), integers(4096, 8, 128), integers(4096, 1024)
    ),
    "cnn train 64x32": lambda: sgd(
        convolutional_network(32, 10), torch.randn(64, 3, 32, 32), integers(10, 64)
    ),
}


def seconds(step: Step, dtype: torch.dtype) -> float:
    time.sleep(REST_SECONDS)
    start = time.perf_counter()
    step(dtype)
    torch.accelerator.synchronize()
    return time.perf_counter() - start


def measure(workload: Workload, rounds: int) -> list[float]:
    """Each side's median time, after a round that warms it up."""
    steps = {device: workload(device) for device in ("cpu", "npu")}
    times = [[seconds(steps[device], dtype) for device, dtype in SIDES] for _ in range(rounds + 1)]
    return [statistics.median(side) for side in zip(*times[1:], strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    settings = MALLOC_SETTINGS | {"FOOTHILL_THREADS": str(options.threads)}
    if any(os.environ.get(name) != value for name, value in settings.items()):
        os.execve(sys.executable, sys.orig_argv, os.environ | settings)

    torch.set_num_threads(options.threads)
    print(f"{'':26}{'cpu ms':>9}{'npu ms':>9}{'cpu/npu':>9}{'fp16/fp32':>11}{'bf16/fp32':>11}")
    for name, make in WORKLOADS.items():
        if re.search(options.pattern, name):
            torch.manual_seed(0)
            cpu, npu, fp16, bf16 = measure(make(), options.rounds)
            print(
                f"{name:26}{cpu * 1e3:9.1f}{npu * 1e3:9.1f}{cpu / npu:9.2f}"
                f"{fp16 / npu:11.2f}{bf16 / npu:11.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
