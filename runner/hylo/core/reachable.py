"""Finding what an object holds, wherever it keeps it: a policy's networks, or a simulator's physics."""

import gc
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from hylo.core.sources import is_users

MAX_OBJECTS = 20_000
MAX_ITEMS = 1000  # of one container, such as a replay buffer

_ATOMS = {type(None), bool, int, float, str, bytes, CodeType, FrameType}


def reachable(root: Any, whole: tuple[type, ...] = ()) -> Iterator[Any]:
    """`root`, and all that it reaches, the nearest first. It does not look inside the types `whole`.

    That takes in attributes, containers and closures, and the globals that the user's own code names.
    """
    seen, todo = {id(root): root}, deque([root])
    while todo:
        yield (thing := todo.popleft())
        if len(seen) < MAX_OBJECTS and not issubclass(type(thing), whole):
            for part in islice(_parts(thing), MAX_ITEMS):
                if type(part) not in _ATOMS and id(part) not in seen:
                    seen[id(part)] = part
                    todo.append(part)


def _parts(thing: Any) -> Iterable[Any]:
    # By `type`, since a proxy runs code when it is asked for its class.
    if issubclass(type(thing), ModuleType):
        return list(vars(thing).values()) if is_users(thing) else ()
    if issubclass(type(thing), type):
        own = is_users(sys.modules.get(thing.__module__))
        return (*vars(thing).values(), *thing.__bases__) if own else ()
    if type(thing) is FunctionType:
        own = is_users(sys.modules.get(thing.__module__))
        named = map(thing.__globals__.get, _names(thing.__code__) if own else ())
        cached = thing.__dict__, thing.__defaults__, thing.__kwdefaults__
        return (*(thing.__closure__ or ()), *cached, *named)
    return gc.get_referents(thing)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if type(inner) is CodeType:
            yield from _names(inner)
