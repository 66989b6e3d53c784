"""The written pages: their links lead somewhere, and their samples are what really happens."""

import re

import pytest
import torch

from tests.graph.builder import Graph, refusal
from tests.graph.cases.special import sgd_inputs
from tests.harness.library import EMULATOR
from tests.programs import build_program, output_of, run
from tools import docs
from tools.generate import nodes, table
from tools.generate.table import ROOT

BLOCK = re.compile(r"^```\w*\n(.*?)^```$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("path", docs.written_pages(), ids=lambda path: path.name)


def sample(page, start):
    """The page's one code block that begins so."""
    (found,) = [it for it in BLOCK.findall((ROOT / page).read_text()) if it.startswith(start)]
    return found


def prose_of(path):
    return BLOCK.sub("", path.read_text())


def anchors_of(path):
    titles = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", it.lower()).replace(" ", "-") for it in titles}


@each_page
def test_links_lead_somewhere(path):
    for link in re.findall(r"\]\(([^):\s]+)\)", prose_of(path)):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


@each_page
def test_named_sources_exist(path):
    named = r"`((?:src|tests|tools|examples|bench|clients|scripts)/[\w/.*]*)`"
    missing = [it for it in re.findall(named, prose_of(path)) if not any(ROOT.glob(it.rstrip("/")))]
    assert missing == []


def test_the_examples_output(foothill, gelu_program):
    assert sample("README.md", "gelu(") in output_of(foothill, "run", gelu_program)


def test_the_report_of_a_missing_synchronise(installation, foothill, tmp_path):
    source = (ROOT / "examples/gelu.c").read_text()
    (tmp_path / "gelu.c").write_text(source.replace(" && OK(aclrtSynchronizeStream(stream))", ""))
    program = build_program(installation, tmp_path / "gelu.c", tmp_path / "gelu", "-g", "-lm")
    log = tmp_path / "log"
    assert run(foothill, "check", "--log-file", log, program, cwd=tmp_path).returncode == 99
    report = log.read_text().lstrip()
    assert report == sample("docs/checking.md", "foothill: missing-sync")
    assert report.startswith(sample("README.md", "foothill: missing-sync"))


def test_the_suppression_file(foothill, gelu_program, tmp_path):
    (tmp_path / "known").write_text(sample("docs/checking.md", "foothill-suppressions"))
    options = "--suppressions", tmp_path / "known", "--fail", "aclFinalize:1"
    assert "no findings, 1 suppressed" in run(foothill, "check", *options, gelu_program).stderr


def test_the_log_of_a_failing_call(foothill, gelu_program):
    _, *arguments = sample("docs/settings.md", "foothill run --fail").split()
    log = run(foothill, *arguments, cwd=gelu_program.parent).stderr
    assert re.sub(r"\[INFO\].*\n", "", log) == sample("docs/settings.md", "[DEBUG]")


def test_the_message_for_a_wrong_setting(installation, gelu_program):
    result = run(gelu_program, LD_LIBRARY_PATH=installation / "lib64", FOOTHILL_THREADS=0)
    assert sample("docs/settings.md", "aclInit:") in result.stderr


def test_every_option_for_a_setting_is_listed(foothill):
    options = re.findall(r"^  (--[\w-]+) \S+ +([A-Z_]+) ", output_of(foothill, "run", "-h"), re.M)
    listed = re.findall(r"^\| `(\w+)` \| `(--[\w-]+)`", prose_of(ROOT / "docs/settings.md"), re.M)
    assert options
    assert options == [(option, variable) for variable, option in listed]


def test_every_symbol_that_only_loads_is_listed():
    declared = re.findall(r"(\w+)\(void\);", (ROOT / "include/acl/acl_load_only.h").read_text())
    section = prose_of(ROOT / "docs/hardware.md").partition("### Symbols that only load")[2]
    assert set(re.findall(r"`(\w+)`", section)) == set(declared)


@pytest.mark.skipif(bool(EMULATOR), reason="the graph tests need the library in this process")
def test_the_message_of_a_node(library):
    with Graph(library) as graph:
        inputs = sgd_inputs((2,), torch.float32, 0.9)
        graph.finish(graph.add("SGD", *inputs, name="step", weight_decay=float("nan")))
        assert refusal(graph.compile) + "\n" == sample("docs/graph.md", "EZ1001")


def test_the_sample_rows_are_those_of_the_tables(tmp_path):
    (tmp_path / "rows").write_text(sample("docs/adding-an-operator.md", "== "))
    (shown,) = table.read_table(tmp_path / "rows")
    (real,) = [it for it in table.read_tables() if it.name == shown.name]
    assert (shown.parameters, shown.call) == (real.parameters, real.call)

    (tmp_path / "rows").write_text(sample("docs/graph.md", "== "))
    (shown_node,) = nodes.read_table(tmp_path / "rows")
    (real_node,) = [it for it in nodes.read_node_types() if it.name == shown_node.name]
    assert (shown_node.inputs, shown_node.clauses) == (real_node.inputs, real_node.clauses)
