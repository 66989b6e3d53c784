"""torch.ops.foothill on "npu" tensors. The tests of values need the chip's refusals lifted."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch_npu

from tests.pytorch import cases
from tests.pytorch.cases import Maker, ops

ODD = 3, 5, 67


def test_the_cpu_comes_first_and_torch_npu_still_starts() -> None:
    cases.check_results(cases.CASES[0], Maker(ODD))
    assert torch.ones(2).to("npu").sum().item() == 2


@pytest.mark.parametrize("case", cases.CASES, ids=str)
def test_values(case: cases.Case) -> None:
    for dtype, layout in zip([*cases.FLOATS, torch.float16], cases.LAYOUTS, strict=True):
        cases.check_results(case, Maker(ODD, dtype, layout, "npu"))
    cases.check_results(case, Maker((0, 5), device="npu"))
    for format in case.formats:
        cases.check_results(case, Maker((5, 104), torch.bfloat16, device="npu"), format)


@pytest.mark.parametrize("case", cases.DIFFERENTIABLE, ids=str)
def test_values_of_gradients(case: cases.Case) -> None:
    cases.check_gradients(case, Maker(ODD, device="npu"))
    cases.check_gradients(case, Maker(ODD, torch.bfloat16, "transposed", "npu"))


def test_values_under_opcheck_and_compile() -> None:
    case = next(it for it in cases.CASES if it.operator == "add_rms_norm")
    maker = Maker((3, 40), device="npu")
    # PyTorch's fourth check, of the autograd registration, knows no NPU.
    checks = "test_schema", "test_faketensor", "test_aot_dispatch_dynamic"
    arguments = cases.with_gradients(case.make(maker))
    torch.library.opcheck(ops.add_rms_norm.default, arguments, test_utils=checks)
    compiled = torch.compile(ops.add_rms_norm.default, fullgraph=True, backend="aot_eager")
    cases.check_gradients(case, maker, call=compiled)


def chain(x: torch.Tensor) -> torch.Tensor:
    """Each step needs the last, and frees what it has read. The norm needs a workspace."""
    for step in range(40):
        x = ops.layer_norm(x.sin() / 2 + step / 40, [512], eps=1.0)[0] + 1
    return x


def check_chain(device: str) -> None:
    x = torch.randn(200, 512)
    found = chain(x.to(device))
    assert found.device == torch.device(device)
    torch.testing.assert_close(found.cpu(), chain(x))


def test_order_among_torch_npus_operators() -> None:
    check_chain("npu:0")
    with torch_npu.npu.stream(torch_npu.npu.Stream()):
        check_chain("npu:0")


def test_another_device_and_other_threads() -> None:
    check_chain("npu:1")
    x = torch.zeros(8, device="npu:1")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(ops.softmax, x, 0).result().tolist() == [0.125] * 8
    assert torch_npu.npu.current_device() == 0


def test_a_graph_captures_the_call_so_it_is_on_the_current_stream() -> None:
    x, gamma = torch.ones(4, 64).to("npu"), torch.ones(128).to("npu")
    graph = torch_npu.npu.NPUGraph()
    with torch_npu.npu.graph(graph):
        y = ops.rms_norm(x + 1, gamma[::2])[0] * 2
    x.fill_(-4)
    graph.replay()
    torch.testing.assert_close(y.cpu(), torch.full((4, 64), -2.0))


def test_the_workspace_comes_from_torch_npus_allocator() -> None:
    x, gamma = torch.ones(1, 4096).to("npu"), torch.ones(4096).to("npu")
    torch_npu.npu.reset_peak_memory_stats()
    codes = ops.rms_norm_quant(x, gamma, gamma)
    assert torch_npu.npu.max_memory_allocated() >= torch_npu.npu.memory_allocated() + gamma.nbytes
    assert codes.cpu().eq(1).all()


def test_refusals_raise_and_leave_the_device_usable() -> None:
    x, gamma = torch.ones(2, 8).to("npu"), torch.ones(8).to("npu")
    with pytest.raises(RuntimeError, match=r"aclnnRmsNorm: gamma is \[5\], but x ends in \[8\]"):
        ops.rms_norm(x, gamma[:5])
    for other in gamma.cpu(), gamma.to("npu:1"):
        with pytest.raises(RuntimeError, match="must be on one device"):
            ops.rms_norm(x, other)
    torch_npu.npu.config.allow_internal_format = True
    tiled = torch_npu.empty_with_format([32, 32], device="npu", acl_format=29)
    torch_npu.npu.config.allow_internal_format = False
    with pytest.raises(RuntimeError, match="private format 29"):
        ops.gelu(tiled)
    assert ops.softmax(x, 1).tolist() == [[0.125] * 8] * 2


@pytest.mark.skipif(os.environ.get("FOOTHILL_STRICT") == "0", reason="refusals are lifted")
def test_the_chips_refusals_hold_on_the_device_alone() -> None:
    x = torch.ones(2, 8)
    assert ops.dynamic_quant(x, dtype=cases.FP8)[0].float().tolist() == [[448] * 8] * 2
    with pytest.raises(RuntimeError, match="FOOTHILL_STRICT"):
        ops.dynamic_quant(x.to("npu"), dtype=cases.FP8)


def test_data_loader_workers_use_the_cpu_beside_a_busy_device() -> None:
    x = torch.randn(2, 300, 1024)
    expected = ops.gelu(x.to("npu"))
    dataset = torch.utils.data.TensorDataset(x)
    loader = torch.utils.data.DataLoader(
        dataset, num_workers=1, collate_fn=lambda batch: ops.gelu(*batch[0]), timeout=200
    )
    assert torch.equal(torch.stack(list(loader)), expected.cpu())
