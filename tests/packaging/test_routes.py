"""What must hold of an installation, however it was made."""

import os
import re
import signal

import pytest

from tests.packaging.usage import (
    GELU_LINE,
    VERSION,
    check_a_leak,
    run_all_reduce,
    write_cmake_project,
)
from tests.programs import output_of, run
from tools.generate.table import ROOT


def files_of(home):
    """Each file's name, and whether it is a program."""
    return {
        str(it.relative_to(home)): it.parent.name == "bin" and os.access(it, os.X_OK)
        for it in home.rglob("*")
        if it.is_file()
    }


def in_its_shell(installed, script, directory, **variables):
    script = f'eval "$("$0" env)"; {script}'
    return output_of("sh", "-euc", script, installed.command, cwd=directory, **variables)


def test_the_command_knows_its_installation(installed):
    assert output_of(installed.command, "--version") == f"foothill {VERSION}\n"
    assert f"{VERSION}, in {installed.home}\n" in output_of(installed.command, "info")
    assert "910B3" in output_of(installed.command, "run", "npu-smi", "info")


def test_every_file_arrives(installed, installation, request):
    expected = files_of(installation)
    if request.node.callspec.params["installed"] == "deb":
        expected = {name: it for name, it in expected.items() if "jansson" not in name}
    assert files_of(installed.home) == expected
    assert not [it for it in installed.home.rglob("*") if it.is_symlink()]


def test_no_file_leads_back_to_where_it_was_built(installed, work, request):
    """`make install` alone keeps the debug information, which names the sources."""
    has_debug_information = request.node.callspec.params["installed"] == "make_install"
    for path in filter(lambda it: it.is_file(), installed.home.rglob("*")):
        content = path.read_bytes()
        if content.startswith(b"\x7fELF"):
            search_paths = re.findall(r"PATH\).*\[(.*)\]", output_of("readelf", "-d", path))
            assert all(re.fullmatch(r"\$ORIGIN[/\w.]*", it) for it in search_paths), path
            if has_debug_information:
                continue
        assert bytes(work) not in content, path
        assert bytes(ROOT) + b"/" not in content, path


def test_gelu_as_an_ascend_project(installed, examples, tmp_path):
    """That project knows only ASCEND_HOME_PATH."""
    script = 'cmake -S "$EXAMPLES" -B . && cmake --build . --target gelu && ./gelu && ldd gelu'
    output = in_its_shell(installed, script, tmp_path, EXAMPLES=examples)
    assert GELU_LINE in output
    assert f"{installed.home}/lib64/libfoothill.so" in output


def test_gelu_through_find_package(installed, examples, tmp_path):
    write_cmake_project(tmp_path, examples)
    output = in_its_shell(installed, "cmake -B build && cmake --build build", tmp_path)
    assert f"Found in {installed.home}." in output
    assert GELU_LINE in output_of(tmp_path / "build/gelu")


def test_gelu_through_set_env_and_pkg_config(installed, examples, tmp_path):
    script = (
        'source "$0/set_env.sh"; flags=$(pkg-config --cflags --libs foothill);'
        """eval cc '"$1"' -o gelu "$flags" -lm; ./gelu"""
    )
    output = output_of("bash", "-euc", script, installed.home, examples / "gelu.c", cwd=tmp_path)
    assert GELU_LINE in output


def test_the_modules_load(installed, examples, tmp_path):
    assert "main (leak.c:4)" in check_a_leak(installed, tmp_path)
    result = run_all_reduce(installed, examples, tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("exit 7", 7),
        ("kill -TERM $$", -signal.SIGTERM),
        ("kill -PIPE $$", -signal.SIGPIPE),
        ("ulimit -c 0; kill -XFSZ $$", -signal.SIGXFSZ),
    ],
)
def test_run_ends_as_its_program_does(installed, script, status):
    assert run(installed.command, "run", "--", "sh", "-c", script).returncode == status


def test_run_adds_only_its_own_variables(installed):
    lines = output_of("env", "-i", "KEPT=a=b", installed.command, "run", "env").splitlines()
    exports = output_of(installed.command, "env")
    assert "KEPT=a=b" in lines
    # Where a path has a space, pip starts its scripts through sh, which sets PWD.
    names = {it.partition("=")[0] for it in lines} - {"PWD"}
    assert names == {"KEPT", *re.findall(r"^export (\w+)=", exports, re.MULTILINE)}


def test_find_package_refuses_another_version(tarball, examples, tmp_path):
    write_cmake_project(tmp_path, examples, version="999")
    result = run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={tarball.home}", cwd=tmp_path)
    assert result.returncode == 1
    assert f"version: {VERSION}" in result.stderr
