"""foothill check. The programs are the scenarios of tests/checking."""

import json
import re
import shutil
import signal
import subprocess

import pytest

from tests.programs import STRICT_FLAGS, build_program, output_of, run, run_tool
from tools.generate.table import ROOT

SOURCES = ROOT / "tests/checking"
SCENARIO_FILES = "lifetimes.c", "memory.c", "order.c", "ranks.c"
CRASHED = 128 + signal.SIGSEGV

# What the wrong form of each scenario must give: its rules, and a part of the first message.
WRONG = {
    "device_leak": ("leak-device-memory", "3 blocks (300 bytes) were never freed"),
    "host_leak": ("leak-host-memory", "1 block (100 bytes) was never freed"),
    "stream_leak": ("leak-stream", "1 stream"),
    "event_leak": ("leak-event", "1 event"),
    "context_leak": ("leak-context", "1 context"),
    "descriptor_leak": ("leak-descriptor", "1 descriptor"),
    "list_leak": ("leak-list", "1 list"),
    "executor_leak": ("leak-executor", "never launched or destroyed"),
    "model_leak": ("leak-handle", "1 handle"),
    "session_leak": ("leak-handle", "1 handle"),
    "graph_mode_left_open": ("missing-finalize", "GEFinalize was not called"),
    "exit_with_work_queued": (
        "leak-stream leak-device-memory leak-descriptor " * 2 + "missing-reset missing-finalize",
        "1 stream",
    ),
    "launch_after_free": ("use-after-free", "aclnnGelu: out"),
    "copy_from_freed_pinned": ("use-after-free", "aclrtMemcpy: src"),
    "read_of_freed_pinned": ("use-after-free", "a freed block of 4096 bytes of pinned memory"),
    "destroyed_stream": ("use-after-free", "aclrtSynchronizeStream"),
    "executor_launched_twice": ("use-after-free", "already launched"),
    "replay_after_free": ("use-after-free", "aclnnGelu is replayed, but its out was freed"),
    "memory_freed_twice": ("double-free", "aclrtFree"),
    "descriptor_destroyed_twice": ("double-free", "aclDestroyIntArray"),
    "attributes_destroyed_twice": ("double-free", "aclopDestroyAttr"),
    "freed_by_the_wrong_call": ("invalid-free", "is from aclrtMallocHost"),
    "view_past_block": ("out-of-bounds", "bytes 0 to 1835008 of a block of 2048 bytes"),
    "copy_past_block": ("out-of-bounds", "dst covers bytes 0 to 4097"),
    "workspace_size_too_small": ("small-workspace", "phase one asked for"),
    "workspace_block_too_small": ("small-workspace", "workspace covers"),
    "device_pointer_as_host": ("copy-kind", "src is on the host, but it is device memory"),
    "copy_kind_reversed": ("copy-kind", "dst is on the device, but it is host memory"),
    "pageable_tensor": ("host-as-device", "aclnnGelu: self"),
    "pinned_tensor": ("host-as-device", "self is pinned host memory"),
    "device_pointer_dereferenced": ("device-dereference", "byte 20 of a block of 4096 bytes"),
    "unwritten_input": ("unwritten-read", "aclnnGelu reads self, which was never written"),
    "one_unwritten_byte": ("unwritten-read", "bytes 4095 to 4096"),
    "unwritten_padding": ("unwritten-read", "part of which was never written: bytes 80 to"),
    "unwritten_after_copies": ("unwritten-read", "bytes 2048 to 2052"),
    "unwritten_cast": ("unwritten-read", "aclnnCast"),
    "gather_from_unwritten": ("unwritten-read", "aclnnIndexSelect reads self"),
    "workspace_read_afterwards": ("unwritten-read", "aclnnGelu reads self"),
    "unwritten_mapping": ("unwritten-read", "bytes 2097152 to"),
    "undeclared_pool": ("unwritten-read", "bytes 560 to 608"),
    "declared_pool": ("out-of-bounds unwritten-read", "0 to 128 of a pool's piece of 96 bytes"),
    "piece_used_after_return": ("use-after-free", "returned to its pool"),
    "piece_returned_twice": ("double-free", "already returned"),
    "pieces_overlap": ("out-of-bounds", "overlaps one that is still in use"),
    "nan_from_finite": ("nan", "aclnnInplaceLog writes NaN to selfRef"),
    "read_races_write": ("race", "on stream 2 reads self, which aclnnGelu on stream 1 writes"),
    "write_races_read": ("race", "aclrtMemsetAsync on stream 2 writes devPtr"),
    "event_recorded_too_early": ("race", "no event or synchronise"),
    "order_through_a_third_stream": ("race", "on stream 2 reads"),
    "interleaved_columns": ("race", "writes out"),
    "workspace_handed_on": ("race", "writes as workspace"),
    "threads_share_a_workspace": ("race", "writes workspace"),
    "replay_races": ("race", "on stream 1 writes as out"),
    "checking_resumes_after_a_host_function": ("race", "on stream 2 reads self"),
    "order_through_a_barrier": ("race", "aclnnGelu on stream 1 writes as out"),
    "order_through_a_receive": ("race", "aclnnGelu on stream 2 writes as out"),
    "one_rank_is_synchronised": ("missing-sync", "HcclAllReduce on stream 1 writes as recvBuf"),
    "blocking_copy_too_early": ("missing-sync", "aclrtMemcpy reads src"),
    "stream_query_synchronises": ("missing-sync", "aclnnGelu on stream 1"),
    "event_query_synchronises": ("missing-sync", "aclnnGelu on stream 1"),
    "pinned_read_too_early": ("pending-copy", "the host touches pinned memory"),
    "pinned_changed_too_early": ("pending-copy", "the host changes pinned memory"),
    "shared_page_changed": ("pending-copy", "the host changed src"),
    "pinned_freed_too_early": ("pending-copy", "aclrtFreeHost releases"),
}
ONLY_RIGHT = [
    "free_in_destructor",
    "forked_child",
    "heap_runs_out",
    "descriptors_run_out",
    "pageable_destination_is_poisoned",
    "pinned_round_trip",
    "host_function_between_copies",
    "order_through_a_value",
    "workspace_before_a_value",
    "host_polls_a_value",
    "order_through_an_external_event",
    "order_through_host_functions",
    "one_rank_runs_ahead",
    "another_stream_waits_for_a_rank_ahead",
    "record_is_not_deferred",
    "deferred_work_still_advances",
]


def scenario_lines():
    """For each scenario, the file and line of each of its marks."""
    marks = {}
    for name in SCENARIO_FILES:
        for number, line in enumerate((SOURCES / name).read_text().splitlines(), 1):
            if function := re.match(r"void (\w+)\(void\)", line):
                current = marks[function[1]] = set()
            if "/* marked */" in line:
                current.add((name, number))
    return marks


MARKS = scenario_lines()


@pytest.fixture(scope="module")
def scenarios(installation, tmp_path_factory):
    program = tmp_path_factory.mktemp("checking") / "scenarios"
    sources = [SOURCES / name for name in SCENARIO_FILES]
    options = "-g", "-rdynamic", "-pthread", "-lge_runner", "-lhccl", "-ldl", "-lm"
    return build_program(installation, SOURCES / "support.c", program, *sources, *options)


@pytest.fixture
def check(foothill, tmp_path):
    return lambda *arguments, **options: run_tool(
        foothill, "check", tmp_path, *arguments, **options
    )


def rules_of(report):
    return sorted(finding["rule"] for finding in report["findings"])


def frames_of(report):
    return [
        frame
        for finding in report["findings"]
        for stack in finding["stacks"]
        for frame in stack["frames"]
    ]


def test_every_scenario_is_run_and_every_rule_fires(foothill):
    assert set(MARKS) == {*WRONG, *ONLY_RIGHT}
    listed = output_of(foothill, "check", "--rules").splitlines()
    fired = {rule for rules, _ in WRONG.values() for rule in rules.split()}
    fired.add("rank-mismatch")  # in test_hccl.py, since it takes two ranks
    assert {line.split()[0] for line in listed if "faults:" not in line} == fired
    manual = (ROOT / "docs/checking.md").read_text()
    assert [line for line in listed if f"`{line.split()[0]}`" not in manual] == []


@pytest.mark.parametrize("name", WRONG)
def test_the_bug_is_found(check, scenarios, name):
    result, report = check("--nan", "--devices", "2", scenarios, name, "wrong")
    rules, message = WRONG[name]
    assert result.returncode == 99, result.stderr
    crashes = name in ("read_of_freed_pinned", "device_pointer_dereferenced")
    assert report["exit_status"] == (CRASHED if crashes else 0), result.stderr
    assert set(rules_of(report)) == set(rules.split()), result.stderr
    assert len(report["findings"]) == len(rules.split()), result.stderr
    assert message in report["findings"][0]["message"]

    lines = {(it["file"].rpartition("/")[2], it["line"]) for it in frames_of(report) if it["file"]}
    assert MARKS[name] <= lines, result.stderr
    for file, line in MARKS[name]:
        assert f"{file}:{line})" in result.stderr


@pytest.mark.parametrize("name", MARKS)
def test_the_right_form_is_silent(check, scenarios, name):
    result, report = check("--nan", "--devices", "2", scenarios, name, "right")
    assert (result.returncode, result.stderr) == (0, "foothill check: no findings\n")
    assert report["findings"] == []


def test_nan_is_looked_for_only_on_request(check, scenarios):
    assert check(scenarios, "nan_from_finite", "wrong")[0].returncode == 0


def test_a_pool_may_declare_its_pieces_without_the_checker(foothill, scenarios, tmp_path):
    assert output_of(foothill, "run", scenarios, "declared_pool", "wrong") == ""
    source = tmp_path / "pool.c"
    source.write_text('#include "foothill/pool.h"\nint main(void) { foothill_pool_take("", 1); }\n')
    output_of("cc", *STRICT_FLAGS, f"-I{ROOT}/include", source, "-ldl", "-o", tmp_path / "pool")
    output_of(tmp_path / "pool")


# ---- Stacks ----

INLINED = """#include "acl/acl.h"
namespace shop {
inline __attribute__((always_inline)) int start(const char *path) {
    return aclInit(path);
}
}
int main() {
    return shop::start(nullptr) ? 5 : 0;
}
"""


@pytest.mark.parametrize("options", [["-O2"], ["-O2", "-no-pie", "-gdwarf-4"]])
def test_inlined_cpp_frames_have_names_and_lines(installation, check, tmp_path, options):
    (tmp_path / "shop.cpp").write_text(INLINED)
    program = build_program(installation, tmp_path / "shop.cpp", tmp_path / "shop", "-g", *options)
    result, _ = check(program, cwd=tmp_path)
    assert "  started by aclInit:\n    shop::start (shop.cpp:4)\n    main (shop.cpp:8)\n\n" in (
        result.stderr
    )


def test_without_the_reader_stacks_have_modules_and_offsets(installation, scenarios, tmp_path):
    copy = shutil.copytree(installation, tmp_path / "copy", ignore=lambda *_: ["symbols.so"])
    result = run(copy / "bin/foothill", "check", scenarios, "event_leak", "wrong")
    assert result.returncode == 99
    assert "without elfutils' libdw" in result.stderr
    assert "? (scenarios+0x" in result.stderr


# ---- The command ----


def test_exit_status_is_the_programs(check, scenarios):
    right = f"'{scenarios}' event_leak right"
    assert check("sh", "-c", f"{right}; exit 7")[0].returncode == 7
    assert check("sh", "-c", f"{right}; kill $$")[0].returncode == 128 + signal.SIGTERM


@pytest.mark.parametrize("tool", ["check", "faults", "profile"])
def test_a_program_that_never_loads_foothill_fails(foothill, tmp_path, tool):
    result = run(foothill, tool, "true", cwd=tmp_path)
    assert result.returncode == 1
    assert "true never loaded Foothill" in result.stderr
    assert run(foothill, tool, "no-such-program", cwd=tmp_path).returncode == 127


def test_a_checker_without_memory_passes_nothing(check, scenarios):
    result, report = check(scenarios, "heap_runs_out", "wrong")
    assert (result.returncode, report) == (1, None)
    assert "the host ran out of memory in scenarios" in result.stderr


def test_a_checker_that_cannot_report_passes_nothing(check, scenarios):
    result, report = check(scenarios, "descriptors_run_out", "wrong")
    assert (result.returncode, report) == (1, None)
    assert "Too many open files" in result.stderr
    assert "records were lost" in result.stderr


def test_children_are_covered(check, scenarios):
    script = f"'{scenarios}' event_leak wrong; '{scenarios}' host_leak wrong; true"
    result, report = check("sh", "-c", script)
    assert rules_of(report) == ["leak-event", "leak-host-memory"]
    assert len({finding["process"] for finding in report["findings"]}) == 2
    assert "(in scenarios, process " in result.stderr


def test_termination_reaches_the_program(foothill, scenarios, tmp_path):
    script = f"'{scenarios}' event_leak wrong; echo ready; exec sleep 600"
    command = foothill, "check", "sh", "-c", script
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env={"TMPDIR": tmp_path}, text=True, **pipes) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        assert "1 finding; the program's exit status was 143" in process.communicate()[1]
    assert list(tmp_path.iterdir()) == []


def test_log_file(check, scenarios, tmp_path):
    result, _ = check("--log-file", tmp_path / "log", scenarios, "event_leak", "wrong")
    assert result.stderr == f"foothill check: 1 finding; see {tmp_path}/log\n"
    assert "leak-event: 1 event was never destroyed" in (tmp_path / "log").read_text()


@pytest.mark.parametrize("option", ["--log-file", "--json", "--suppressions"])
def test_a_wrong_path_is_refused_before_the_program_runs(foothill, tmp_path, option):
    result = run(foothill, "check", option, tmp_path / "no/such", "echo", "ran")
    assert (result.returncode, result.stdout) == (2, "")
    assert "no/such: No such file" in result.stderr


def test_odd_names_stay_valid_json(foothill, scenarios, tmp_path):
    program = shutil.copy(bytes(scenarios), bytes(tmp_path) + b'/a"b\\c\n\xff\xc3\xa9\xe2\x82')
    path = tmp_path / "report.json"
    command = foothill, "check", "--json", path, program, "event_leak", "wrong"
    assert subprocess.run(command, env={}, capture_output=True, check=False).returncode == 99
    report = json.loads(path.read_bytes().decode())
    assert report["version"] == 1
    assert report["findings"][0]["program"] == 'a"b\\c\n\ufffd\u00e9\ufffd\ufffd'


# ---- Suppressions ----

HEADING = "foothill-suppressions 1\n"


@pytest.fixture
def suppress(check, scenarios, tmp_path):
    def check_with(content):
        path = tmp_path / "known.supp"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return check("--suppressions", path, scenarios, "declared_pool", "wrong")

    return check_with


@pytest.mark.parametrize(
    ("entry", "left"),
    [
        ("", ["out-of-bounds", "unwritten-read"]),
        ("* *", []),
        ("out-of-bounds overrun_and_*", ["unwritten-read"]),
        ("* aclnnGelu", ["out-of-bounds"]),
        ("unwritten-* memory.c", ["out-of-bounds"]),
        ("* */checking/memory.c", []),
        ("* scenarios", []),
        ("* overrun", ["out-of-bounds", "unwritten-read"]),
        ("leak-* *", ["out-of-bounds", "unwritten-read"]),
    ],
)
def test_suppressions_match_rule_and_stack(suppress, entry, left):
    result, report = suppress(HEADING + entry)
    assert (rules_of(report), report["suppressed"]) == (left, 2 - len(left))
    assert result.returncode == (99 if left else 0)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + HEADING + "unwritten-read aclnnGelu\n",
        "\ufeff# why\r\nfoothill-suppressions 1\r\n\r\nunwritten-read aclnnGelu\r\n",
        " \n foothill-suppressions \t 1 \n  # why\n\tunwritten-read \t aclnnGelu  ",
    ],
)
def test_marks_line_ends_and_spaces_change_nothing(suppress, content):
    assert rules_of(suppress(content)[1]) == ["out-of-bounds"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ':1: a suppression file must begin with "foothill-suppressions 1"'),
        ("# why\nrace *\n", ":2: a suppression file must begin"),
        ("foothill-suppressions 2\n", ':1: the version is "2"'),
        (HEADING + "\nleaks *\n", ':3: "leaks" is not a rule'),
        (HEADING + "race \r\n", ":2: race needs a function"),
        (HEADING.encode("utf-16"), ":1: this is not UTF-8"),
    ],
)
def test_a_broken_suppression_file_is_refused_with_its_line(suppress, content, message):
    result, _ = suppress(content)
    assert result.returncode == 2
    assert f"known.supp{message}" in result.stderr


def test_the_installed_suppressions_hide_nothing_of_other_programs(installation, suppress):
    files = sorted(installation.glob("share/foothill/*.supp"))
    assert [it.stem for it in files] == ["llama_cpp", "torch_npu"]
    assert suppress("".join(it.read_text() for it in files))[1]["suppressed"] == 0


# ---- foothill profile ----


def test_profile(foothill, scenarios, tmp_path):
    program = shutil.copy(scenarios, tmp_path / 'odd "name\\')
    result = run(foothill, "profile", program, "replay_races", "right", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "")
    table = {line.split()[0]: line.split()[1:] for line in result.stderr.splitlines() if line}
    assert (table["aclnnGelu"][0], table["aclrtMemset"][0]) == ("7", "1")
    assert "Peak memory of device 0: 16384 bytes" in result.stderr

    events = json.loads((tmp_path / "foothill-trace.json").read_text())["traceEvents"]
    names = {(it["name"], it["tid"]): it["args"]["name"] for it in events if it["ph"] == "M"}
    assert names["process_name", 0] == program.name
    memory = [it["args"]["bytes"] for it in events if it["ph"] == "C"]
    assert memory == [4096 * blocks for blocks in (1, 2, 3, 4, 3, 2, 1, 0)]

    runs = [it for it in events if it["name"] == "aclnnGelu"]
    shape = "float32[1, 1024]"
    assert [it["args"] for it in runs] == [{"bytes": 8192, "self": shape, "out": shape}] * 7
    tracks = sorted(names["thread_name", it["tid"]] for it in runs)
    assert tracks == ["device 0, stream 1"] * 4 + ["replays, branch 1"] * 3
    total = sum(it["dur"] for it in runs)
    assert float(table["aclnnGelu"][1]) == pytest.approx(total / 1e3, abs=1e-3)
    assert float(table["aclnnGelu"][4]) == pytest.approx(7 * 8192 / total / 1e3, abs=0.06)


def test_profile_counts_arithmetic(foothill, installation, tmp_path):
    (tmp_path / "mm.c").write_text(output_of(foothill, "ops", "aclnnMm", "--example"))
    program = build_program(installation, tmp_path / "mm.c", tmp_path / "mm", "-lm")
    log, trace = tmp_path / "log", tmp_path / "trace"
    assert run(foothill, "profile", "-o", trace, "--log-file", log, program).stderr == ""
    (event,) = [
        it for it in json.loads(trace.read_text())["traceEvents"] if it["name"] == "aclnnMm"
    ]
    (m, k), (_, n) = (json.loads(re.sub(r"^\w+", "", event["args"][it])) for it in ("self", "mat2"))
    assert event["args"]["flops"] == 2 * m * k * n
    assert re.search(r"^aclnnMm .* \d+\.\d$", log.read_text(), re.MULTILINE)
