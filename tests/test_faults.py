"""foothill faults."""

import pytest

from tests.programs import build_program, run, run_tool
from tools.generate.table import ROOT


@pytest.fixture(scope="module")
def program(installation, tmp_path_factory):
    path = tmp_path_factory.mktemp("faults") / "start_up"
    return build_program(installation, ROOT / "tests/checking/start_up.c", path, "-g")


@pytest.fixture
def faults(foothill, tmp_path):
    """Gives each finding as its failing call and its rule."""

    def sweep(*arguments):
        result, report = run_tool(foothill, "faults", tmp_path, "--timeout", "200", *arguments)
        failures = [it.get("failure") for it in report["findings"]]
        calls = [it and f"{it['call']}:{it['number']}" for it in failures]
        return result, list(zip(calls, [it["rule"] for it in report["findings"]], strict=True))

    return sweep


def test_returning_at_once_leaves_the_runtime_open(foothill, faults, program):
    result, found = faults(program, "returns-at-once")
    assert result.returncode == 99
    assert found == [
        ("aclrtSetDevice:1", "missing-finalize"),
        ("aclrtCreateStream:1", "missing-reset"),
        ("aclrtCreateStream:1", "missing-finalize"),
    ]
    heading = (
        "with --fail aclrtCreateStream:1\n  the failing aclrtCreateStream:\n    work_on_device"
    )
    assert heading in result.stderr
    again = run(foothill, "check", "--fail", "aclrtCreateStream:1", program, "returns-at-once")
    assert "missing-reset" in again.stderr


@pytest.mark.parametrize(
    ("options", "calls"),
    [([], 4), (["--all"], 6), (["--releases"], 8), (["--all", "--releases"], 12)],
)
def test_the_corrected_program_is_clean(faults, program, options, calls):
    result, found = faults(*options, program)
    assert (result.returncode, found) == (0, [])
    assert f"1 of {calls}, aclInit\n" in result.stderr
    assert f"{calls} of {calls} calls were made to fail" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("crashes", [("aclrtMalloc:1", "crash")]),
        ("ignores", [("aclrtMalloc:1", "ignored-failure")]),
        ("ignores-later", []),
        ("--all ignores-later", [("aclrtMalloc:3", "ignored-failure")]),
        ("ignores-finalize", []),
        ("--releases ignores-finalize", [("aclFinalize:1", "ignored-failure")]),
        ("leaks", [(None, "leak-device-memory")]),
        ("--all leaks", [(None, "leak-device-memory")]),
    ],
)
def test_how_a_run_ends(faults, program, arguments, expected):
    *options, manner = arguments.split()
    assert faults(*options, program, manner)[1] == expected


def test_a_call_that_cannot_report_a_failure_is_not_made_to_fail(faults, program):
    result, found = faults("--releases", program, "describes")
    assert found == []
    assert "7 of 7 calls were made to fail" in result.stderr


def test_a_child_that_hangs(faults, program):
    """On a busy machine, other runs may exceed so short a limit too."""
    _, found = faults("--timeout", "4", "sh", "-c", f"'{program}' hangs; exit $?")
    assert ("aclrtMalloc:1", "hang") in found


def test_each_of_several_programs_is_reached(faults, program, gelu_program):
    _, found = faults("sh", "-c", f"'{gelu_program}' && '{program}' crashes; exit $?")
    assert found == [("aclrtMalloc:1", "crash")]


def test_a_program_that_fails_anyway_is_not_swept(faults, program):
    result, found = faults(program, "fails")
    assert (result.returncode, found) == (5, [])
    assert "no call was made to fail" in result.stderr


def test_a_suppression_may_name_the_failing_call(faults, program, tmp_path):
    (tmp_path / "known").write_text("foothill-suppressions 1\nignored-failure aclrtMalloc\n")
    result, _ = faults("--suppressions", tmp_path / "known", program, "ignores")
    assert result.returncode == 0
    assert "no findings, 1 suppressed" in result.stderr
