"""Some public names are both a module and its main function, as in `hylo.bench.check.check`.

Python sets `hylo.bench.check` to the module once that is imported, so the module stands in for the function.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any


class _CallableModule(ModuleType):
    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.__wrapped__(*args, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.__name__,)


def make_callable(name: str, function: Callable[..., Any]) -> None:
    """Let the module `name` be called, inspected and pickled like `function`."""
    module = sys.modules[name]
    module.__class__ = _CallableModule
    vars(module).update(__wrapped__=function, __doc__=function.__doc__)
