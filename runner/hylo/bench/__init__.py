"""The Python API: `from hylo.bench import run_protocol, compare`. `__init__.pyi` lists the names.

Each is imported on first use, so that a run never waits for SciPy, nor a leaderboard for a simulator.
Runtimes import this too, so it needs only the standard library.
"""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
_HOMES = {alias.name: statement.module for statement in _STUB.body for alias in statement.names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
