"""A real model, with every layer on Foothill, against llama.cpp's own CPU build."""

import re

import pytest

from clients.llama_cpp.backend_ops import run
from clients.llama_cpp.build import WEIGHT_TYPES, model, on_cpu, on_foothill, source
from tests.harness.samples import FULL

pytestmark = pytest.mark.skipif(not FULL, reason="builds all of llama.cpp; make clients")


def perplexity(front, weight_type, *options):
    """Of the first 2,048 tokens of llama.cpp's guide for contributors."""
    text = source() / "CONTRIBUTING.md"
    arguments = "-m", model(weight_type), "-f", text, "-c", "512", "-b", "512", "--chunks", "4"
    result = run(front, *arguments, *options, settings={})
    assert result.returncode == 0, result.stderr[-3000:]
    output = result.stdout + result.stderr
    return float(re.search(r"Final estimate: PPL = ([\d.]+)", output)[1]), output


@pytest.mark.parametrize("weight_type", WEIGHT_TYPES)
def test_perplexity(weight_type):
    theirs, _ = perplexity(on_cpu("llama-perplexity"), weight_type)
    ours, log = perplexity(on_foothill("llama-perplexity"), weight_type, "-ngl", "99", "-v")
    print(f"{weight_type}: {ours} on Foothill, {theirs} on the CPU")

    assert re.search(r"offloaded (\d+)/\1 layers", log)
    assert "using device CANN0" in log
    if weight_type == "F16":
        assert ours == pytest.approx(theirs, rel=0.005)
    else:
        assert ours <= theirs * 1.01


def generated(front, *options, **settings):
    prompt = "-p", "The capital of France is", "-n", "24", "--temp", "0", "-no-cnv"
    result = run(front, "-m", model("F16"), *prompt, *options, settings=settings)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def test_generated_text():
    """Token by token, which is when graphs are captured and replayed."""
    expected = generated(on_cpu("llama-completion"))
    assert "Paris" in expected
    front = on_foothill("llama-completion")
    for graphs in "on", "off":
        assert generated(front, "-ngl", "99", GGML_CANN_ACL_GRAPH=graphs) == expected
