"""What is particular to the Python package."""

import platform
import sys
import zipfile

from tests.packaging.conftest import new_environment, pip_of
from tests.packaging.usage import VERSION
from tests.programs import output_of, run
from tools.generate.table import ROOT


def test_the_module(pip_installed, tmp_path):
    python = pip_installed.root / "bin/python"
    script = (
        "import foothill, importlib.metadata as it;"
        "print(foothill.home(), foothill.__version__, it.version('foothill'))"
    )
    found = output_of(python, "-c", script, cwd=tmp_path)
    assert found == f"{pip_installed.home} {VERSION} {VERSION}\n"
    result = run(python, "-m", "foothill", "run", "--", python, "-c", "exit(7)", cwd=tmp_path)
    assert result.returncode == 7


def test_the_wheel_is_for_every_python(wheel):
    assert wheel.name == f"foothill-{VERSION}-py3-none-linux_{platform.machine()}.whl"


def test_the_wheel_holds_all_of_the_packages_sources(wheel):
    sources = output_of("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT / "python").split()
    with zipfile.ZipFile(wheel) as archive:
        names = {it for it in archive.namelist() if ".dist-info/" not in it}
    assert "foothill/py.typed" in names
    assert {it for it in names if not it.startswith("foothill/toolkit/")} == set(sources)


def test_uninstalling_leaves_nothing(wheel, tmp_path):
    installed = new_environment(tmp_path)
    output_of(*pip_of(installed), "install", "--no-index", wheel)
    output_of(installed.command, "info")
    output_of(*pip_of(installed), "uninstall", "--yes", "foothill")
    assert not list(tmp_path.rglob("*foothill*"))


def test_the_sources_alone_say_what_is_missing():
    result = run(sys.executable, "-B", "-m", "foothill", "info", cwd=ROOT / "python")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("foothill: ")
    assert "install it with pip" in result.stderr
