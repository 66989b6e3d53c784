"""HCCL between processes. hccl_ranks.py has the scenarios, which assert on each rank."""

import json
import os
import re
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.library import available_isas
from tests.harness.samples import FULL
from tests.programs import build_program, output_of, run, run_tool
from tools.generate.table import ROOT

RANKS = sys.executable, "-m", "tests.hccl_ranks"
OVER_TCP = {"UCX_TLS": "tcp"}


@pytest.fixture(scope="module")
def example(installation, tmp_path_factory):
    program = tmp_path_factory.mktemp("hccl") / "all_reduce"
    return build_program(installation, ROOT / "examples/all_reduce.c", program, "-lhccl", "-lm")


def expect_exits(foothill, scenario, *exits, **variables):
    result = run(foothill, "run", *RANKS, scenario, str(len(exits)), cwd=ROOT, **variables)
    assert result.stdout.split() == [str(it) for it in exits], result.stderr


@pytest.mark.parametrize(("ranks", "variables"), [(1, {}), (3, {}), (4, {}), (3, OVER_TCP)])
def test_results(foothill, ranks, variables):
    expect_exits(foothill, "results", *[0] * ranks, **variables)


@pytest.mark.parametrize("isa", available_isas())
def test_results_on_each_isa(foothill, isa):
    expect_exits(foothill, "results", 0, 0, FOOTHILL_ISA=isa)


@pytest.mark.parametrize(
    "scenario",
    ["streams", "arguments", "admission", "never_joins", "never_calls", "leaves", "disagree"],
)
def test_two_ranks(foothill, scenario):
    expect_exits(foothill, scenario, 0, 0, FOOTHILL_THREADS=1)


def test_devices_of_one_process(foothill):
    expect_exits(foothill, "one_process", 0, FOOTHILL_DEVICES=3)


@pytest.mark.parametrize("variables", [{}, OVER_TCP], ids=["shared memory", "tcp"])
def test_the_others_name_a_rank_that_is_killed(foothill, variables):
    expect_exits(foothill, "killed", 0, -9, 0, **variables)


def test_the_checker_reports_ranks_that_disagree(foothill, tmp_path):
    result, report = run_tool(foothill, "check", tmp_path, *RANKS, "disagree", "2", cwd=ROOT)
    assert (result.returncode, result.stdout) == (99, "0 0\n"), result.stderr
    found = [it for it in report["findings"] if not it["rule"].startswith(("leak", "missing"))]
    assert {it["rule"] for it in found} == {"rank-mismatch"}
    assert any("rank 1 calls HcclAllReduce(count 5, float32, sum)" in it["message"] for it in found)


def test_the_profile_has_each_ranks_collective(foothill, example, tmp_path):
    result = run(foothill, "profile", "--devices", "2", example, cwd=tmp_path)
    assert re.search(r"^HcclAllReduce +2 ", result.stderr, re.MULTILINE), result.stderr
    events = json.loads((tmp_path / "foothill-trace.json").read_text())["traceEvents"]
    calls = [it for it in events if it["name"] == "HcclAllReduce"]
    expected = {"bytes": 48, "sendBuf": "float32[6]", "recvBuf": "float32[6]"}
    assert [it["args"] for it in calls] == [expected] * 2
    assert len({it["tid"] for it in calls}) == 2


def test_without_the_transport_a_communicator_is_refused(installation, example, tmp_path):
    libraries = shutil.copytree(installation / "lib64", tmp_path / "lib64")
    (libraries / "foothill/libfoothill_ucx.so").unlink()
    result = run(example, LD_LIBRARY_PATH=libraries, FOOTHILL_DEVICES=2)
    assert result.returncode == 1
    assert "a communicator needs UCX" in result.stderr


def expect_sums(foothill, example, directory, *prefixes):
    def run_rank(rank):
        arguments = str(rank), str(len(prefixes)), directory / "root"
        return output_of(*prefixes[rank], foothill, "run", example, *arguments)

    with ThreadPoolExecutor(len(prefixes)) as pool:
        for output in pool.map(run_rank, range(len(prefixes))):
            assert [float(it) for it in output.split()[1:]] == [0, 3, 6, 9, 12, 15]


def test_the_example_in_two_processes(foothill, example, tmp_path):
    expect_sums(foothill, example, tmp_path, (), ())


def await_carrier(namespace):
    for _ in range(300):
        if "state UP" in output_of("ip", "-n", namespace, "link", "show", "wire"):
            return
        time.sleep(0.1)
    pytest.fail("the link did not come up")


@pytest.mark.skipif(not FULL or os.geteuid() != 0, reason="a full run as root makes namespaces")
def test_the_example_across_two_network_namespaces(foothill, example, tmp_path):
    names = [f"foothill-{os.getpid()}-{it}" for it in "ab"]
    try:
        for name in names:
            output_of("ip", "netns", "add", name)
        pair = f"link add wire netns {names[0]} type veth peer name wire netns {names[1]}"
        output_of("ip", *pair.split())
        for index, name in enumerate(names):
            output_of("ip", "-n", name, "address", "add", f"192.0.2.{index + 1}/24", "dev", "wire")
            for device in "lo", "wire":
                output_of("ip", "-n", name, "link", "set", device, "up")
        for name in names:
            await_carrier(name)
        settings = "HCCL_IF_IP=192.0.2.1", "HCCL_SOCKET_IFNAME=wi"
        prefixes = [("ip", "netns", "exec", names[i], "env", settings[i]) for i in range(2)]
        expect_sums(foothill, example, tmp_path, *prefixes)
    finally:
        for name in names:
            run("ip", "netns", "delete", name)
