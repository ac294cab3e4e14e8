from pathlib import Path

from hylo.tools.setup import setup_runtime

__all__ = ["setup_libero", "setup_runtime"]


def setup_libero(folder: Path | None = None, assets: Path | None = None) -> Path:
    """The same as `setup_runtime("libero", folder, assets)`.

    Args:
        folder: where to install, if not `~/.local/share/hylo/libero`.
        assets: your own copy of LIBERO's meshes, in place of a download.

    Returns:
        The runtime's interpreter.
    """
    return setup_runtime("libero", folder, assets)
