"""Builds a simulator's venv from its recipe, and registers it as a runtime."""

import logging
import os
import shutil
import sys
from pathlib import Path

from platformdirs.unix import Unix
from uv import find_uv_bin

from hylo.core.errors import BadInput, InfraFault, unknown
from hylo.core.files import exclusive
from hylo.core.plugins import registered
from hylo.core.text import slug
from hylo.engine.caller import process_restored
from hylo.runtimes.profile import read_profile
from hylo.runtimes.recipe import Recipe, Venv, load_recipe, recipe_for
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
    default = Unix("hylo").user_data_path / simulator
    title = recipe.title or simulator
    venv = Venv(Path(folder or default).expanduser().absolute(), title)
    earlier = read_profile()["runtimes"].get(recipe.runtime, {}).get("env") or {}
    variables = recipe.variables(venv, {name: str(value) for name, value in earlier.items()})
    with exclusive(_claim(venv.folder, simulator)):
        _install(recipe, venv, title)
        recipe.finish(venv, meshes, variables)
    set_runtime(recipe.runtime, venv.python, variables)
    return venv.python


def setup_missing(runtimes: set[str | None]) -> None:
    """Build those that the profile lacks and that have a recipe."""
    for runtime in sorted(filter(None, runtimes - read_profile()["runtimes"].keys())):
        try:
            if recipe := recipe_for(runtime):
                _log.info("Setting up the runtime %s.", runtime)
                setup_runtime(recipe)
        except (BadInput, InfraFault) as error:  # the other cards must still be played
            _log.warning("the runtime %s could not be set up: %s", runtime, error)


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
    base = _base_python(recipe)
    _log.info("Installing %s in %s", title, home)
    shutil.rmtree(home, ignore_errors=True)
    venv.run(
        [find_uv_bin(), "venv", "--quiet", "--no-project", "--python", base, home],
        f"uv could not make a venv for {title} with Python {base}",
    )
    wanted.write_text(pins)
    venv.install("-r", wanted, *(["--no-deps"] if recipe.complete else _EVERY_RUNTIME_NEEDS))
    wanted.rename(installed)


def _base_python(recipe: Recipe) -> str:
    """This interpreter if it will do, else a version on PATH, else the best version, which uv fetches."""
    if not recipe.pythons or "{}.{}".format(*sys.version_info) in recipe.pythons:
        return sys.executable
    return next((one for one in recipe.pythons if shutil.which(f"python{one}")), recipe.pythons[0])
