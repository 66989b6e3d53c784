"""Compiles extensions on first use, and loads them."""

import ctypes
import importlib.util
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import torch

from foothill.torch._cache import Cache
from foothill.torch._compiler import BuildError, recipe_for

StrPath = str | os.PathLike[str]
T = TypeVar("T")


class _Loaded:
    """What this process has loaded, by name."""

    def __init__(self) -> None:
        self.modules: dict[str, tuple[OpBuilder, ModuleType]] = {}
        self.renew_lock()
        os.register_at_fork(after_in_child=self.renew_lock)

    def renew_lock(self) -> None:
        self.lock = threading.RLock()


_loaded = _Loaded()


def _listed(values: Iterable[T], name: str) -> list[T]:
    if isinstance(values, str | os.PathLike):
        raise TypeError(f"{name} must be a list, but is {values!r}")
    return list(values)


class OpBuilder:
    """An extension of PyTorch, made from C++ or C sources that may call aclnn operators.

    The sources see Foothill's headers, <foothill/torch.h> and PyTorch's, and are linked with both.
    They define the operators of torch.ops.<name> with TORCH_LIBRARY, or a Python module <name>.
    """

    def __init__(
        self,
        name: str,
        sources: Iterable[StrPath],
        *,
        include_dirs: Iterable[StrPath] = (),
        compile_flags: Iterable[str] = (),
        link_flags: Iterable[str] = (),
    ) -> None:
        if not (name.isidentifier() and name.isascii()):
            raise ValueError(f"name is {name!r}, but must be an identifier")
        self._name = name
        self._sources = [Path(it).resolve() for it in _listed(sources, "sources")]
        self._include_dirs = [Path(it).resolve() for it in _listed(include_dirs, "include_dirs")]
        self._compile_flags = _listed(compile_flags, "compile_flags")
        self._link_flags = _listed(link_flags, "link_flags")
        if not self._sources:
            raise ValueError("sources is empty")

    def build(self) -> Path:
        """The shared library for the sources as they are now. It is compiled if there is none."""
        for source in self._sources:
            if not source.is_file():
                raise BuildError(f"{source}, a source of {self._name}, is not a file")
        options = self._include_dirs, self._compile_flags, self._link_flags
        return Cache(recipe_for(self._name, self._sources, *options)).library()

    def load(self) -> ModuleType:
        """The sources' Python module if they define one, and otherwise torch.ops.<name>.

        A process loads a name once. Later calls return the same module, and look at no file.
        """
        if self._name not in _loaded.modules:
            library = self.build()
            with _loaded.lock:
                if self._name not in _loaded.modules:
                    _loaded.modules[self._name] = self, self._open(library)
        first, module = _loaded.modules[self._name]
        if vars(first) != vars(self):
            raise BuildError(f"{self._name} is already loaded, from other sources or options")
        return module

    def _open(self, library: Path) -> ModuleType:
        try:
            is_python_module = hasattr(ctypes.CDLL(str(library)), f"PyInit_{self._name}")
        except OSError as error:
            raise BuildError(f"{self._name} does not load: {error}") from None
        if not is_python_module:
            namespace: ModuleType = getattr(torch.ops, self._name)
            return namespace
        spec = importlib.util.spec_from_file_location(self._name, library)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module
