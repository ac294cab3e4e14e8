"""How a simulator's runtime is built. `hylo bench setup NAME` follows the recipe of that name."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hylo.core.errors import BadInput, InfraFault
from hylo.core.plugins import PluginInfo, registered
from hylo.runtimes.kept import Kept


class Venv:
    """The venv that a recipe builds.

    Args:
        folder: the runtime's own folder. The venv is inside it, and a recipe may keep more files there.
        title: the simulator's name, for messages.
    """

    def __init__(self, folder: Path, title: str) -> None:
        self.folder, self._title = folder, title
        self.python = folder / "venv" / "bin" / "python"

    @property
    def site_packages(self) -> Path:
        return next(self.python.parents[1].glob("lib/python*/site-packages"))

    def install(self, *arguments: str | Path) -> None:
        """Install more packages.

        Args:
            arguments: as for `uv pip install`.
        """
        from uv import find_uv_bin

        self.run(
            [
                find_uv_bin(),
                "pip",
                "install",
                "--quiet",
                "--compile-bytecode",
                "--python",
                self.python,
                *arguments,
            ],
            f"{self._title}'s packages could not be installed. uv installs them, and does not read pip's "
            "settings: if you use a package index of your own, give its address as UV_DEFAULT_INDEX",
        )

    def run(
        self,
        command: Sequence[str | Path],
        failure: str,
        variables: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> None:
        """Run a command with no input. It shows its progress and errors on stderr.

        Args:
            command: the program, often `self.python`, and its arguments.
            failure: the message of the InfraFault that is raised if it fails.
            variables: environment variables to add.
            timeout: the seconds after which it has failed.
        """
        inherited = {
            name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")
        }
        with Kept(command, {**inherited, **(variables or {})}, errors_only=True) as program:
            program.wait(timeout)
        if program.status != 0:
            raise InfraFault(failure)


class Recipe:
    """A package offers a subclass under the entry point group `hylo.recipes`. Only two attributes are needed.

    Attributes:
        runtime: the name under which the profile gets it, and which protocols give as `env.remote.runtime`.
        requirements: the lines of a pip requirements file. Pin them, so that everyone gets the same physics.
        complete: true if they list every package, NumPy and msgpack too. No dependency is then added.
        pythons: the versions of Python that they install on, such as "3.12", the best first. Empty means any.
        title: the simulator's name in messages, if not the entry point's.
    """

    runtime: str
    requirements: Sequence[str]
    complete: bool = False
    pythons: Sequence[str] = ()
    title: str | None = None

    def check_assets(self, assets: Path) -> None:
        """Raise BadInput, before anything is installed, if `--assets` cannot be used. By default it cannot.

        Args:
            assets: the folder that the user gave.
        """
        raise BadInput(f"the runtime {self.runtime} takes no folder of assets; leave it out")

    def variables(self, venv: Venv, earlier: Mapping[str, str]) -> Mapping[str, str]:
        """The runtime's environment variables.

        Args:
            venv: the venv, which may not exist yet.
            earlier: those that the profile has for this runtime already. Keep them: a user may have set them.
        """
        return earlier

    def finish(self, venv: Venv, assets: Path | None, variables: Mapping[str, str]) -> None:
        """Do the rest, such as fetching meshes or trying the renderer. Every set-up calls this again.

        Args:
            venv: the venv, with the requirements installed.
            assets: the folder that `check_assets` accepted, if the user gave one.
            variables: the runtime's environment variables.
        """


def load_recipe(info: PluginInfo) -> Recipe:
    kind = info.load()
    recipe = kind() if isinstance(kind, type) and issubclass(kind, Recipe) else None
    if (
        recipe is None
        or not hasattr(recipe, "runtime")
        or isinstance(getattr(recipe, "requirements", ""), str)
    ):
        raise BadInput(
            f"the package {info.distribution}: {info.reference} must be a subclass of Recipe, "
            "with a `runtime` and a list of `requirements`"
        )
    return recipe


def recipe_for(runtime: str) -> str | None:
    """The name of the recipe that builds a runtime."""
    for name, info in registered("recipe").items():
        with suppress(BadInput):  # another package's broken recipe is no concern here
            if load_recipe(info).runtime == runtime:
                return name
    return None


def how_to_add(runtime: str) -> str:
    """The command that gives this machine a runtime."""
    if name := recipe_for(runtime):
        return f"run `hylo bench setup {name}`"
    return f"run `hylo profile set-runtime {runtime} --python VENV/bin/python`"
