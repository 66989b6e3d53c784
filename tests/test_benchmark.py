"""What the benchmark makes of its figures. Nothing here is timed."""

from xml.etree import ElementTree

import pytest
import torch

from bench import results, summary, sweep
from bench.chart import chart
from bench.registry import FLOOR, LARGE, SMALL, Row
from bench.results import Result

SVG = "{http://www.w3.org/2000/svg}"


def measured(name, shape, ours, ratio, limit=0):
    return Row(name, shape, torch.float32, FLOOR, None), Result(ours, ours * ratio, ratio, limit)


def test_a_row_is_short_only_if_it_is_also_far_from_the_limit():
    rows = [
        measured("slow", SMALL, 1, 0.8, limit=0.5),
        measured("bound", SMALL, 1, 0.8, limit=0.9),
        measured("fast", SMALL, 1, 2, limit=None),
        measured("slowest", SMALL, 1, 0.3),
    ]
    title, *lines = summary.shortfalls(rows).strip().splitlines()
    assert title == "2 of 4 rows fall short."
    assert [it.split()[0] for it in lines] == ["slowest", "slow"]


def test_a_peak_is_a_cliff_and_a_step_out_of_a_cache_is_not():
    costs = 9, 3, 1, 2, 1, 1, 4, 4
    series = [measured("add", (2**i, 8), cost * 2**i, 1) for i, cost in enumerate(costs)]
    assert sweep.cliffs(series) == {3: 2}


def test_saved_results_come_back_or_are_refused(tmp_path):
    path, saved = tmp_path / "results.json", {"a": Result(1, 2, 2, None), "b": Result(1, 3, 3, 0.5)}
    results.save(path, saved, threads=2)
    assert results.load(path, threads=2) == saved
    with pytest.raises(ValueError, match="--threads 2"):
        results.load(path, threads=4)
    for content, message in ('{"version": 2}', "version 1"), ('{"version": 1}', "damaged"):
        path.write_text(content)
        with pytest.raises(ValueError, match=message):
            results.load(path, threads=2)


def test_the_chart_puts_each_ratio_on_its_scale():
    rows = [measured("a < b", SMALL, 1, 0.5), measured("a < b", LARGE, 1, 4)]
    root = ElementTree.fromstring(chart(rows))
    labels = {it.text: it.get("x") for it in root.iter(f"{SVG}text")}
    *_, smaller, larger = root.iter(f"{SVG}circle")
    assert "a < b" in labels
    assert smaller.get("cx") == labels["0.5\N{MULTIPLICATION SIGN}"]
    assert larger.get("cx") == labels["4\N{MULTIPLICATION SIGN}"]
