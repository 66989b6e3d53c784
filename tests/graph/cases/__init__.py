"""Samples of every graph operator, each with a reference in PyTorch or plain Python."""

import importlib
import pkgutil

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
