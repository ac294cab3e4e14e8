"""Python imports a module once, but a spec must be scored as its files are now, as in a new process."""

import ast
import hashlib
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from hylo.core.errors import BadInput
from hylo.core.sources import is_users

_seen: dict[str, tuple[Any, str]] = {}  # by module: its spec, which a reload replaces, and its source's hash


class Imports:
    """The modules that are imported from now on. `hashes` below are `{file name: sha256}`, as for a card."""

    def __init__(self) -> None:
        self._before = set(sys.modules)

    def forget(self, hashes: Iterable[str]) -> None:
        """Have the next user of these files import them afresh, with the rest of their packages."""
        new = sys.modules.keys() - self._before
        tops = {name.partition(".")[0] for name, _, _ in _modules_of(new, hashes)}
        for name in (name for name in new if name.partition(".")[0] in tops):
            if is_users(module := sys.modules.get(name)) and module and module.__file__:
                del sys.modules[name]
                # Python tells an edit by its second and its size, so it could miss one that follows at once.
                file, cached = Path(module.__file__), vars(module).get("__cached__")
                if cached and file.exists() and time.time() - file.stat().st_mtime < 2:
                    Path(cached).unlink(missing_ok=True)

    def check_current(self, hashes: Mapping[str, str]) -> None:
        """Refuse a module that the caller imported before its file changed. It may hold what they set."""
        for name, module, file in _modules_of(self._before, hashes):
            found = hashlib.sha256(source := file.read_bytes()).hexdigest()
            if found not in hashes.values() or module.__spec__ is None:
                continue
            spec, earlier = _seen.get(name, (None, None))
            if earlier != found if spec is module.__spec__ else _is_outdated(module, file, source):
                raise BadInput(
                    f"{file.name} has changed since this program imported it, so its old code would be "
                    f"scored. Call importlib.reload({name}), or start Python again"
                )
            _seen[name] = module.__spec__, found


def _modules_of(names: Iterable[str], files: Iterable[str]) -> Iterator[tuple[str, ModuleType, Path]]:
    endings = tuple(f"/{name.removeprefix('./')}" for name in files if name.endswith(".py"))
    for name in names if endings else ():
        file = getattr(module := sys.modules.get(name), "__dict__", {}).get("__file__")
        if module and str(file).endswith(endings) and is_users(module) and Path(str(file)).is_file():
            yield name, module, Path(str(file))


def _is_outdated(module: ModuleType, file: Path, source: bytes) -> bool:
    """Nothing records when a module was imported, so this holds its code and constants to the file."""
    import psutil

    if file.stat().st_mtime < psutil.Process().create_time():
        return False
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return True
    codes = [compile(tree, str(file), "exec", dont_inherit=True)]
    for code in codes:
        codes += [one for one in code.co_consts if isinstance(one, CodeType)]
    places = [vars(module), *(vars(one) for one in vars(module).values() if isinstance(one, type))]
    running = [one.__code__ for place in places for one in place.values() if type(one) is FunctionType]
    if any(code.co_filename == str(file) and code not in codes for code in running):
        return True
    reassigned = {name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names}
    stated = {
        target.id: node.value
        for node in tree.body
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name) and target.id not in reassigned
    }
    return any(
        type(now := vars(module).get(name)) in (int, float) and now != value
        for name, node in stated.items()
        if (value := _number(node)) is not None
    )


def _number(node: ast.expr) -> float | None:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    return None
