"""Builds the venv that LIBERO runs in, and registers it as the runtime `libero-sim`."""

import json
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from hylo.core.errors import BadInput, InfraFault, listed
from hylo.core.files import exclusive
from hylo.runtimes.profile import read_profile
from hylo.tools.profile import set_runtime

RUNTIME = "libero-sim"

_PINS = Path(__file__).parent.parent / "envs" / "libero" / "requirements.txt"
_PYTHONS = ("3.12", "3.11")  # those for which every pin has a wheel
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


def setup_libero(folder: Path | None = None, assets: Path | None = None) -> Path:
    """Make or repair the runtime in `folder` and return its interpreter. Finished steps are not repeated.

    `assets` is a copy of LIBERO's meshes, which is linked and must stay where it is. Without it, the meshes
    of an earlier set-up are kept, or else downloaded.
    """
    if assets is not None:
        assets = assets.expanduser().absolute()
        if missing := _missing_meshes(assets):
            raise BadInput(
                f"--assets {assets} lacks the folders {listed(missing, 6)}: give LIBERO's "
                f"libero/libero/assets or a copy of the Hugging Face dataset {_MESH_SOURCE}"
            )
    folder = (folder or _default_folder()).expanduser().absolute()
    python = folder / "venv" / "bin" / "python"
    variables = _variables(folder)
    with exclusive(_claim(folder)):
        _install(folder, python)
        libero = _site_packages(python) / "libero" / "libero"
        link = libero / "assets"
        if assets is None and _missing_meshes(link):
            assets = _download(folder / "assets", python)
        if assets is not None and assets.resolve() != link.resolve():
            link.unlink(missing_ok=True)
            link.symlink_to(assets)
        _try_out(python, libero, variables)
    set_runtime(RUNTIME, python, variables)
    return python


def _default_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "hylo", "libero")


def _missing_meshes(assets: Path) -> list[str]:
    return [name for name in _MESH_FOLDERS if not (assets / name).is_dir()]


def _claim(folder: Path) -> Path:
    """Make sure that `folder` is ours, since a repair deletes its venv. Return the file to lock."""
    mark = folder / ".hylo-libero"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not mark.exists() and any(folder.iterdir()):
            raise BadInput(f"{folder} holds other files: give --dir a new or empty folder")
        mark.touch()
    except OSError as error:
        raise BadInput(
            f"cannot use {folder}: {error.strerror}. Give --dir a folder you can write to"
        ) from None
    return folder / ".lock"


def _install(folder: Path, python: Path) -> None:
    venv, pins = folder / "venv", _PINS.read_text()
    installed = venv / "installed.txt"
    if python.exists() and installed.exists() and installed.read_text() == pins:
        return
    base = _base_python()
    _log.info("Installing LIBERO in %s (about 1.3 GB)", venv)
    shutil.rmtree(venv, ignore_errors=True)
    if uv := shutil.which("uv"):
        _call([uv, "venv", "--quiet", "--no-project", "--python", base, venv], "uv could not make a venv")
    else:
        _call([base, "-m", "venv", venv], "Python could not make a venv. On Debian, install python3-venv")
    _pip_install(python, "--no-deps", "-r", _PINS)
    (_site_packages(python) / "robosuite" / "macros_private.py").write_text(_ROBOSUITE_SETTINGS)
    installed.write_text(pins)


def _site_packages(python: Path) -> Path:
    return next(python.parents[1].glob("lib/python*/site-packages"))


def _base_python() -> str:
    if "{}.{}".format(*sys.version_info) in _PYTHONS:
        return sys.executable
    if shutil.which("uv"):
        return _PYTHONS[0]  # uv finds or fetches it
    for version in _PYTHONS:
        if found := shutil.which(f"python{version}"):
            return found
    raise BadInput(f"LIBERO needs Python {' or '.join(_PYTHONS)}: put one of them, or uv, on PATH")


def _pip_install(python: Path, *arguments: str | Path) -> None:
    uv = shutil.which("uv")
    pip: list[str | Path] = (
        [uv, "pip", "install", "--python", python] if uv else [python, "-m", "pip", "install"]
    )
    _call([*pip, "--quiet", *arguments], "LIBERO's packages could not be installed")


def _download(assets: Path, python: Path) -> Path:
    _log.info("Downloading LIBERO's meshes from the Hugging Face dataset %s", _MESH_SOURCE)
    _pip_install(python, "--constraint", _PINS, "huggingface-hub==2.4.0")
    failure = f"{_MESH_SOURCE} could not be downloaded. Try again, or give a copy of it with --assets DIR"
    _call([python, "-c", _DOWNLOAD, _MESH_SOURCE, assets], failure, {"HF_HUB_DISABLE_TELEMETRY": "1"})
    if _missing_meshes(assets):
        raise InfraFault(failure)
    return assets


def _variables(folder: Path) -> dict[str, str]:
    """The runtime's environment variables. Those that it has already are kept."""
    # The controller's matrices are tiny, and threads would only compete with other workers.
    defaults = {"MUJOCO_GL": "cgl" if sys.platform == "darwin" else "osmesa", "OMP_NUM_THREADS": "1"}
    earlier = read_profile()["runtimes"].get(RUNTIME, {}).get("env") or {}
    chosen = {"MUJOCO_GL": renderer} if (renderer := os.environ.get("MUJOCO_GL")) else {}
    variables = {**defaults, **earlier, **chosen, "LIBERO_CONFIG_PATH": folder / "config"}
    return {name: str(value) for name, value in variables.items()}


def _try_out(python: Path, libero: Path, variables: Mapping[str, str]) -> None:
    tried = python.parents[1] / "tried.json"
    conditions = json.dumps([str((libero / "assets").resolve()), variables["MUJOCO_GL"]])
    if tried.exists() and tried.read_text() == conditions:
        return
    _log.info("Rendering a trial frame (about a minute)")
    _call(
        [python, "-c", _TRIAL, libero / "bddl_files" / "libero_goal" / "turn_on_the_stove.bddl"],
        f"LIBERO could not render a scene with MUJOCO_GL={variables['MUJOCO_GL']}. Check that the meshes are "
        "whole. For osmesa install libosmesa6; with a GPU, run this again with MUJOCO_GL=egl",
        variables,
        _TRIAL_DEADLINE_S,
    )
    tried.write_text(conditions)


def _call(
    command: list[str | Path], failure: str, variables: Mapping[str, str] = {}, timeout: float | None = None
) -> None:
    """Run `command`, which shows its progress and errors on stderr. With no stdin, LIBERO asks nothing."""
    inherited = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")
    }
    try:
        subprocess.run(
            command,
            env={**inherited, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            timeout=timeout,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise InfraFault(failure) from error
