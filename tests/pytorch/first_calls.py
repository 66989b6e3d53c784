"""A script: whatever a process's first call is, it loads the kernels and gives the right result.

Each is made in a child that is forked after OpenMP's threads have started.
"""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import foothill.torch  # noqa: F401
import numpy as np
import torch
from torch._subclasses import FakeTensorMode

ops = torch.ops.foothill
torch.set_num_threads(2)
ONES = torch.ones(600, 1024).exp()


def is_uniform(result):
    return np.all(result.numpy() == 1 / 1024)


def large():
    assert is_uniform(ops.softmax(ONES, 1))


def from_threads():
    with ThreadPoolExecutor(4) as pool:
        assert all(map(is_uniform, pool.map(ops.softmax, [ONES] * 4, [1] * 4)))


def with_gradient():
    x = torch.zeros(1, requires_grad=True)
    ops.gelu(x).backward()
    assert x.grad.item() == 0.5


def in_inference_mode():
    with torch.inference_mode():
        assert ops.softmax(torch.zeros(2), 0).tolist() == [0.5, 0.5]


def on_fake_tensors():
    with FakeTensorMode():
        assert ops.rms_norm(torch.empty(3, 8), torch.empty(8))[1].shape == (3, 1)


for first_call in large, from_threads, with_gradient, in_inference_mode, on_fake_tensors:
    child = multiprocessing.get_context("fork").Process(target=first_call)
    child.start()
    child.join(200)
    child.kill()
    assert child.exitcode == 0, first_call
