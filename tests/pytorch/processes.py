"""The operators beside other threads, and after a fork."""

import ctypes
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import foothill
import pytest
import torch

from .cases import CASES, Maker, check_results, ops

LARGE = 300, 1024
CASE = next(it for it in CASES if it.operator == "add_rms_norm_dynamic_quant")


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def test_no_thread_of_foothills_is_started_and_aclinit_is_left_to_the_program():
    check_results(CASE, Maker(LARGE))
    assert not [
        it for it in Path("/proc/self/task").glob("*/comm") if "foothill-" in it.read_text()
    ]
    assert ctypes.CDLL(foothill.home() / "lib64/libascendcl.so").aclInit(None) == 0
    check_results(CASE, Maker(LARGE))


def test_bits_depend_on_neither_thread_count_nor_denormal_mode():
    m = Maker(LARGE)
    arguments = m.x() * 1e-39, m.x(), m.statistic(), m.row()
    expected = ops.rms_norm_backward(*arguments)
    assert all(it.any() for it in expected)
    for threads in 1, 3:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(threads == 1)
        found = ops.rms_norm_backward(*arguments)
        torch.set_flush_denormal(False)
        assert all(map(torch.equal, found, expected))


def test_several_python_threads():
    def work(rows):
        arguments = CASE.make(Maker((rows, 1024)))
        first = CASE(*arguments)
        for _ in range(10):
            assert all(map(torch.equal, CASE(*arguments), first))
            with pytest.raises(RuntimeError, match=f"dim is {rows}"):
                ops.softmax(arguments[0], rows)
        check_results(CASE, Maker((rows, 1024)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [3, 70, 300, 301]))


def test_the_gil_is_released():
    """With no forced switches, the other thread can only run while a call is in progress."""
    x, may_run, has_run = torch.ones(LARGE), threading.Event(), []
    thread = threading.Thread(target=lambda: has_run.append(may_run.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        may_run.set()
        for _ in range(100000):
            if has_run:
                break
            ops.gelu(x)
        assert has_run
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_data_loader_workers():
    x = torch.randn(4, *LARGE)
    expected = ops.gelu(x)
    loader = torch.utils.data.DataLoader(
        x, None, num_workers=2, collate_fn=ops.gelu, multiprocessing_context="fork", timeout=200
    )
    assert torch.equal(torch.stack(list(loader)), expected)


def test_a_child_that_keeps_its_parents_thread_count():
    """PyTorch's own parallel operators would hang there, so NumPy compares."""
    x = torch.randn(LARGE)
    expected = ops.gelu(x).numpy()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(int((ops.gelu(x).numpy() != expected).any()))
    )
    child.start()
    child.join(200)
    child.kill()
    assert child.exitcode == 0
