"""Foothill runs Ascend NPU programs on CPUs. This package carries a whole installation of it."""

from pathlib import Path

# The project's one version number: CMakeLists.txt and pyproject.toml read this line.
__version__ = "0.1.0"

__all__ = ["home"]


def home() -> Path:
    """The root of the installation, with bin/, include/ and lib64/: its ASCEND_HOME_PATH."""
    # An editable package lies in two directories: the sources, and what was built from them.
    for directory in __path__:
        root = Path(directory, "toolkit")
        if (root / "lib64/libfoothill.so").is_file():
            return root.resolve()
    raise FileNotFoundError(
        f"the foothill package in {Path(__file__).parent} has no toolkit/lib64/libfoothill.so; "
        "if that is a source tree, install it with pip"
    )
