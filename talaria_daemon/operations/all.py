"""Loads every module of operations, each of which registers its own."""

import importlib
import pkgutil

from talaria_daemon import operations
from talaria_daemon.operations.registry import OPERATIONS

for _module in pkgutil.iter_modules(operations.__path__):
    importlib.import_module(f"{operations.__name__}.{_module.name}")

__all__ = ["OPERATIONS"]
