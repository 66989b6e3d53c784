"""The published models that the full suite checks and the benchmark times."""

from typing import Any

import torch
import transformers

GPT2 = "openai-community/gpt2"
DISTILBERT = "distilbert/distilbert-base-uncased"
RESNET = "microsoft/resnet-50"
CLASSES = {
    GPT2: "GPT2LMHeadModel",
    DISTILBERT: "DistilBertModel",
    RESNET: "ResNetForImageClassification",
}


def load(name: str) -> Any:
    return getattr(transformers, CLASSES[name]).from_pretrained(name).eval()


def tokenise(name: str, sentences: list[str]) -> dict[str, torch.Tensor]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    if name == GPT2:
        tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"
    return dict(
        tokenizer(sentences, padding=True, return_token_type_ids=False, return_tensors="pt")
    )
