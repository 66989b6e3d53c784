"""Hugging Face's models give the CPU's results: small random ones, and in a full run the real."""

import copy
import os
from collections.abc import Iterator
from typing import Any

import pytest
import torch
import transformers

from clients.torch_npu.pretrained import DISTILBERT, GPT2, RESNET, load, tokenise
from clients.torch_npu.suite.accuracy import DTYPES, assert_matches, precision

FULL = os.environ.get("FOOTHILL_TEST_FULL") == "1"
LLAMA = "llama"
SENTENCES = [
    "The foothills rise slowly from the plain, and the road winds through them for many miles.",
    "A short one.",
]
SMALL_MODELS = {
    GPT2: lambda: transformers.GPT2LMHeadModel(
        transformers.GPT2Config(
            vocab_size=500, n_embd=64, n_layer=2, n_head=4, bos_token_id=0, eos_token_id=0,
            initializer_range=0.2,
        )
    ),
    LLAMA: lambda: transformers.LlamaForCausalLM(
        transformers.LlamaConfig(
            vocab_size=500, hidden_size=64, intermediate_size=176, num_hidden_layers=2,
            num_attention_heads=4, num_key_value_heads=2, initializer_range=0.2,
        )
    ),
    DISTILBERT: lambda: transformers.DistilBertModel(
        transformers.DistilBertConfig(
            vocab_size=500, dim=64, hidden_dim=256, n_layers=2, n_heads=4, initializer_range=0.1
        )
    ),
    RESNET: lambda: transformers.ResNetForImageClassification(
        transformers.ResNetConfig(
            embedding_size=16, hidden_sizes=[32, 64], depths=[2, 2], num_labels=100
        )
    ),
}  # fmt: skip

Inputs = dict[str, torch.Tensor]
Case = tuple[Any, Inputs]


def cases(*names: str) -> list[Any]:
    sizes = ("small", "real") if FULL else ("small",)
    pairs = [(name, size) for name in names for size in sizes if (name, size) != (LLAMA, "real")]
    return [pytest.param(it, id="-".join(it)) for it in pairs]


@pytest.fixture(scope="module")
def case(request: pytest.FixtureRequest) -> Case:
    """A model, and a batch for it. The second sentence of a batch is padded."""
    name, size = request.param
    torch.manual_seed(0)
    model = load(name) if size == "real" else SMALL_MODELS[name]().eval()
    if name == RESNET:
        side = 224 if size == "real" else 48
        return model, {"pixel_values": torch.randn(2, 3, side, side)}
    if size == "real":
        return model, tokenise(name, SENTENCES)
    mask = torch.ones(2, 20, dtype=torch.int64)
    mask[1, slice(9, None) if name == DISTILBERT else slice(11)] = 0
    return model, {"input_ids": torch.randint(3, 500, (2, 20)), "attention_mask": mask}


@pytest.fixture(autouse=True)
def no_gradients() -> Iterator[None]:
    with torch.no_grad():
        yield


def moved(case: Case, device: str, dtype: torch.dtype = torch.float32) -> Case:
    model, inputs = case
    return copy.deepcopy(model).to(device, dtype), {
        name: it.to(device, dtype if it.is_floating_point() else None)
        for name, it in inputs.items()
    }


def infer(case: Case, device: str, dtype: torch.dtype) -> torch.Tensor:
    model, inputs = moved(case, device, torch.promote_types(dtype, torch.float32))
    with precision(device, dtype):
        output: torch.Tensor = model(**inputs)[0].cpu()
    mask = inputs.get("attention_mask")
    return output if mask is None else output[mask.cpu().bool()]


def generate(case: Case, device: str, rows: int, **options: Any) -> Any:
    model, inputs = moved(case, device)
    batch = {name: it[:rows] for name, it in inputs.items()}
    return model.generate(**batch, min_new_tokens=20, max_new_tokens=20, pad_token_id=0, **options)


@pytest.mark.parametrize("rows", [1, 2])
@pytest.mark.parametrize("case", cases(GPT2, LLAMA), indirect=True)
def test_greedy_tokens_are_the_cpus(case: Case, rows: int) -> None:
    tokens = generate(case, "npu", rows, do_sample=False).tolist()
    assert len(set(tokens[0][-20:])) > 3
    assert tokens == generate(case, "cpu", rows, do_sample=False).tolist()


@pytest.mark.parametrize("case", cases(GPT2), indirect=True)
def test_sampled_tokens_follow_the_seed(case: Case) -> None:
    def sample(seed: int) -> Any:
        torch.manual_seed(seed)
        return generate(case, "npu", 2, do_sample=True, top_k=20, top_p=0.9).tolist()

    assert sample(1) == sample(1) != sample(2)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("case", cases(GPT2, DISTILBERT, RESNET), indirect=True)
def test_outputs_match_the_cpus(case: Case, dtype: torch.dtype) -> None:
    exact = infer(case, "cpu", torch.float64)
    assert_matches(infer(case, "npu", dtype), infer(case, "cpu", dtype), exact)


class TanhGelu(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        form = {"approximate": "tanh"} if function is torch.nn.functional.gelu else {}
        return function(*args, **(kwargs or {}) | form)


@pytest.mark.parametrize("case", cases(GPT2, DISTILBERT, RESNET), indirect=True)
def test_outputs_match_in_the_default_mode(case: Case) -> None:
    """There torch_npu takes the tanh form of GELU, whichever the model asks for."""
    with TanhGelu():
        on_cpu, exact = (infer(case, "cpu", it) for it in (torch.float32, torch.float64))
    assert_matches(infer(case, "npu", torch.float32), on_cpu, exact)
