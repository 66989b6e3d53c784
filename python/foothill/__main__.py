"""The foothill command: becomes the one in the installation that this package carries."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from . import home


def initial_environment() -> dict[bytes, bytes]:
    """As it was before Python started, which sets LC_CTYPE where the locale is C."""
    entries = (it.partition(b"=") for it in Path("/proc/self/environ").read_bytes().split(b"\0"))
    return {name: value for name, _, value in entries if name}


def main() -> NoReturn:
    # Python ignores these, and the program that foothill runs would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    try:
        command = str(home() / "bin/foothill")
        os.execve(command, [command, *sys.argv[1:]], initial_environment())
    except OSError as error:
        sys.exit(f"foothill: {error}")


if __name__ == "__main__":
    main()
