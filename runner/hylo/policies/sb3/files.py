"""An agent's .zip, and what RL Zoo or the library's callbacks keep beside it. Opening them can run code."""

import hashlib
import io
import pickle
import re
import warnings
import zipfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.save_util import json_to_data
from stable_baselines3.common.vec_env import VecNormalize

from hylo.core.errors import BadInput
from hylo.policies.sb3.agent import Agent, stock_tasks, was_normalised

# What only training needs. A schedule is another Python's byte code, and a buffer can take gigabytes.
_UNUSED: dict[str, Any] = dict.fromkeys(("learning_rate", "lr_schedule", "clip_range", "delta_std"), 0.1)
_UNUSED |= dict.fromkeys(
    ("action_noise", "clip_range_vf", "delta_std_schedule", "env", "replay_buffer_class", "seed")
)
_UNUSED |= {"buffer_size": 1, "replay_buffer_kwargs": {}}
_CHECKPOINT = re.compile(r"(.*)_([0-9]+_steps)")
_WAY_OUT = 'Name the file in the params, as in "vecnormalize": "FILE.pkl", or give false if it needs none'


class SavedAgent(Agent):
    def __init__(self, path: Path, vecnormalize: str | bool, any_task: bool, device: str) -> None:
        self.artifacts = {}
        model, config = _model(path, self._read(path), device), _zoo_config(path)
        settings = _settings(self._read(config)) if config else {}
        named = f"{config.parent.name if config else ''} {path.stem}"
        tasks = stock_tasks(named) or stock_tasks(named := path.parent.name)
        specs = (spec for spec in gymnasium.registry.values() if spec.name in tasks)
        limits, horizon = {spec.max_episode_steps for spec in specs} - {None}, None
        for key in ("env_wrapper", "vec_env_wrapper", "frame_stack"):
            if (
                re.fullmatch(r"(\[')?[\w.]+\.TimeFeatureWrapper('\])?", str(settings.get(key)))
                and len(limits) == 1
            ):
                (horizon,) = limits
            elif settings.get(key, "null") not in ("null", "1", []) and not str(settings[key]).endswith(
                "VecMonitor"
            ):
                raise BadInput(
                    f"{config}: the agent needs the {key} {settings[key]!s:.200}, which hylo-bench lacks"
                )
        statistics = None
        if isinstance(vecnormalize, str):
            statistics = self._statistics(Path(vecnormalize).expanduser(), model)
        elif vecnormalize and config:
            if settings.get("normalize", "false") != "false" or was_normalised(model):
                found = _own_statistics(path) or min(_statistics_in(config.parent), default=None)
                statistics = self._statistics(found or config.with_name("vecnormalize.pkl"), model)
        elif vecnormalize:
            statistics = self._statistics_beside(path, model)
        super().__init__(model, statistics, horizon, "" if any_task else named)

    def to_onnx(self, tasks: list[str] | None) -> bytes:
        from hylo.policies.sb3.export import exported

        for task in tasks or ():
            self.check_task(task)
        return exported(self, tasks)

    def _read(self, path: Path) -> bytes:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise BadInput(f"{path}: it cannot be read ({error.strerror})") from None
        self.artifacts[path.name] = hashlib.sha256(content).hexdigest()
        return content

    def _statistics_beside(self, path: Path, model: Any) -> Any:
        own, normalised = _own_statistics(path), was_normalised(model)
        found = [own] if own else _statistics_in(path.parent)
        # A callback saves in the middle of a step, and ARS keeps no last observation to go by.
        apart = own or (len(found) == 1 and (path.stem == "best_model" or type(model).__name__ == "ARS"))
        for file in found:
            statistics = self._statistics(file, model)
            if _saved_together(statistics, model) or (apart and _may_be_its_own(statistics, model)):
                return statistics
            del self.artifacts[file.name]
        if found or (normalised is None and any(path.parent.glob("*_vecnormalize_*_steps.pkl"))):
            raise BadInput(
                f"{path}: there are VecNormalize statistics beside it, but maybe not its own. {_WAY_OUT}"
            )
        if normalised:
            raise BadInput(
                f"{path}: it was trained behind VecNormalize, whose statistics are not beside it. {_WAY_OUT}"
            )
        return None

    def _statistics(self, path: Path, model: Any) -> Any:
        if not path.is_file():
            raise BadInput(f"{path}: the agent's VecNormalize statistics are not there. {_WAY_OUT}")
        try:
            statistics = pickle.loads(self._read(path))  # as VecNormalize.load does, which also wants an env
        except (pickle.UnpicklingError, EOFError):
            statistics = None
        if not isinstance(statistics, VecNormalize):
            raise BadInput(f"{path}: it is cut short, or VecNormalize did not save it")
        shapes = [one.observation_space.shape for one in (statistics, model)]
        if len({np.prod(shape or 0) for shape in shapes}) > 1:
            raise BadInput(
                f"{path}: these statistics have the shape {shapes[0]}, but the agent takes {shapes[1]}"
            )
        return statistics


def _model(path: Path, content: bytes, device: str) -> Any:
    """A file names only its policy's class. Algorithms that share one act alike, so any will do."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if archive.testzip():
                raise zipfile.BadZipFile
            data = archive.read("data").decode() if "policy.pth" in archive.namelist() else "{}"
    except Exception:  # zipfile's and zlib's own kinds
        raise BadInput(f"{path}: it is cut short or damaged, or is no zip file of an agent") from None
    libraries = [import_module(name) for name in ("stable_baselines3", "sb3_contrib") if find_spec(name)]
    algorithms = [
        one for library in libraries for one in vars(library).values() if hasattr(one, "policy_aliases")
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The library would go on with its defaults, and so with another network.
        warnings.filterwarnings("error", "Could not deserialize object (policy_|_last_|.*_space)")
        try:
            for kind in getattr(json_to_data(data, _UNUSED).get("policy_class"), "__mro__", ()):
                for algorithm in (one for one in algorithms if kind in one.policy_aliases.values()):
                    return algorithm.load(io.BytesIO(content), device=device, custom_objects=_UNUSED)
        except UserWarning as warning:
            raise BadInput(
                f"{path}: it needs code that is not here ({str(warning).splitlines()[-1]})"
            ) from None
    raise BadInput(f"{path}: it is cut short, or is no agent that Stable-Baselines3 or sb3-contrib saved")


def _zoo_config(path: Path) -> Path | None:
    """It is in a folder that is named after the task, or in a download from the Hub, beside the agent."""
    places = [path.with_suffix("") / "config.yml", path.with_name("config.yml")]
    if path.stem == "best_model" or _CHECKPOINT.fullmatch(path.stem):
        places += sorted(path.parent.glob("*/config.yml"))
    return next((one for one in places if one.is_file() and b"OrderedDict" in one.read_bytes()[:99]), None)


def _settings(content: bytes) -> dict[str, Any]:
    import yaml

    return dict(yaml.load(content, yaml.BaseLoader)[0])  # which builds no object, and gives values as text


def _own_statistics(path: Path) -> Path | None:
    """Those that CheckpointCallback saved with it."""
    own = path.with_name(_CHECKPOINT.sub(r"\1_vecnormalize_\2", path.stem) + ".pkl")
    return own if _CHECKPOINT.fullmatch(path.stem) and own.exists() else None


def _statistics_in(folder: Path) -> list[Path]:
    return [one for one in folder.glob("*.pkl") if re.search("(?i)vec.?norm(?!.*_steps)", one.name)]


def _saved_together(statistics: Any, model: Any) -> bool:
    """Both keep the last observation: the one as it came, the other as it was normalised."""
    if statistics.old_obs is None or model._last_obs is None:
        return False
    pair = statistics.normalize_obs(statistics.old_obs), model._last_obs
    # Sorted, since the library moves an image's channels in between.
    return np.array_equal(np.sort(_first(pair[0])), np.sort(_first(pair[1])))


def _may_be_its_own(statistics: Any, model: Any) -> bool:
    """They must have seen all of its training, and it must show signs of having been normalised."""
    if not statistics.norm_obs:
        return model._last_original_obs is not None
    moments = statistics.obs_rms
    seen = min(one.count for one in (moments.values() if isinstance(moments, dict) else [moments]))
    if (normalised := was_normalised(model)) is None and (raw := model._last_original_obs) is not None:
        gaps = [_first(one) - _first(model._last_obs) for one in (statistics.normalize_obs(raw), raw)]
        normalised = np.linalg.norm(gaps[0]) < np.linalg.norm(gaps[1]) / 4  # they have moved on a little
    return bool(normalised) and seen >= model.num_timesteps


def _first(obs: Any) -> Any:
    """The first environment's observation, as one vector."""
    parts = [obs[key] for key in sorted(obs)] if isinstance(obs, dict) else [obs]
    return np.concatenate([np.ravel(part[0]).astype(float) for part in parts])
