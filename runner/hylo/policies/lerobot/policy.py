"""The policy `lerobot`. It is built in a runtime, and this module imports only NumPy."""

import gc
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from hylo.core.environment import Description, Floats
from hylo.core.errors import BadInput, listed
from hylo.core.policy import Batch, Episode
from hylo.policies.lerobot.features import check_features, features, is_libero, worded
from hylo.policies.lerobot.pacing import Chunked, Stepwise

_PACKAGES = ("lerobot", "torch", "torchvision", "diffusers", "transformers")


class LeRobot:
    """`config` replaces values of the checkpoint's `config.json`, like `lerobot-eval --policy.KEY`."""

    opaque = True

    def __init__(
        self,
        path: str,
        device: str | None = None,
        revision: str | None = None,
        batch_size: int = 50,
        rename_map: dict[str, str] | None = None,
        config: dict[str, Any] | None = None,
        strict: bool = True,
    ) -> None:
        if batch_size < 1:
            raise BadInput(f"params.batch_size must be 1 or more, not {batch_size}")
        self.block_size, self.packages = batch_size, _versions()
        folder = Path(path).expanduser()
        if folder.exists() and not (folder / "config.json").is_file():
            raise BadInput(
                f"params.path: {path} is no folder with a config.json. A training run keeps its model in "
                "checkpoints/last/pretrained_model"
            )
        # These imports make millions of objects that stay. Looking for garbage among them takes seconds.
        gc.disable()
        try:
            from hylo.policies.lerobot.checkpoint import Checkpoint
        finally:
            gc.freeze()
            gc.enable()
        settings = (config or {}) | ({"device": device} if device else {})
        try:
            self._checkpoint = Checkpoint(str(folder), revision, settings, rename_map)
        except ImportError as error:
            raise BadInput(f"{path} needs a package that {sys.executable} lacks: {error}") from None
        with suppress(metadata.PackageNotFoundError):
            self.packages[self._checkpoint.package] = metadata.version(self._checkpoint.package)
        if strict and (missing := self._checkpoint.missing_weights):
            raise BadInput(
                f"params.path: {path} lacks weights that its model needs, which would be left at random: "
                f"{listed(missing, 3)}. Check the file and params.config; or, if they are never used, give "
                "`strict: false`"
            )
        self.needs_images, self.artifacts = bool(self._checkpoint.images), self._checkpoint.artifacts

    def check(self, description: Description) -> None:
        checkpoint, self._description = self._checkpoint, description
        if is_libero(description) and checkpoint.has_own_libero:
            raise ValueError(f"on LIBERO, {checkpoint.config.type} needs other states and actions than ours")
        check_features(
            description,
            checkpoint.inputs,
            checkpoint.images,
            checkpoint.renamed,
            checkpoint.renamed_in_training,
        )
        if (shape := tuple(checkpoint.config.action_feature.shape)) != (dim := description.action_space.dim,):
            raise ValueError(
                f"the checkpoint gives the feature action in the shape {shape}, but here it has ({dim},)"
            )

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        tasks = [worded(self._description, episode.instruction) for episode in episodes]
        noises, history = [episode.rng for episode in episodes], self._checkpoint.history
        self._space = episodes[0].action_space
        self._pacing = (
            Stepwise(self._checkpoint, tasks, noises)
            if history is None
            else Chunked(self._checkpoint, history, tasks, noises)
        )

    def act_batch(self, obs: Batch) -> Floats:
        frame = features(self._description, obs.state, obs.images)
        chunks = self._pacing.act(obs.rows.tolist(), frame, obs.step)
        # Under lerobot-eval the simulator clips. Our shield would also drop the rest of the chunk.
        return np.where(np.isfinite(chunks), chunks.clip(self._space.low, self._space.high), chunks)


def _versions() -> dict[str, str]:
    versions = {}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    if not versions.get("lerobot", "").startswith("0.7."):
        found = f"LeRobot {versions['lerobot']}, not 0.7" if "lerobot" in versions else "no LeRobot"
        raise BadInput(f"this interpreter has {found}; `hylo bench setup lerobot` builds a runtime for it")
    return versions
