"""The installed tree, after it has been moved: its layout, and each way to build against it."""

import itertools
import re
import shlex
import shutil
import sys

import pytest

from tests.harness.library import OPERATORS
from tests.programs import STRICT_FLAGS, build_program, output_of, run
from tools.generate.table import ROOT

TOOLKIT_NAMES = [
    "libascendcl.so",
    "libnnopbase.so",
    "libopapi.so",
    "libacl_op_compiler.so",
    "libacl_tdt_channel.so",
    "libruntime.so",
    "libhccl.so",
    "libhcomm.so",
    "libge_runner.so",
    "libgraph.so",
    "libgraph_base.so",
    "libge_compiler.so",
    "libopsproto.so",
]
GELU = ROOT / "examples/gelu.c"
FIRST_RESULT = "1.173929"
each_shell = pytest.mark.parametrize("shell", ["bash", "zsh"])


def dynamic_entries(binary, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", output_of("readelf", "-d", binary))


def exported(library):
    return {
        line.split()[-1] for line in output_of("nm", "-D", "--defined-only", library).splitlines()
    }


def is_cpp(header):
    """test_graph_programs.py compiles these."""
    return header.parent.name in ("ge", "graph") and not header.name.startswith("foothill_")


def test_layout(installation):
    for name in TOOLKIT_NAMES:
        assert dynamic_entries(installation / "lib64" / name, "SONAME") == [name]
    for name in "opp", "runtime", "compiler":
        assert list((installation / name).iterdir())
    assert "version=9.1.0" in (installation / "ascend_toolkit_install.info").read_text().split()
    assert not [path for path in installation.rglob("*") if path.is_symlink()]


def test_no_file_leads_back_to_the_source_or_the_prefix(installation):
    for path in filter(lambda it: it.is_file(), installation.rglob("*")):
        content = path.read_bytes()
        if content.startswith(b"\x7fELF"):
            search_paths = dynamic_entries(path, "R(?:UN)?PATH")
            assert all(re.fullmatch(r"\$ORIGIN[/\w.]*", it) for it in search_paths), path
        else:
            assert bytes(ROOT) + b"/" not in content, path
            assert bytes(installation.parent) not in content, path


def test_c_program_records_the_toolkits_names(installation, gelu_program):
    needed = dynamic_entries(gelu_program, "NEEDED")
    assert needed[:3] == TOOLKIT_NAMES[:3]
    assert "libfoothill.so" not in needed
    assert FIRST_RESULT in output_of(gelu_program, LD_LIBRARY_PATH=installation / "lib64")


def test_cpp_program_records_the_toolkits_names(installation, tmp_path):
    program = build_program(installation, ROOT / "tests/installed/gelu.cpp", tmp_path / "gelu")
    needed = dynamic_entries(program, "NEEDED")
    assert needed[:3] == TOOLKIT_NAMES[:3]
    assert "libfoothill.so" not in needed
    assert output_of(program, LD_LIBRARY_PATH=installation / "lib64") == "0.8412 -0.1588\n"


@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++ -std=c++11"])
def test_every_header_compiles(installation, tmp_path, compiler):
    """Alone, except for those that only include a family's header; and then all together."""
    include = installation / "include"
    headers = sorted(path.relative_to(include) for path in include.rglob("*.h"))
    headers = [it for it in headers if not is_cpp(it)]
    groups = [[it] for it in headers if it.parent.name != "aclnnop"] + [headers]
    for index, group in enumerate(groups):
        includes = "".join(f'#include "{header}"\n' for header in group)
        (tmp_path / f"{index}.c").write_text(f"{includes}extern int not_empty;\n")
    sources = tmp_path.glob("*.c")
    output_of(*compiler.split(), *STRICT_FLAGS, "-fsyntax-only", f"-I{include}", *sources)


def test_any_two_libraries_share_one_state(installation, tmp_path):
    """Each is opened by its path alone, and must find the core and all of its symbols."""
    libraries = shutil.copytree(installation / "lib64", tmp_path / "copy", symlinks=False)
    program, source = tmp_path / "two", ROOT / "tests/installed/two_libraries.c"
    output_of("cc", source, "-o", program, f"-I{installation}/include", "-ldl")
    for first, second in itertools.permutations(TOOLKIT_NAMES, 2):
        output_of(program, libraries / first, libraries / second, FOOTHILL_DEVICES=2)


def test_exactly_the_declared_functions_are_exported(installation):
    text = "".join(it.read_text() for it in installation.glob("include/**/*.h") if not is_cpp(it))
    code = re.sub(r"/\*.*?\*/|^#(?:[^\n\\]|\\.)*", "", text, flags=re.DOTALL | re.MULTILINE)
    declared = set(
        re.findall(r"\b((?:acl|rt|Msprof|Hccl(?!CommConfigInit)|foothill_(?!pool))\w+)\(", code)
    )
    assert {"aclInit", "aclCreateTensor", *OPERATORS} <= declared

    filtered = [exported(installation / "lib64" / name) for name in TOOLKIT_NAMES]
    assert {it for it in declared if "_host_" not in it} == set().union(*filtered)
    assert exported(installation / "lib64/libfoothill.so") == declared | {"foothill_pool_event"}


def test_the_core_needs_only_the_c_library(installation):
    """Before glibc 2.34, that came in more pieces."""
    needed = dynamic_entries(installation / "lib64/libfoothill.so", "NEEDED")
    assert "libc.so.6" in needed
    for name in needed:
        assert re.match(r"(libc|libm|libdl|libpthread|ld-linux[-\w]*)\.so", name)


def test_json_is_read_with_the_bundled_library(installation, tmp_path):
    (tmp_path / "acl.json").write_text('{"defaultDevice": {"default_device": "0"}}')
    script = (
        "import ctypes, sys; acl = ctypes.CDLL(sys.argv[1]); assert acl.aclInit(b'acl.json') == 0;"
        "print(open('/proc/self/maps').read())"
    )
    library = installation / "lib64/libascendcl.so"
    maps = output_of(sys.executable, "-S", "-c", script, library, cwd=tmp_path)
    assert f"{installation}/lib64/foothill/libjansson.so.4" in maps
    assert "Permission is hereby" in (installation / "lib64/foothill/LICENSE.jansson").read_text()


def in_shell(shell, installation, script, **variables):
    """Runs a script after set_env.sh, sourced by a relative path and with unset names an error."""
    source = f"source {shlex.quote(installation.name)}/set_env.sh"
    script = script.replace("SOURCE", source)
    return output_of(shell, "-euc", f"{source}; {script}", cwd=installation.parent, **variables)


@each_shell
def test_set_env(shell, installation, gelu_program):
    lines = in_shell(shell, installation, f"cd /; env; foothill info; {gelu_program}").splitlines()
    assert f"ASCEND_HOME_PATH={installation}" in lines
    assert f"ASCEND_TOOLKIT_HOME={installation}" in lines
    assert f"ASCEND_OPP_PATH={installation}/opp" in lines
    assert f"LD_LIBRARY_PATH={installation}/lib64" in lines
    assert any(line.endswith(f"in {installation}") for line in lines)
    assert any(FIRST_RESULT in line for line in lines)


@each_shell
def test_set_env_comes_first_and_only_once(shell, installation):
    others = f"/a b:{installation}/lib64:{installation}/lib64x"
    script = "env; echo again; SOURCE; env; typeset -f"
    once, twice = in_shell(shell, installation, script, LD_LIBRARY_PATH=others).split("again\n")
    assert once == twice
    assert f"LD_LIBRARY_PATH={installation}/lib64:/a b:{installation}/lib64x\n" in once


@pytest.mark.parametrize("name", ["plain", "a b", 'it\'s "$HOME" `id` \\ * [a] é\nline'])
@pytest.mark.parametrize(
    "others", ["", "/a b:{lib}:{lib}x:{lib}", "{lib}", "{lib}:", ":/it's::$HOME:", "/a{lib}"]
)
def test_set_env_run_and_env_agree(installation, tmp_path, name, others):
    root = shutil.copytree(installation / "bin", tmp_path / name / "bin").parent
    shutil.copy(installation / "set_env.sh", root)

    def environment(*command):
        variables = {"LD_LIBRARY_PATH": others.format(lib=root / "lib64"), "ROOT": root}
        entries = output_of(*command, **variables).split("\0")
        return {it for it in entries if it.startswith(("ASCEND_", "LD_", "PKG_", "PATH=", "TASK_"))}

    expected = environment("bash", "-c", 'source "$ROOT/set_env.sh" && env -0')
    assert f"ASCEND_HOME_PATH={root}" in expected
    assert environment(root / "bin/foothill", "run", "env", "-0") == expected
    assert environment(root / "bin/foothill", "run", "foothill", "run", "env", "-0") == expected
    script = 'eval "$("$ROOT/bin/foothill" env)"; eval "$(foothill env)"; env -0'
    for shell in "sh", "bash", "zsh":
        assert environment(shell, "-euc", script) == expected


@pytest.mark.parametrize(("given", "seen"), [("", "0"), ("1", "1")])
def test_torch_npus_queue_is_off_unless_asked_for(installation, foothill, given, seen):
    command = "printenv", "TASK_QUEUE_ENABLE"
    assert output_of(foothill, "run", *command, TASK_QUEUE_ENABLE=given) == f"{seen}\n"
    assert in_shell("bash", installation, " ".join(command), TASK_QUEUE_ENABLE=given) == f"{seen}\n"


@each_shell
def test_a_root_with_a_colon_is_refused(shell, installation, tmp_path):
    root = shutil.copytree(installation / "bin", tmp_path / "a:b/bin").parent
    script = shutil.copy(installation / "set_env.sh", root)
    foothill = root / "bin/foothill"
    for command in (shell, "-c", f"source {script}"), (foothill, "run", "true"), (foothill, "env"):
        result = run(*command)
        assert (result.returncode, result.stdout) == (1, "")
        assert "colon" in result.stderr


def test_cmake_package(installation, foothill, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\n"
        "project(Client C)\n"
        "find_package(Foothill 0.1 REQUIRED)\n"
        "find_package(Foothill REQUIRED)\n"
        f'add_executable(gelu "{GELU}")\n'
        "target_link_libraries(gelu PRIVATE Foothill::Foothill Foothill::hccl m)\n"
    )
    output_of(foothill, "run", "cmake", "-GNinja", ".", cwd=tmp_path)
    output_of("cmake", "--build", tmp_path)
    assert FIRST_RESULT in output_of(tmp_path / "gelu")


def test_pkg_config(foothill, tmp_path):
    flags = shlex.split(output_of(foothill, "run", "pkg-config", "--cflags", "--libs", "foothill"))
    output_of("cc", GELU, "-o", tmp_path / "gelu", *flags, "-lm")
    assert FIRST_RESULT in output_of(foothill, "run", tmp_path / "gelu")
