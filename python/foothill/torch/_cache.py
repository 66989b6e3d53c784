"""The directory in which all processes keep the builds of one extension.

A library is named by a digest of its recipe and its inputs, gets that name only when it is
complete, and never changes. So finding one takes no lock, and works in a read-only directory.
"""

import fcntl
import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

from foothill.torch._compiler import BuildError, Recipe

FORMAT_VERSION = 1
ATTEMPTS = 3

_open_locks: set[int] = set()


def _close_inherited_locks() -> None:
    """A forked child would otherwise keep the lock of a parent that is killed."""
    while _open_locks:
        os.close(_open_locks.pop())


os.register_at_fork(after_in_child=_close_inherited_locks)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The kernel releases a flock when its holder dies. The file stays, and means nothing."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    _open_locks.add(descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        _open_locks.remove(descriptor)
        os.close(descriptor)


def _publish(finished: Path, target: Path) -> None:
    with finished.open("rb") as file:
        os.fsync(file.fileno())
    finished.replace(target)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _root() -> Path:
    """As PyTorch chooses it."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("TORCH_EXTENSIONS_DIR") or Path(cache, "torch_extensions"))


class Cache:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.directory = _root().absolute() / "foothill" / recipe.name
        # Lists the inputs of the recipe's latest build.
        self.index = self.directory / f"{_digest(astuple(recipe))}.json"

    def library(self) -> Path:
        """Builds it, unless that has been done."""
        try:
            return self._find() or self._find_or_build()
        except OSError as error:
            raise BuildError(
                f"{self.recipe.name} cannot be built in {self.directory} ({error}); set "
                "TORCH_EXTENSIONS_DIR to a directory that can be written"
            ) from None

    def _path_for(self, inputs: list[str]) -> Path | None:
        """None if one of the inputs has gone."""
        try:
            contents = [hashlib.sha256(Path(it).read_bytes()).hexdigest() for it in inputs]
        except OSError:
            return None
        return self.directory / f"{_digest([self.index.name, inputs, contents])}.so"

    def _find(self) -> Path | None:
        try:
            index = json.loads(self.index.read_text(encoding="utf-8"))
            path = self._path_for(index["inputs"]) if index["version"] == FORMAT_VERSION else None
        except (OSError, ValueError, LookupError, TypeError):
            return None
        return path if path and path.exists() else None

    def _find_or_build(self) -> Path:
        self.directory.mkdir(parents=True, exist_ok=True)
        with _locked(self.directory / "lock"):
            if path := self._find():
                return path
            # A killed builder's compiler may still be writing, so no build reuses a directory.
            for abandoned in self.directory.glob("build-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix="build-", dir=self.directory) as work:
                for _ in range(ATTEMPTS):
                    if path := self._build(Path(work)):
                        return path
        raise BuildError(f"the sources of {self.recipe.name} keep changing while they are compiled")

    def _build(self, work: Path) -> Path | None:
        """None if an input changed meanwhile, since the library's name would then lie."""
        inputs = self.recipe.inputs()
        path = self._path_for(inputs)
        if not path:
            return None
        if not path.exists():
            logging.getLogger("foothill.torch").info("compiling %s as %s", self.recipe.name, path)
            self.recipe.build(work / "library.so")
            if self._path_for(inputs) != path:
                return None
            _publish(work / "library.so", path)
        index = json.dumps({"version": FORMAT_VERSION, "inputs": inputs})
        (work / "index.json").write_text(index, encoding="utf-8")
        _publish(work / "index.json", self.index)
        return path
