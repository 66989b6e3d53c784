"""Every program under examples/ passes its own check, and cleans up after any failure."""

import pytest

from tests.programs import (
    check_every_error_path,
    expect_clean,
    output_of,
    run,
    stated_environment,
    traced_calls,
)
from tools.generate.table import ROOT

SOURCES = {path.stem: path for path in sorted(ROOT.glob("examples/*.c"))}


@pytest.fixture(scope="module")
def build(installation, tmp_path_factory):
    directory = tmp_path_factory.mktemp("examples")
    options = "-GNinja", "-DCMAKE_C_FLAGS=-Werror"
    output_of("cmake", ROOT / "examples", *options, cwd=directory, ASCEND_HOME_PATH=installation)

    def build_one(name):
        output_of("cmake", "--build", directory, "--target", name)
        return directory / name, stated_environment(SOURCES[name].read_text())

    return build_one


@pytest.mark.parametrize("name", SOURCES)
def test_example_passes(build, name):
    program, environment = build(name)
    result = run(program, **environment)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout


@pytest.mark.parametrize("name", SOURCES)
def test_example_releases_everything_after_any_failure(build, name):
    program, environment = build(name)
    check_every_error_path(program, **environment)


@pytest.mark.parametrize("name", SOURCES)
def test_example_is_clean_under_the_tools(foothill, build, name):
    program, environment = build(name)
    checked = output_of(foothill, "check", program, **environment)
    assert checked == output_of(program, **environment)
    expect_clean(foothill, program, "--releases", **environment)


@pytest.mark.parametrize(
    ("failing", "then"),
    [
        ("aclInit", []),
        ("aclrtSetDevice", ["aclFinalize"]),
        ("aclrtCreateStream", ["aclrtResetDevice", "aclFinalize"]),
    ],
)
def test_calls_after_a_failed_start(build, failing, then):
    program, _ = build("gelu")
    calls = traced_calls(
        run(program, FOOTHILL_FAIL=f"{failing}:1", ASCEND_GLOBAL_LOG_LEVEL=0).stderr
    )
    assert calls[calls.index((failing, True)) + 1 :] == [(name, False) for name in then]


def test_configuring_without_an_installation_says_what_to_do(tmp_path):
    result = run("cmake", ROOT / "examples", "-GNinja", cwd=tmp_path)
    assert result.returncode != 0
    assert "set_env.sh" in result.stderr
