"""Walking plain data, such as a spec: mappings and lists, nested to any depth."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any


def leaves(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value that is neither a mapping nor a list, with the keys that lead to it."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield from leaves(item, keys)
    else:
        yield keys, value


def texts(value: Any) -> Iterator[str]:
    return (leaf for _, leaf in leaves(value) if isinstance(leaf, str))


def rewritten(value: Any, change: Callable[[str, Any], Any], key: str = "") -> Any:
    """A copy with each part put through `change(key, part)`, innermost first. Items take a list's key."""
    if isinstance(value, Mapping):
        value = {name: rewritten(item, change, name) for name, item in value.items()}
    elif isinstance(value, list):
        value = [rewritten(item, change, key) for item in value]
    return change(key, value)
