"""A policy as one ONNX file. It imports only NumPy until it is built, so that runtimes can hold it."""

import hashlib
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from hylo.core.environment import Arrays, Description, Floats
from hylo.core.errors import BadInput, PolicyFault
from hylo.core.files import read_limited
from hylo.core.policy import Batch, Episode
from hylo.policies.onnx_graph import check_graph

MAX_BYTES = 2**31 - 1  # protobuf's own limit
MAX_INPUT_NUMBERS = 2**24  # of `noise` or `memory`, for one episode

_THREADED_BYTES = 16 * 2**20  # a smaller model loses more to threads than it gains
_FLOATS = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
_COUNTERS, _DECLARED = ("task", "step"), ("noise", "memory")


def load(path: str, sandbox: bool = False) -> Any:
    """With `sandbox`, the model runs in a process that can reach nothing else."""
    if not sandbox:
        return OnnxModel(path)
    from hylo.runtimes.sandbox import SandboxedPolicy

    return SandboxedPolicy("onnx", Path(path).expanduser())


class OnnxModel:
    def __init__(self, path: str) -> None:
        file = Path(path).expanduser()
        content = read_limited(file, MAX_BYTES)
        self.artifacts = {file.name: hashlib.sha256(content).hexdigest()}
        try:
            self._session = _session(content)
        except BadInput as error:
            raise BadInput(f"{file.name}: {error}") from None
        self.packages = {"onnxruntime": metadata.version("onnxruntime")}
        self._inputs = {given.name: given for given in self._session.get_inputs()}
        self._outputs = ["actions", *(["next_memory"] if "memory" in self._inputs else [])]
        offered = {given.name: given for given in self._session.get_outputs()}
        if missing := [name for name in self._outputs if name not in offered]:
            raise BadInput(f"{file.name}: it has no output called {missing[0]}, only {', '.join(offered)}")
        self._action_shape = offered["actions"].shape
        self.needs_images = any(given.type == "tensor(uint8)" for given in self._inputs.values())
        # An export without a dynamic axis takes one episode at a time.
        batched = self._inputs and not any(given.shape[:1] == [1] for given in self._inputs.values())
        self.block_size = None if batched else 1

    def check(self, description: Description) -> None:
        state, cameras = description.state, description.cameras
        for name, given in self._inputs.items():
            if problem := _misfit(given, description):
                offers = [f"{key} {_text(('N', *shape))} float" for key, shape in state.items()]
                offers += [f"{key} {_text(('N', *shape))} uint8" for key, shape in cameras.items()]
                raise ValueError(
                    f"the model's input {name!r} {problem}. This benchmark offers: {', '.join(offers)}; also "
                    "task (N) int64, step (N) int64, and noise and memory of any fixed shape"
                )
        shape, dim = self._action_shape, description.action_space.dim
        if shape and (len(shape) not in (2, 3) or not _fits(shape[-1:], [dim])):
            raise ValueError(
                f"the model's actions have the shape {_text(shape)}, not (N, {dim}) or (N, T, {dim})"
            )

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._episodes = episodes
        if memory := self._inputs.get("memory"):
            self._memory = np.zeros((len(episodes), *memory.shape[1:]), _FLOATS[memory.type])

    def act_batch(self, obs: Batch) -> Floats:
        feed = {name: self._value(given, obs) for name, given in self._inputs.items()}
        try:
            actions, *memory = self._session.run(self._outputs, feed)
        except Exception as error:  # ONNX Runtime's own kinds
            raise PolicyFault(f"the model failed: {error!s:.500}") from None
        if memory:
            if memory[0].shape != feed["memory"].shape:
                raise PolicyFault(f"next_memory has the shape {memory[0].shape}, not {feed['memory'].shape}")
            self._memory[obs.rows] = memory[0]
        return np.asarray(actions)

    def _value(self, given: Any, obs: Batch) -> Any:
        name, arrays = given.name, _seen(obs)
        if name in arrays:
            return arrays[name].astype(_FLOATS.get(given.type, np.uint8), copy=False)
        if name in _COUNTERS:
            count = obs.step if name == "step" else self._episodes[0].task_index
            return np.full((len(obs.rows), *[1] * len(given.shape[1:])), count, np.int64)
        if name == "memory":
            return self._memory[obs.rows]
        draws = [self._episodes[row].rng.standard_normal(given.shape[1:]) for row in obs.rows.tolist()]
        return np.array(draws, _FLOATS[given.type])


def _seen(obs: Batch) -> Arrays:
    return obs.state | obs.images if obs.images else obs.state


def _session(content: bytes) -> Any:
    try:
        import onnxruntime

        check_graph(content)
    except ImportError:
        raise BadInput("running it needs ONNX Runtime; install this project with its extra `onnx`") from None
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its faults come as exceptions
    options.intra_op_num_threads = 1 if len(content) < _THREADED_BYTES else 0
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:  # ONNX Runtime's own kinds
        raise BadInput(f"ONNX Runtime cannot load it: {error!s:.500}") from None


def _misfit(given: Any, description: Description) -> str | None:
    """What keeps us from filling this input."""
    name, rest = given.name, given.shape[1:]
    kinds, shapes = list(_FLOATS), [rest]
    if name in description.cameras:
        kinds, shapes = ["tensor(uint8)"], [description.cameras[name]]
    elif name in description.state:
        shapes = [description.state[name]]
    elif name in _COUNTERS:
        kinds, shapes = ["tensor(int64)"], [(), (1,)]
    elif name not in _DECLARED:
        return "has a name that nothing here goes by"
    elif (
        not all(isinstance(size, int) and size > 0 for size in rest)
        or np.prod(rest, dtype=float) > MAX_INPUT_NUMBERS
    ):
        return f"needs a fixed shape of at most {MAX_INPUT_NUMBERS:,} numbers after its batch axis"
    if given.type not in kinds:
        return f"is a {given.type}, not a {kinds[0]}"
    if not given.shape or not _fits(given.shape[:1], [1]) or not any(_fits(rest, shape) for shape in shapes):
        return f"has the shape {_text(given.shape)}, not {_text(('N', *shapes[0]))}"
    return None


def _fits(declared: Sequence[Any], shape: Sequence[int]) -> bool:
    return len(declared) == len(shape) and all(
        size == wanted or not isinstance(size, int) for size, wanted in zip(declared, shape, strict=True)
    )


def _text(shape: Sequence[Any]) -> str:
    return f"({', '.join(str(size or '?') for size in shape)})"
