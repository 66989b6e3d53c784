"""What is particular to the Debian package."""

import shlex

from tests.packaging.usage import GELU_LINE, VERSION, write_cmake_project
from tests.programs import output_of


def field(deb_file, name):
    return output_of("dpkg-deb", "--field", deb_file, name).strip()


def packages_in(relations):
    """Without the suffix that some releases gave their libraries."""
    return {it.split()[0].removesuffix("t64") for it in relations.split(",")}


def test_only_what_is_required_is_a_dependency(deb_file):
    assert field(deb_file, "Version") == VERSION
    assert packages_in(field(deb_file, "Depends")) == {"libc6", "libjansson4"}
    recommended = {"libdw1", "libucx0", "liblapack3", "libunwind8"}
    assert packages_in(field(deb_file, "Recommends")) == recommended


def test_its_files_belong_to_root_and_hide_no_toolkit(deb_file):
    elsewhere = set()
    for line in output_of("dpkg-deb", "--contents", deb_file).splitlines():
        mode, owner, _, _, _, path = line.split()[:6]
        assert owner == "root/root"
        assert mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx")
        if not path.endswith("/") and not path.startswith("./usr/lib/foothill/"):
            elsewhere.add(path.removeprefix("./usr/"))
    assert elsewhere == {"bin/foothill", "share/cmake/Foothill", "share/pkgconfig/foothill.pc"}


def test_cmake_finds_it_with_no_environment(deb, examples, tmp_path):
    write_cmake_project(tmp_path, examples)
    output = output_of("cmake", "-B", "build", cwd=tmp_path, PATH=f"{deb.root}/usr/bin:/usr/bin")
    assert f"Found in {deb.home}." in output
    output_of("cmake", "--build", tmp_path / "build")
    assert GELU_LINE in output_of(tmp_path / "build/gelu")


def test_pkg_config_finds_it_in_the_systems_directory(deb, examples, tmp_path):
    query = "pkg-config", "--cflags", "--libs", "foothill"
    flags = output_of(
        *query, PKG_CONFIG_PATH="", PKG_CONFIG_LIBDIR=deb.root / "usr/share/pkgconfig"
    )
    output_of("cc", examples / "gelu.c", "-o", tmp_path / "gelu", *shlex.split(flags), "-lm")
    assert GELU_LINE in output_of("foothill", "run", tmp_path / "gelu", PATH=deb.root / "usr/bin")
