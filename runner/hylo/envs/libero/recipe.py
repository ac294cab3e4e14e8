"""Builds the venv that LIBERO runs in."""

import json
import logging
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from hylo.core.errors import BadInput, InfraFault, listed
from hylo.core.files import write_atomic
from hylo.runtimes.recipe import Recipe, Venv

_PINS = Path(__file__).with_name("requirements.txt")
_MESH_SOURCE = "lerobot/libero-assets"


_MESH_FOLDERS = (
    "articulated_objects",
    "scenes",
    "stable_hope_objects",
    "stable_scanned_objects",
    "textures",
    "turbosquid_objects",
)


_TRIAL_DEADLINE_S = 600


_DOWNLOAD = """
import sys
from huggingface_hub import snapshot_download
try:
    snapshot_download(sys.argv[1], repo_type="dataset", local_dir=sys.argv[2])
except Exception as error:
    sys.exit(f"{type(error).__name__}: {error}")
"""


# Besides trying the meshes and the renderer, this fills numba's cache, which spares the first episode.
_TRIAL = """
import sys
from libero.libero.envs import OffScreenRenderEnv
env = OffScreenRenderEnv(bddl_file_name=sys.argv[1]).env
env.reset()
if not env.step([0.1] * 7)[0]["agentview_image"].any():
    sys.exit("the camera's image is black")
env.close()
"""


_ROBOSUITE_SETTINGS = """from robosuite import macros

# Its log has one path for all users of a machine, and only the first of them could write to it.
macros.FILE_LOGGING_LEVEL = None
"""


_log = logging.getLogger(__name__)


class LiberoRecipe(Recipe):
    """`assets` is a copy of LIBERO's meshes. Without it they are downloaded, unless they are here."""

    title = "LIBERO"
    runtime = "libero-sim"
    requirements = _PINS.read_text().splitlines()
    complete = True  # its own list of dependencies would bring PyTorch
    pythons = ("3.12", "3.11")  # those for which every pin has a wheel

    def check_assets(self, assets: Path) -> None:
        if missing := _missing_meshes(assets):
            raise BadInput(
                f"{assets} lacks the folders {listed(missing, 6)}: give LIBERO's "
                f"libero/libero/assets or a copy of the Hugging Face dataset {_MESH_SOURCE}"
            )

    def variables(self, venv: Venv, earlier: Mapping[str, str]) -> Mapping[str, str]:
        # The controller's matrices are tiny, and threads would only compete with other workers.
        defaults = {"MUJOCO_GL": "cgl" if sys.platform == "darwin" else "osmesa", "OMP_NUM_THREADS": "1"}
        chosen = {"MUJOCO_GL": renderer} if (renderer := os.environ.get("MUJOCO_GL")) else {}
        return {**defaults, **earlier, **chosen, "LIBERO_CONFIG_PATH": str(venv.folder / "config")}

    def finish(self, venv: Venv, assets: Path | None, variables: Mapping[str, str]) -> None:
        write_atomic(venv.site_packages / "robosuite" / "macros_private.py", _ROBOSUITE_SETTINGS)
        libero = venv.site_packages / "libero" / "libero"
        link = libero / "assets"
        if assets is None and _missing_meshes(link):
            assets = _download(venv)
        if assets is not None and assets.resolve() != link.resolve():
            link.unlink(missing_ok=True)
            link.symlink_to(assets)
        _try_out(venv, libero, variables)


def _missing_meshes(assets: Path) -> list[str]:
    return [name for name in _MESH_FOLDERS if not (assets / name).is_dir()]


def _download(venv: Venv) -> Path:
    assets = venv.folder / "assets"
    _log.info("Downloading LIBERO's meshes from the Hugging Face dataset %s", _MESH_SOURCE)
    venv.install("--constraint", _PINS, "huggingface-hub==2.4.0")
    failure = f"{_MESH_SOURCE} could not be downloaded. Try again, or give a copy of it with --assets DIR"
    venv.run([venv.python, "-c", _DOWNLOAD, _MESH_SOURCE, assets], failure, {"HF_HUB_DISABLE_TELEMETRY": "1"})
    if _missing_meshes(assets):
        raise InfraFault(failure)
    return assets


def _try_out(venv: Venv, libero: Path, variables: Mapping[str, str]) -> None:
    tried = venv.python.parents[1] / "tried.json"
    conditions = json.dumps([str((libero / "assets").resolve()), variables["MUJOCO_GL"]])
    if tried.exists() and tried.read_text() == conditions:
        return
    _log.info("Rendering a trial frame (about a minute)")
    venv.run(
        [venv.python, "-c", _TRIAL, libero / "bddl_files" / "libero_goal" / "turn_on_the_stove.bddl"],
        f"LIBERO could not render a scene with MUJOCO_GL={variables['MUJOCO_GL']}. Check that the meshes are "
        "whole. For osmesa install libosmesa6; with a GPU, run this again with MUJOCO_GL=egl",
        variables,
        _TRIAL_DEADLINE_S,
    )
    tried.write_text(conditions)
