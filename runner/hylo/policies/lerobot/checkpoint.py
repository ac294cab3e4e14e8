"""A checkpoint with its own processors, loaded and called as `lerobot-eval` does."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from lerobot.configs import PreTrainedConfig
from lerobot.policies import get_policy_class, make_policy, make_pre_post_processors
from lerobot.processor import bind_relative_anchor, policy_output_to_transition, transition_to_policy_action
from lerobot.processor.normalize_processor import NormalizerProcessorStep
from lerobot.utils.import_utils import register_third_party_plugins

from hylo.core.environment import Arrays, Floats
from hylo.core.errors import BadInput, unknown
from hylo.policies.lerobot.features import STATE, Shapes
from hylo.policies.lerobot.noise import EpisodeNoise
from hylo.policies.lerobot.weights import InitialWeights, open_files

# The types that remember nothing but their queue of actions, unless their config asks for it.
_FORGETFUL = {"act", "groot", "pi0", "pi05", "pi0_fast", "smolvla"}
# Those that also keep their last `n_obs_steps` observations.
_WINDOWED = {"diffusion", "vqbet"}
# Those that pad their state and do without a camera, so that a fine-tune's config can stay its base's.
_PADDING = {"pi0", "pi05", "pi0_fast", "smolvla"}


class Checkpoint:
    """`history` counts the frames before the current one that a plan needs. None means every frame."""

    def __init__(
        self,
        path: str,
        revision: str | None,
        settings: Mapping[str, Any],
        rename_map: Mapping[str, str] | None,
    ) -> None:
        snapshot = None if Path(path).is_dir() else _snapshot(path, revision)
        if snapshot:
            revision = snapshot.name  # a branch could move between two files, or two workers
        _check_type(folder := snapshot or Path(path))
        known = vars(PreTrainedConfig.from_pretrained(path, revision=revision))
        for name in settings.keys() - known.keys():
            raise BadInput(f"params.config: {unknown('key', name, known)}")
        flags = [
            f"--{name}={value if isinstance(value, str) else json.dumps(value)}"
            for name, value in settings.items()
        ]
        self.config = config = PreTrainedConfig.from_pretrained(path, revision=revision, cli_overrides=flags)
        if settings.get("device", config.device) != config.device:
            raise BadInput(
                f"params.device: {settings['device']!r} is not available here; {config.device!r} is"
            )
        if not (config.input_features and config.action_feature):
            raise BadInput(
                f"params.path: {path} declares no input or no action; fine-tune it on this benchmark"
            )
        open_files([folder])
        with (initial := InitialWeights()).watching(kind := get_policy_class(config.type)):
            no_simulator = SimpleNamespace(features={}, features_map={})
            self._model = make_policy(config, env_cfg=no_simulator).eval()
        self.missing_weights = initial.unfilled(open_files([folder, *_base_folders(self._model)]))
        self.package = kind.__module__.partition(".")[0]  # LeRobot, or a plug-in
        overrides: dict[str, Any] = {"device_processor": {"device": config.device}}
        load = partial(make_pre_post_processors, config, path, revision)
        self._before, self._after = load(preprocessor_overrides=overrides)
        self.renamed_in_training = _renames(self._before)
        if rename_map is not None:
            overrides["rename_observations_processor"] = {"rename_map": dict(rename_map)}
            self._before, self._after = load(preprocessor_overrides=overrides)
        bind_relative_anchor(self._model, self._before)
        self.renamed, self.inputs = _renames(self._before), self._trained_inputs()
        self.images = set(config.image_features) & set(self.inputs)
        self.history = self._history()
        self.artifacts = _hashes(snapshot) if snapshot else {}

    @property
    def has_own_libero(self) -> bool:
        """Whether `lerobot-eval` gives it other states and actions on LIBERO than other models."""
        return any(kind.__name__ in ("Cosmos3Config", "XVLAConfig") for kind in type(self.config).__mro__)

    def reset(self) -> None:
        for part in (self._model, self._before, self._after):
            part.reset()

    def step(self, frame: Arrays, tasks: Sequence[str], noises: Sequence[np.random.Generator]) -> Floats:
        """One turn of LeRobot's own loop: an action for each row."""
        with self._inference():
            self._batch = self._prepared(frame, tasks)
            with EpisodeNoise(noises):
                return self._next_action()

    def plan(
        self, frames: Sequence[Arrays], tasks: Sequence[str], noises: Sequence[np.random.Generator]
    ) -> Floats:
        """The chunk (N, T, A) that LeRobot's loop would play from the last of `frames` on."""
        self.reset()
        with self._inference():
            for frame in frames[:-1]:
                # With an action at hand, the model only takes note of the frame.
                self._model._queues["action"].append(torch.zeros(len(tasks), 1))
                self._model.select_action(self._prepared(frame, tasks))
        actions = [self.step(frames[-1], tasks, noises)]
        with self._inference():
            actions += [self._next_action() for _ in range(self._model.count_queued_actions())]
        return np.stack(actions, axis=1)

    def _next_action(self) -> Floats:
        output = self._model.select_action(dict(self._batch))
        action = self._after(transition_to_policy_action(policy_output_to_transition(output)))
        return np.asarray(action.to("cpu", torch.float32).numpy(), np.float64)

    def _prepared(self, frame: Arrays, tasks: Sequence[str]) -> Any:
        batch: dict[str, Any] = {"task": list(tasks)}
        for name, array in frame.items():
            if (theirs := self.renamed.get(name, name)) in self.images:
                batch[name] = torch.tensor(array).permute(0, 3, 1, 2).contiguous().float() / 255
            elif theirs in self.inputs:
                batch[name] = torch.tensor(array).float()
        return self._before(batch)

    @contextmanager
    def _inference(self) -> Iterator[None]:
        device = torch.device(self.config.device).type
        with torch.inference_mode(), torch.autocast(device, enabled=self.config.use_amp):
            yield

    def _trained_inputs(self) -> Shapes:
        """The config's, corrected by the normalizer, which has statistics for all that the dataset had."""
        config = self.config
        inputs = {name: tuple(feature.shape) for name, feature in config.input_features.items()}
        unused = {f"observation.images.empty_camera_{i}" for i in range(getattr(config, "empty_cameras", 0))}
        sizes = _dataset_sizes(self._before) if config.type in _PADDING else {}
        # Statistics may have been saved under the dataset's own names.
        sizes = {new: sizes[old] for old, new in self.renamed_in_training.items() if old in sizes} | sizes
        if STATE in inputs and STATE in sizes:
            inputs[STATE] = (sizes[STATE],)
        if config.image_features.keys() & sizes.keys():  # some datasets have none for images
            unused = config.image_features.keys() - sizes.keys()
        return {name: shape for name, shape in inputs.items() if name not in unused}

    def _history(self) -> int | None:
        if self.config.type in _WINDOWED:
            return int(self.config.n_obs_steps) - 1
        try:
            self._model.chunk_inference_spec()
        except ValueError:  # LeRobot's way to say that the current frame is not enough
            return None
        return 0 if self.config.type in _FORGETFUL else None


def _renames(pipeline: Any) -> dict[str, str]:
    return {old: new for step in pipeline.steps for old, new in getattr(step, "rename_map", {}).items()}


def _dataset_sizes(pipeline: Any) -> dict[str, int]:
    """How many numbers each feature's statistics describe."""
    sizes = {}
    for step in pipeline.steps:
        if isinstance(step, NormalizerProcessorStep):
            for key, tensor in step.state_dict().items():
                name, _, statistic = key.rpartition(".")
                if statistic != "count":
                    sizes[name] = tensor.numel()
    return sizes


def _snapshot(repository: str, revision: str | None) -> Path:
    """The folder of the hub's cache for that commit."""
    try:
        return Path(hf_hub_download(repository, "config.json", revision=revision)).parent
    except Exception as error:
        raise BadInput(
            f"params.path: {repository} is no folder here, and no model that the Hugging Face Hub gives us: "
            f"{str(error).strip().splitlines()[0]}"
        ) from None


def _hashes(snapshot: Path) -> dict[str, str]:
    """The cache names a large file by its SHA-256, so only small ones are read."""
    hashes = {}
    for file in sorted(
        f for name in ("config.json", "policy_*.json", "*.safetensors") for f in snapshot.glob(name)
    ):
        if file.is_symlink() and re.fullmatch("[0-9a-f]{64}", file.readlink().name):
            hashes[file.name] = file.readlink().name
        else:
            with file.open("rb") as stream:
                hashes[file.name] = hashlib.file_digest(stream, "sha256").hexdigest()
    return hashes


def _base_folders(model: Any) -> list[Path]:
    """Those of the model that a PEFT adapter was trained on."""
    bases = [
        (peft.base_model_name_or_path, peft.revision) for peft in getattr(model, "peft_config", {}).values()
    ]
    return [Path(name) if Path(name).is_dir() else _snapshot(name, revision) for name, revision in bases]


def _check_type(folder: Path) -> None:
    """Installed plug-ins add their types when they are imported."""
    register_third_party_plugins()
    try:
        kind = json.loads((folder / "config.json").read_bytes())["type"]
    except (ValueError, LookupError, TypeError):
        raise BadInput(
            f"params.path: {folder}/config.json is no LeRobot policy's; it gives no type"
        ) from None
    if kind not in (known := PreTrainedConfig.get_known_choices()):
        raise BadInput(
            f"params.path: {unknown('policy type', str(kind), known)}. If a plug-in adds it, install its "
            "package, lerobot_policy_NAME, in LeRobot's runtime"
        )
