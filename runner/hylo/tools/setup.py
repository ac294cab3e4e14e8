"""Builds a simulator's venv from its recipe, and registers it as a runtime."""

import logging
import os
import shutil
import sys
from pathlib import Path

from hylo.core.errors import BadInput, unknown
from hylo.core.files import exclusive
from hylo.core.plugins import registered
from hylo.core.text import slug
from hylo.engine.caller import process_restored
from hylo.runtimes.profile import read_profile
from hylo.runtimes.recipe import Recipe, Venv, load_recipe
from hylo.tools.profile import set_runtime

_EVERY_RUNTIME_NEEDS = ("numpy>=1.26", "msgpack")

_log = logging.getLogger(__name__)


@process_restored()
def setup_runtime(
    simulator: str, folder: str | os.PathLike[str] | None = None, assets: str | os.PathLike[str] | None = None
) -> Path:
    """Install a simulator or a policy's library in a venv of its own, and register that as a runtime.

    Finished steps are skipped.

    Args:
        simulator: the name of a recipe, built in or from a plug-in.
        folder: where to install, if not `~/.local/share/hylo/SIMULATOR`. It must be new, empty or an
            earlier set-up.
        assets: your own copy of the simulator's meshes, if its recipe takes one. It must stay where it is.

    Returns:
        The runtime's interpreter.
    """
    recipe = find_recipe(simulator)
    meshes = None if assets is None else Path(assets).expanduser().absolute()
    if meshes is not None:
        recipe.check_assets(meshes)
    default = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "hylo", simulator)
    title = recipe.title or simulator
    venv = Venv(Path(folder or default).expanduser().absolute(), title)
    earlier = read_profile()["runtimes"].get(recipe.runtime, {}).get("env") or {}
    variables = recipe.variables(venv, {name: str(value) for name, value in earlier.items()})
    with exclusive(_claim(venv.folder, simulator)):
        _install(recipe, venv, title)
        recipe.finish(venv, meshes, variables)
    set_runtime(recipe.runtime, venv.python, variables)
    return venv.python


def find_recipe(simulator: str) -> Recipe:
    if simulator not in (recipes := registered("recipe")):
        raise BadInput(f"{unknown('simulator', simulator, recipes)}. A plug-in package can add more")
    return load_recipe(recipes[simulator])


def _claim(folder: Path, simulator: str) -> Path:
    """Make sure that `folder` is ours, since a repair deletes its venv. Return the file to lock."""
    mark = folder / f".hylo-{slug(simulator)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not mark.exists() and any(folder.iterdir()):
            raise BadInput(f"{folder} holds other files: name a new or empty folder")
        mark.touch()
    except OSError as error:
        raise BadInput(
            f"cannot use {folder}: {error.strerror}. Name a folder that you can write to"
        ) from None
    return folder / ".lock"


def _install(recipe: Recipe, venv: Venv, title: str) -> None:
    home, pins = venv.python.parents[1], "".join(f"{line}\n" for line in recipe.requirements)
    installed, wanted = home / "installed.txt", home / "wanted.txt"
    if venv.python.exists() and installed.exists() and installed.read_text() == pins:
        return
    base = _base_python(recipe, title)
    _log.info("Installing %s in %s", title, home)
    shutil.rmtree(home, ignore_errors=True)
    if uv := shutil.which("uv"):
        venv.run([uv, "venv", "--quiet", "--no-project", "--python", base, home], "uv could not make a venv")
    else:
        venv.run([base, "-m", "venv", home], "Python could not make a venv. On Debian, install python3-venv")
    wanted.write_text(pins)
    venv.install("-r", wanted, *(["--no-deps"] if recipe.complete else _EVERY_RUNTIME_NEEDS))
    wanted.rename(installed)


def _base_python(recipe: Recipe, title: str) -> str:
    if not recipe.pythons or "{}.{}".format(*sys.version_info) in recipe.pythons:
        return sys.executable
    if shutil.which("uv"):
        return recipe.pythons[0]  # uv finds or fetches it
    for version in recipe.pythons:
        if found := shutil.which(f"python{version}"):
            return found
    raise BadInput(f"{title} needs Python {' or '.join(recipe.pythons)}: put one of them, or uv, on PATH")
