"""What a program does with the device besides computing."""

import io
import time

import pytest
import torch
import torch_npu
from torch.testing import assert_close
from torch.utils.data import DataLoader, TensorDataset

MIB = 2**20


def assert_equal(found: torch.Tensor, expected: torch.Tensor) -> None:
    assert_close(found.cpu(), expected.cpu(), rtol=0, atol=0)


def count_slowly(to: int) -> torch.Tensor:
    """Queues enough work that the call returns long before the result is there."""
    counter = torch.zeros(4 * MIB, device="npu")
    for _ in range(to):
        counter += 1
    return counter


def test_queries() -> None:
    assert torch_npu.npu.is_available()
    assert torch_npu.npu.device_count() == 2
    assert torch_npu.npu.get_device_name() == "Ascend910B3"
    assert torch_npu.npu.is_bf16_supported()
    assert torch_npu.npu.is_jit_compile_false()
    assert str(torch.accelerator.current_accelerator()) == "npu"
    free, total = torch_npu.npu.mem_get_info()
    assert 0 < free <= total == torch_npu.npu.get_device_properties(0).total_memory == 512 * MIB


def test_second_device() -> None:
    values = torch.arange(1000.0)
    there = values.to("npu:0").to("npu:1") * 2
    assert there.device.index == 1
    assert_equal(there.to("npu:0") + 1, values * 2 + 1)


def test_allocator_reuses_and_returns_memory() -> None:
    torch_npu.npu.empty_cache()
    allocated, free = torch_npu.npu.memory_allocated(), torch_npu.npu.mem_get_info()[0]
    block = torch.empty(64 * MIB, dtype=torch.uint8, device="npu")
    address = block.data_ptr()
    assert torch_npu.npu.memory_allocated() >= allocated + 64 * MIB
    assert torch_npu.npu.mem_get_info()[0] <= free - 40 * MIB
    del block
    assert torch.empty(64 * MIB, dtype=torch.uint8, device="npu").data_ptr() == address
    torch_npu.npu.empty_cache()
    assert torch_npu.npu.memory_allocated() == allocated
    assert torch_npu.npu.mem_get_info()[0] == free


def test_segments_are_as_configured(expandable_segments: bool) -> None:
    """Blocks of an odd size straddle the pieces that an expandable segment is mapped from."""
    blocks = [torch.full((7 * MIB + 3,), float(i), device="npu") for i in range(5)]
    segments = torch_npu.npu.memory_snapshot()
    assert {it["is_expandable"] for it in segments} == {expandable_segments}
    del blocks[1:3]
    torch_npu.npu.empty_cache()
    blocks.append(torch.full((17 * MIB,), 5.0, device="npu"))
    assert [torch.unique(it.cpu()).tolist() for it in blocks] == [[0], [3], [4], [5]]


def test_out_of_memory_is_pytorchs_exception_and_can_be_survived() -> None:
    held = torch.ones(300 * MIB, dtype=torch.uint8, device="npu")
    with pytest.raises(torch.OutOfMemoryError, match="NPU out of memory"):
        held.clone()
    del held
    # This fits only if the allocator gives back what it has cached.
    assert torch.ones(400 * MIB, dtype=torch.uint8, device="npu")[-1].item() == 1
    torch_npu.npu.empty_cache()


def test_a_stream_waits_for_another() -> None:
    side = torch_npu.npu.Stream()
    with torch_npu.npu.stream(side):
        counter = count_slowly(40)
    torch_npu.npu.current_stream().wait_stream(side)
    counter.record_stream(torch_npu.npu.current_stream())
    assert counter.min().item() == 40
    assert side.query()


def test_events_order_and_time_work() -> None:
    start, end = (torch_npu.npu.Event(enable_timing=True) for _ in range(2))
    began = time.monotonic()
    start.record()
    counter = count_slowly(20)
    end.record()
    with torch_npu.npu.stream(torch_npu.npu.Stream()):
        end.wait()
        assert counter.min().item() == 20
    end.synchronize()
    assert end.query()
    assert 0 < start.elapsed_time(end) <= (time.monotonic() - began) * 1000


@pytest.mark.parametrize("pinned", [False, True])
def test_non_blocking_copies_keep_stream_order(pinned: bool) -> None:
    values = torch.randn(4 * MIB)
    source = values.pin_memory() if pinned else values.clone()
    destination = torch.empty(4 * MIB, pin_memory=pinned)
    assert source.is_pinned() == destination.is_pinned() == pinned
    counter = count_slowly(10)
    counter += source.to("npu", non_blocking=True)
    del source
    torch.zeros(4 * MIB, pin_memory=pinned)  # would overwrite the source, were that freed too early
    destination.copy_(counter, non_blocking=True)
    torch_npu.npu.synchronize()
    assert_equal(destination, values + 10)


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float16, torch.bfloat16, torch.int64, torch.uint8, torch.bool]
)
def test_strided_copies_convert(dtype: torch.dtype) -> None:
    values = torch.rand(5, 6, 7).mul(9).round()
    on_device = values.permute(2, 0, 1).to("npu", dtype)[1::2]
    assert_equal(on_device, values.permute(2, 0, 1).to(dtype)[1::2])


@pytest.mark.parametrize(
    "values",
    [
        torch.tensor([[1.5, -2.25], [float("nan"), float("inf")]]),
        torch.tensor([1e-9, 3e9]),
        torch.arange(5000.0).reshape(50, 100),
        torch.arange(5),
        torch.tensor(True),
    ],
)
def test_printing(values: torch.Tensor) -> None:
    def words(tensor: torch.Tensor) -> list[str]:
        return str(tensor).replace("device='npu:0'", "").replace(",", " ").strip(") ").split()

    assert "device='npu:0'" in str(values.to("npu"))
    assert words(values.to("npu")) == words(values)


def test_save_and_load() -> None:
    state = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4)).state_dict()
    state["view"] = torch.randn(6, 8).bfloat16().t()
    file = io.BytesIO()
    torch.save({name: it.to("npu") for name, it in state.items()}, file)
    for location in None, "cpu", "npu:1":
        loaded = torch.load(io.BytesIO(file.getvalue()), map_location=location)
        assert {str(it.device) for it in loaded.values()} == {location or "npu:0"}
        assert_close(loaded, dict(state), rtol=0, atol=0, check_device=False)


def draw() -> torch.Tensor:
    ones = torch.ones(10000, device="npu")
    draws = torch.rand_like(ones), torch.randn_like(ones), torch.dropout(ones, 0.25, train=True)
    return torch.stack([it.cpu() for it in draws])


def test_seeds() -> None:
    torch.manual_seed(1)
    first, state, second = draw(), torch_npu.npu.get_rng_state(), draw()
    assert_close(first.mean(1), torch.tensor([0.5, 0, 1]), rtol=0, atol=0.05)
    assert_close(first.var(1), torch.tensor([1 / 12, 1, 1 / 3]), rtol=0.1, atol=0)
    assert (first != second).any(1).all()
    torch.manual_seed(2)
    assert (first != draw()).any(1).all()
    torch.manual_seed(1)
    assert_equal(draw(), first)
    draw()
    torch_npu.npu.set_rng_state(state)
    assert_equal(draw(), second)


def test_data_loader_workers_fork_beside_a_busy_device() -> None:
    dataset = TensorDataset(torch.arange(64.0))
    loader = DataLoader(dataset, batch_size=8, num_workers=2, pin_memory=True)
    total = count_slowly(10)[0]
    for _ in range(2):
        for (batch,) in loader:
            assert batch.is_pinned()
            total += batch.to("npu", non_blocking=True).sum()
    assert total.item() == 10 + 2 * sum(range(64))


def test_graph_replays_on_new_input() -> None:
    model = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.SiLU(), torch.nn.LayerNorm(32))
    model.requires_grad_(False).to("npu")
    source, replays = torch.zeros(4, 16, device="npu"), torch.zeros((), device="npu")
    graph = torch_npu.npu.NPUGraph()
    with torch_npu.npu.graph(graph):
        result = model(source)
        replays += 1
    for count in range(3):
        assert replays.item() == count
        source.copy_(torch.randn(4, 16))
        graph.replay()
        assert_equal(result, model(source))


def test_graph_draws_new_random_numbers() -> None:
    ones, graph = torch.ones(1000, device="npu"), torch_npu.npu.NPUGraph()
    with torch_npu.npu.graph(graph):
        result = torch.dropout(ones, 0.5, train=True)
    graph.replay()
    first = result.cpu()
    graph.replay()
    assert torch.unique(first).tolist() == [0, 2]
    assert not torch.equal(result.cpu(), first)


def test_a_refusal_names_its_operator_and_leaves_the_device_usable() -> None:
    ones = torch.ones(4, 8, device="npu")
    with pytest.raises(RuntimeError, match=r"aclnnRmsNorm: gamma is \[5\]"):
        torch_npu.npu_rms_norm(ones, torch.ones(5, device="npu"))
    assert ones.sum().item() == 32
