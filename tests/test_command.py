"""The foothill command and npu-smi."""

import signal

import pytest

from tests.harness.library import OPERATORS
from tests.programs import output_of, run


def test_run_becomes_the_program(foothill, gelu_program):
    assert "1.173929" in output_of(foothill, "run", gelu_program)
    assert output_of(foothill, "run", "printf", "%s|", "--soc", "a b", "--") == "--soc|a b|--|"
    assert run(foothill, "run", "--", "sh", "-c", "exit 7").returncode == 7
    assert run(foothill, "run", "sh", "-c", "kill $$").returncode == -signal.SIGTERM


@pytest.mark.parametrize(
    ("option", "variable", "value"),
    [
        ("--soc", "FOOTHILL_SOC", "Ascend310P3"),
        ("--strict", "FOOTHILL_STRICT", "0"),
        ("--devices", "FOOTHILL_DEVICES", "4"),
        ("--memory", "FOOTHILL_MEMORY", "64M"),
        ("--threads", "FOOTHILL_THREADS", "3"),
        ("--isa", "FOOTHILL_ISA", "generic"),
        ("--fail", "FOOTHILL_FAIL", "aclrtMalloc:2"),
        ("--log-level", "ASCEND_GLOBAL_LOG_LEVEL", "1"),
    ],
)
def test_an_option_overrides_its_variable(foothill, option, variable, value):
    result = run(foothill, "run", option, value, "printenv", variable, **{variable: "wrong"})
    assert (result.returncode, result.stdout, result.stderr) == (0, f"{value}\n", "")
    assert f"{option} " in output_of(foothill, "run", "--help")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "Usage: foothill"),
        ("chek true", 2, '"chek" is not a command'),
        ("check", 2, "check needs a program"),
        ("check --all true", 2, "--all is not an option of check"),
        ("faults --timeout 0 true", 2, '--timeout is "0"'),
        ("profile -o", 2, "-o needs a value"),
        ("run", 2, "needs a program"),
        ("run --soc", 2, "--soc needs a value"),
        ("run --colour true", 2, "--colour is not an option of run"),
        ("run --s 1 true", 2, "--s is not an option of run"),
        ("run -xy true", 2, "-x is not an option of run"),
        ("run --threads=0 true", 2, 'FOOTHILL_THREADS is "0"'),
        ("run no-such-program", 127, "cannot run no-such-program"),
        ("run gelu", 127, "write ./gelu"),
        ("run /", 126, "cannot run /"),
        ("env bash", 2, "takes no argument"),
        ("info more", 2, "takes no argument"),
        ("ops --example", 2, "needs one name"),
        ("ops gelu cast --example", 2, "needs one name"),
        ("ops --examples gelu", 2, "--examples is not an option of ops"),
        ("ops gelu zzzzzzzz", 1, "no operator zzzzzzzz; foothill ops lists"),
        ("ops aclnnInplaceCpoy", 1, "similar names: aclnnInplaceCopy"),
        ("ops FillScalar", 1, "aclnnInplaceFillScalar"),
        ("ops " + "x" * 1000, 1, "no operator"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes(foothill, gelu_program, arguments, status, message):
    result = run(foothill, *arguments.split(), cwd=gelu_program.parent)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


@pytest.mark.parametrize("command", ["", "run", "env", "info", "ops"])
def test_help_needs_no_valid_settings(foothill, command):
    text = output_of(foothill, *command.split(), "--help", FOOTHILL_SOC="wrong")
    assert text.startswith(f"Usage: foothill {command}")


def test_output_that_cannot_be_written_is_an_error(foothill):
    result = run("sh", "-c", '"$0" ops gelu --example >/dev/full', foothill)
    assert result.returncode == 1
    assert "cannot write" in result.stderr


def test_info(foothill):
    settings = "--soc=Ascend950DT --strict=0 --devices=3 --memory=1.5G --threads=5 --isa=generic"
    text = output_of(foothill, "run", *settings.split(), "foothill", "info")
    facts = {name: it.strip() for name, it in (line.split(":", 1) for line in text.splitlines())}
    assert facts["Chip"] == "Ascend950DT, with its refusals lifted"
    assert facts["Devices"] == "3"
    assert facts["Memory"] == "1536 MiB a device"
    assert facts["Threads"].startswith("5 ")
    assert facts["ISA"].startswith("generic ")
    assert facts["Operators"] == str(len(OPERATORS))


def test_ops_lists_every_operator(foothill):
    names = [line.split()[0] for line in output_of(foothill, "ops").splitlines()]
    assert sorted(names) == sorted(OPERATORS)


@pytest.mark.parametrize(
    "name", ["inplace_copy", "ACLNNINPLACECOPY", "aclnnInplaceCopyGetWorkspaceSize"]
)
def test_ops_finds_other_spellings(foothill, name):
    assert output_of(foothill, "ops", name).startswith("## aclnnInplaceCopy\n")


def test_npu_smi(installation):
    """ggml's build reads the chip's name from line 7, field 3."""
    command = installation / "bin/npu-smi"
    assert output_of(command, "info").splitlines()[6].split()[2] == "910B3"

    settings = {"FOOTHILL_SOC": "Ascend910_9362", "FOOTHILL_DEVICES": 2, "FOOTHILL_MEMORY": "64M"}
    lines = output_of(command, "info", ASCEND_RT_VISIBLE_DEVICES="1", **settings).splitlines()
    rows = [line.split() for line in lines[6:-1]]
    assert [(it[1], it[2], it[-2]) for it in rows] == [(n, "910_9362", "64") for n in "01"]

    assert run(command).returncode == run(command, "info", "-l").returncode == 2
    assert "FOOTHILL_SOC" in run(command, "info", FOOTHILL_SOC="wrong").stderr
