"""Where the suites keep their downloads and builds: outside the repository, and across runs."""

import os
from pathlib import Path


def cache_directory() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    directory = Path(os.environ.get("FOOTHILL_CACHE") or home / "foothill")
    directory.mkdir(parents=True, exist_ok=True)
    return directory
