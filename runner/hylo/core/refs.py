"""Code named as `module:attr` or `path/file.py:attr`. Imports only the standard library."""

import hashlib
import importlib
import inspect
import os
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from hylo.core.errors import BadInput, InfraFault, PolicyLoadError, unknown
from hylo.core.sources import find_source, is_installed, source_hashes

_PLUMBING = (
    "hylo.core.",
    "hylo.engine.",
    "hylo.envs.",
    "hylo.policies.",
    "hylo.review.",
    "hylo.runtimes.",
    "hylo.tools.",
    "importlib",
)

_folders: set[Path] = set()  # of the files that were loaded


def source_file(ref: str) -> Path | None:
    """The file of a `path/file.py:attr` reference, else None."""
    place = ref.rpartition(":")[0]
    return Path(place).expanduser() if place.endswith(".py") else None


def import_place(place: str) -> ModuleType:
    """A user's module, named as `module` or as `path/file.py`."""
    if place.endswith(".py"):
        return _run_file(Path(place).expanduser())
    # `python -m` looks in the working folder, and people expect a console script to do the same.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return _import(place)


def import_ref(ref: str, *, builtin: bool = False) -> tuple[Any, dict[str, str]]:
    """The object that `ref` names and, unless it is built in, `{file name: sha256}` of its source."""
    place, _, attribute = ref.rpartition(":")
    module = _import(place) if builtin else import_place(place)
    found: Any = module
    for part in attribute.split("."):
        if not hasattr(found, part):
            names = [name for name in dir(found) if name[0] != "_" and callable(getattr(found, name))]
            raise BadInput(f"{place}: {unknown('name', part, names)}")
        found = getattr(found, part)
    if builtin:
        return found, {}
    return found, _hashes(module, sys.modules.get(getattr(found, "__module__", ""), module))


def named_sources(text: str) -> dict[str, str]:
    """The hashes of the user's own code, if `text` names some as a reference or a place does. None is run."""
    place = text.rpartition(":")[0] or text
    module, file = "_", Path(os.path.expanduser(place))  # noqa: PTH111 (Path raises on an unknown user)
    with suppress(OSError, ValueError):
        if not place.endswith(".py"):
            module, file = place, find_source(place) or Path(*place.split(".")).with_suffix(".py")
        if file.is_file() and not is_installed(file):
            return source_hashes(module, file.absolute())
    return {}


def module_file(module: ModuleType) -> Path | None:
    file = Path(getattr(module, "__file__", None) or "")
    return file if file.is_file() else None


def _hashes(named: ModuleType, defining: ModuleType) -> dict[str, str]:
    """A package's `__init__.py` often only passes on what another file defines. Cards give both by name."""
    files = list(dict.fromkeys(filter(None, map(module_file, (named, defining)))))
    hashes: dict[str, str] = {}
    for file in files:
        name = f"{file.parent.name}/{file.name}" if file.name in hashes else file.name
        hashes[name] = hashlib.sha256(file.read_bytes()).hexdigest()
    if entry := module_file(named):
        given = set(hashes.values())
        for name, found in source_hashes(named.__name__, entry).items():
            if found not in given:
                hashes[f"./{name}" if name in hashes else name] = found
    return hashes


def check_params(factory: Any, params: Mapping[str, Any], label: str) -> None:
    """Refuse params that `factory` does not take, and ask for those that it needs."""
    if not callable(factory):
        raise BadInput(f"{label}: name a class or a function that builds it, not a {type(factory).__name__}")
    accepted = inspect.signature(factory).parameters.values()
    named = {p.name: p for p in accepted if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    if not any(p.kind is p.VAR_KEYWORD for p in accepted):
        for name in params:
            if name not in named:
                raise BadInput(f"{label}: {unknown('param', name, named)}")
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in params:
            raise BadInput(f"{label}: the param {name!r} is missing; add it to `params`")


def construct(factory: Any, params: Mapping[str, Any], label: str) -> Any:
    try:
        return factory(**params)
    except PolicyLoadError:
        raise
    except (BadInput, InfraFault) as error:
        raise BadInput(f"{label}: {error}") from None
    except (Exception, SystemExit) as error:
        raise PolicyLoadError(f"{label} raised while it was built:\n{user_traceback(error)}") from None


def user_traceback(error: BaseException) -> str:
    """The traceback of `error`, from the first frame that is not ours."""
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_globals.get("__name__", "").startswith(_PLUMBING):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise BadInput(
                f"no module named {name!r}; install it, or name a file as path/file.py:Class"
            ) from None
        raise PolicyLoadError(f"{name} raised while it was imported:\n{user_traceback(error)}") from None


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise BadInput(f"{path}: no such file; a relative path starts at the working folder")
    source, location = path.read_bytes(), path.resolve()
    module = ModuleType(f"_hylo_file_{hashlib.sha256(bytes(location) + source).hexdigest()[:12]}")
    module.__file__ = str(location)
    sys.modules[module.__name__] = module
    _look_beside(location)
    try:
        # Compiled afresh: cached bytecode can outlive a quick edit, and the card's hash would then lie.
        exec(compile(source, module.__file__, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise PolicyLoadError(f"{path} raised while it was imported:\n{user_traceback(error)}") from None
    return module


def _look_beside(file: Path) -> None:
    """Let `file` import its neighbours, and never their namesakes beside a policy that was loaded earlier."""
    folder = file.parent
    if others := _folders - {folder}:
        neighbours = {path.name.removesuffix(".py") for path in folder.iterdir()}
        for name in [name for name in sys.modules if name.partition(".")[0] in neighbours]:
            top = name.partition(".")[0]
            origin = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")
            if any(origin == other / f"{top}.py" or origin.is_relative_to(other / top) for other in others):
                del sys.modules[name]
    _folders.add(folder)
    # After the installed packages, which a neighbour must not hide, but before the other policies' folders.
    installed = [
        i for i, entry in enumerate(sys.path) if Path(entry).name in ("site-packages", "dist-packages")
    ]
    place = installed[-1] + 1 if installed else len(sys.path)
    sys.path[place:] = [str(folder), *(entry for entry in sys.path[place:] if entry != str(folder))]
