"""Hashes of the source files behind a policy or a simulator. Imports only the standard library."""

import ast
import hashlib
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

# A policy often reaches these only through another library, and they decide its arithmetic.
_FRAMEWORKS = {"jax", "jaxlib", "onnxruntime", "tensorflow", "torch", "transformers"}
_OURS = f"{Path(__file__).parents[1]}/"


class Origin(NamedTuple):
    """What a policy's code is made of."""

    packages: dict[str, str]  # `{distribution: version}` of what it imports
    files: dict[str, str]  # `{sha256: file name}` of its source that no package installed


def origin_of(*makers: Any) -> Origin:
    """The origin of these classes or functions. Our own code adds nothing to it."""
    imported, files = set[str](), {}
    for module in {getattr(maker, "__module__", None) or "" for maker in makers if maker}:
        file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
        if is_ours(sys.modules.get(module)):
            continue
        imported |= _FRAMEWORKS & sys.modules.keys()
        if module.partition(".")[0] in _FRAMEWORKS:  # as for nn.Sequential: its source takes seconds to read
            continue
        if not file.is_file():  # as in a notebook
            files[""] = module
            continue
        _, hashes, names = _walk(module, file)
        imported |= names
        if not is_installed(file):
            files |= {found: path.name for path, found in hashes.items()}
    imported -= {"hylo", "numpy", *sys.stdlib_module_names}
    offered = distributions() if imported else {}
    names = {name for top in imported for name in offered.get(top, ())}
    return Origin({name: metadata.version(name) for name in sorted(names)}, files)


distributions = lru_cache(maxsize=1)(metadata.packages_distributions)


def is_installed(file: Path) -> bool:
    """Whether pip put `file` there, so that its package's version stands for it."""
    return not {"site-packages", "dist-packages"}.isdisjoint(file.parts)


def is_ours(module: Any) -> bool:
    return str(getattr(module, "__file__", None)).startswith(_OURS)


def is_users(module: Any) -> bool:
    """Whether it is the user's own code: a script, a notebook or a file that no package installed."""
    fields = getattr(module, "__dict__", {})  # a lazy module would load to say that it has no file
    name, file = str(fields.get("__name__")), fields.get("__file__")
    return name == "__main__" or (isinstance(file, str) and _is_users(name.partition(".")[0], file))


@lru_cache(maxsize=4096)
def _is_users(top: str, file: str) -> bool:
    foreign = top in sys.stdlib_module_names or file.startswith(_OURS) or is_installed(Path(file))
    return file.endswith(".py") and Path(file).is_absolute() and not foreign


def find_package(module: str) -> tuple[str, Path] | None:
    """The outermost package of `module` that has code, and its file. None of that code is run."""
    with suppress(ImportError, ValueError):  # as for `__main__`, which has no spec
        for name in _with_parents(module):
            if (spec := find_spec(name)) and spec.has_location and spec.origin:
                return name, Path(spec.origin)
    return None


def find_source(module: str) -> Path | None:
    """The file of `module`, found without importing it."""
    if (found := find_package(module)) is None:
        return None
    name, file = found
    return file if name == module else _module_file(file.parent, module.removeprefix(f"{name}."))


def source_hashes(module: str, file: Path) -> dict[str, str]:
    """`{relative path: sha256}` of a module's file, and of its author's own modules that it imports.

    Imports are read from the text, so the answer does not depend on what this process has loaded so far.
    """
    root, hashes, _ = _walk(module, file)
    return {path.relative_to(root).as_posix(): found for path, found in hashes.items()}


def _walk(module: str, file: Path) -> tuple[Path, dict[Path, str], set[str]]:
    """The folder that it is imported from, the hash of each own file, and other packages that those name."""
    top = module.partition(".")[0]
    depth = module.count(".") + (file.name == "__init__.py")
    root = file.parents[depth]
    # `hylo` is a namespace that other packages can join, and an installed package lies among strangers.
    family = ".".join(module.split(".")[:2]) if top == "hylo" else top

    def own_file(name: str) -> Path | None:
        first, _, rest = name.partition(".")
        if f"{name}.".startswith(f"{family}.") and depth:
            return _module_file(file.parents[depth - 1], rest)
        foreign = is_installed(root) or first == "hylo" or first in sys.stdlib_module_names
        return None if foreign else _module_file(root, name)

    hashes: dict[Path, str] = {}
    seen, todo = {module}, [(module, file)]
    for name, path in todo:
        source = path.read_bytes()
        hashes[path] = hashlib.sha256(source).hexdigest()
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        for imported in (name, *_imports(source, package)):
            for needed in _with_parents(imported):
                if needed not in seen:
                    seen.add(needed)
                    if found := own_file(needed):
                        todo.append((needed, found))
    own = set() if is_installed(file) else {name for name, _ in todo}
    return root, hashes, {name for name in seen - own if "." not in name}


def _with_parents(module: str) -> Iterator[str]:
    parts = module.split(".")
    return (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _module_file(folder: Path, name: str) -> Path | None:
    place = folder.joinpath(*name.split("."))
    files = [place / "__init__.py", *([place.with_name(f"{place.name}.py")] if name else [])]
    return next(filter(Path.is_file, files), None)


@lru_cache(maxsize=64)  # a guard is built once for each task
def _imports(source: bytes, package: str) -> list[str]:
    """What may be a module among all that `source` imports, inside functions too."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except (SyntaxError, ValueError):  # compiled code, or a module that is never really imported
        return []
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = package.rsplit(".", node.level - 1)[0] if node.level else ""
            names += [".".join(filter(None, (start, node.module, alias.name))) for alias in node.names]
    return names


def files_hash(root: Path, files: Iterable[Path]) -> str:
    """One hash over the names and contents of `files`, less the caches that running them leaves."""
    total = hashlib.sha256()
    for file in sorted(file for file in files if file.is_file() and "__pycache__" not in file.parts):
        total.update(bytes(file.relative_to(root)) + b"\0" + hashlib.sha256(file.read_bytes()).digest())
    return total.hexdigest()
