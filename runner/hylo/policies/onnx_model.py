"""A policy as an ONNX file. It imports only NumPy until it is built, so that runtimes can hold it."""

import json
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from hylo.core.environment import Description, Floats
from hylo.core.errors import BadArgument, BadInput, PolicyFault, listed
from hylo.core.policy import Batch, Episode
from hylo.policies.bounds import check_bounds
from hylo.policies.onnx_wiring import COUNTERS, Feed, ModelInterface, Wiring

_THREADED_BYTES = 16 * 2**20  # a smaller model loses more to threads than it gains
_QUICK_SECONDS = 0.05
_NO_TASKS = (
    "The model takes `task`, and does not say which task each number stands for. Give their ids, in the "
    "order of its training, as the param `tasks`; or if that is a protocol's order, run `hylo bench export "
    "MODEL --protocol NAME --out FILE`"
)


def load(
    path: str,
    sandbox: bool = False,
    tasks: list[str] | None = None,
    inputs: dict[str, str | list[str]] | None = None,
    output: str | None = None,
    memory: dict[str, str] | None = None,
    rescale: bool | None = None,
) -> Any:
    """With `sandbox`, the model runs in a process that can reach nothing else."""
    given = {"tasks": tasks, "inputs": inputs, "output": output, "memory": memory, "rescale": rescale}
    params = {name: value for name, value in given.items() if value is not None}
    if not sandbox:
        return OnnxModel(path, params)
    from hylo.runtimes.sandbox import SandboxedPolicy

    return SandboxedPolicy("onnx", Path(path).expanduser(), params)


class OnnxModel:
    def __init__(self, path: str, params: Mapping[str, Any] = {}) -> None:
        try:
            import onnxruntime  # noqa: F401

            from hylo.policies.onnx_graph import ModelFile
        except ImportError:
            raise BadInput("it needs ONNX Runtime; install this project with its extra `onnx`") from None
        self._path = Path(path).expanduser()
        file = ModelFile(self._path)
        try:
            self._params = _with_metadata(params, file.metadata)
            self._session = _Session(file.content, file.loops)
            self._interface = ModelInterface(self._session.session, self._params, file.constants)
        except BadInput as error:
            raise BadInput(f"{self._path.name}: {error}") from None
        self.artifacts, self._squashed = file.artifacts, file.squashed
        self.packages = {"onnxruntime": metadata.version("onnxruntime")}
        self.needs_images = any(given.type == "tensor(uint8)" for given in self._interface.inputs.values())
        self.block_size = None if self._interface.batched else 1
        self._places = {task: place for place, task in enumerate(self._params.get("tasks", ()))}
        self._wirings: dict[str, Wiring] = {}
        self._guesses: list[str] = []

    @property
    def guesses(self) -> list[str]:
        return self._guesses + [_NO_TASKS] * (self._lacks_tasks and len(self._wirings) > 1)

    @property
    def cautions(self) -> list[str]:
        """With one task there is only one number to give, though the model may have learned it as another."""
        return [f"{_NO_TASKS}."] * (self._lacks_tasks and len(self._wirings) <= 1)

    @property
    def _lacks_tasks(self) -> bool:
        return self._interface.takes("task") and not self._places

    def to_onnx(self, tasks: Sequence[str] | None) -> bytes:
        """The form to submit. `tasks` become its list, unless it has one."""
        from hylo.policies.onnx_graph import ModelFile, publishable

        if self._places and (outside := [task for task in tasks or () if task not in self._places]):
            raise BadArgument(f"protocol: the model has its own list of tasks, without {listed(outside, 3)}")
        bound = {"tasks": list(tasks)} if tasks else {}
        return publishable(ModelFile(self._path).content, bound | self._params)

    def check(self, description: Description) -> None:
        if self._places and description.task and description.task not in self._places:
            raise ValueError(
                f"{description.task} is not among the model's {len(self._places)} task(s): "
                f"{listed(self._places, 3)}"
            )
        if bounds := self._params.get("bounds"):
            check_bounds(bounds[0], bounds[1], description)
        self._wirings[description.task] = wiring = self._interface.wire(description)
        self.needs_images = (
            any(set(feed.sources) & description.cameras.keys() for feed in wiring.feeds) or self.needs_images
        )
        low, high = description.action_space.low, description.action_space.high
        bounded = bool(np.isfinite([low, high]).all())
        if self._params.get("rescale") and not bounded:
            raise ValueError("params.rescale needs bounds to scale to, and these actions have none")
        unit = set(low) == {-1} and set(high) == {1}
        if wiring.output in self._squashed and bounded and not unit and "rescale" not in self._params:
            self._guesses.append(
                "The model's actions come from a tanh, so they lie between -1 and 1, but this simulator's "
                "have other bounds. If its training loop scaled them to the bounds, as Stable-Baselines3's "
                'SAC and TD3 do, add "rescale": true to its params. If not, add "rescale": false'
            )
        if wiring.doubtful:
            self._guesses.append(
                f"Only the model's output {wiring.output!r} has the shape of an action, but it may be a "
                f"value or a spread. If it is the action, add {json.dumps({'output': wiring.output})} to its "
                "params. If not, export a model that returns its action"
            )

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._episodes, first = episodes, episodes[0]
        self._place = self._places[first.task] if self._places else first.task_index
        self._memory: dict[str, Any] = {}

    def act_batch(self, obs: Batch) -> Floats:
        wiring = self._wirings.get(self._episodes[0].task) or self._wire(obs)
        given = {feed.name: self._value(feed, obs) for feed in wiring.feeds}
        actions, *memories = self._session.run([wiring.output, *self._interface.memory.values()], given)
        for (name, output), value in zip(self._interface.memory.items(), memories, strict=True):
            if value.shape != given[name].shape:
                raise PolicyFault(f"{output} has the shape {value.shape}, not {given[name].shape}")
            self._memory[name][obs.rows] = value.reshape(len(obs.rows), -1)
        actions = np.asarray(actions)
        if not self._interface.batched and actions.ndim <= 2 - wiring.batch_axis:
            actions = actions[None]
        if self._params.get("rescale"):
            space = self._episodes[0].action_space
            actions = space.low + (actions.astype(np.float64) + 1) / 2 * np.subtract(space.high, space.low)
        return np.asarray(actions)

    def _wire(self, obs: Batch) -> Wiring:
        """For a caller that skipped `check`."""
        first = self._episodes[0]
        state, cameras = ({name: a.shape[1:] for name, a in part.items()} for part in (obs.state, obs.images))
        self.check(Description(first.action_space, first.hz, state, cameras, task=first.task))
        return self._wirings[first.task]

    def _value(self, feed: Feed, obs: Batch) -> Any:
        rows, source = obs.rows, feed.sources[0] if feed.sources else None
        value: Any
        if source is None:
            if feed.name not in self._memory:
                size = abs(math.prod(feed.shape))
                self._memory[feed.name] = np.zeros((len(self._episodes), size), feed.dtype)
            value = self._memory[feed.name][rows]
        elif len(feed.sources) > 1:
            value = np.hstack([obs.state[name].reshape(len(rows), -1) for name in feed.sources])
        elif source in obs.images or source in obs.state:
            value = obs.images[source] if source in obs.images else obs.state[source]
        elif source in COUNTERS:
            value = np.full(len(rows), obs.step if source == "step" else self._place)
        else:
            size = abs(math.prod(feed.shape))
            value = np.array([self._episodes[row].rng.standard_normal(size) for row in rows.tolist()])
        return value.astype(feed.dtype, copy=False).reshape(feed.shape)


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(name, str) for name in value)


def _are_bounds(value: Any) -> bool:
    ends: list[Any] = value if isinstance(value, list) and len(value) == 2 else [None]
    return all(
        isinstance(end, list) and len(end) == len(ends[0]) and {*map(type, end)} <= {int, float}
        for end in ends
    )


# What each param must be. A model can hold them too, as JSON in its metadata `hylo.NAME`.
_PARAMS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "bounds": ("two lists: the lowest actions that it was trained for, and the highest", _are_bounds),
    "tasks": ("a list of tasks' ids, each once", lambda v: _are_names(v) and len(set(v)) == len(v)),
    "inputs": (
        "a name or a list of names for each input",
        lambda v: isinstance(v, dict) and all(isinstance(x, str) or _are_names(x) for x in v.values()),
    ),
    "output": ("an output's name", lambda v: isinstance(v, str)),
    "memory": (
        "an output's name for each input",
        lambda v: isinstance(v, dict) and all(isinstance(x, str) for x in v.values()),
    ),
    "rescale": ("true or false", lambda v: isinstance(v, bool)),
}


def _with_metadata(given: Mapping[str, Any], held: Mapping[str, str]) -> dict[str, Any]:
    """The spec's params, and the model's own for those that it leaves out."""
    params = dict(given)
    for name, (meaning, is_valid) in _PARAMS.items():
        if name not in given and (text := held.get(f"hylo.{name}")) is not None:
            try:
                params[name] = json.loads(text)
            except (ValueError, RecursionError):
                raise BadInput(f"its metadata hylo.{name} must be JSON, not {text!r:.60}") from None
        if name in params and not is_valid(params[name]):
            where = f"params.{name}" if name in given else f"its metadata hylo.{name}"
            raise BadInput(f"{where} must be {meaning}, not {params[name]!r:.60}")
    return params


class _Session:
    """ONNX Runtime, called so that Ctrl-C can stop it.

    Python handles no signal while its main thread is in there, so a call that may be long gets a thread. For
    a small model that would cost more than the call.
    """

    def __init__(self, content: bytes, loops: bool) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # its faults come as exceptions
        options.intra_op_num_threads = 1 if len(content) < _THREADED_BYTES else 0
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self.session = onnxruntime.InferenceSession(
                content, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's own kinds
            raise BadInput(f"ONNX Runtime cannot load it: {error!s:.500}") from None
        self._run_options, self._loops, self._quick = onnxruntime.RunOptions, loops, False

    def run(self, outputs: list[str], inputs: dict[str, Any]) -> Any:
        began = time.monotonic()
        try:
            results = (self.session.run if self._quick else self._run_in_thread)(outputs, inputs)
        except Exception as error:  # ONNX Runtime's own kinds
            raise PolicyFault(f"the model failed: {error!s:.500}") from None
        self._quick = not self._loops and time.monotonic() - began < _QUICK_SECONDS
        return results

    def _run_in_thread(self, outputs: list[str], inputs: dict[str, Any]) -> Any:
        options, answer = self._run_options(), Future[Any]()
        options.log_severity_level = 4

        def call() -> None:
            try:
                answer.set_result(self.session.run(outputs, inputs, options))
            except Exception as error:
                answer.set_exception(error)

        (thread := threading.Thread(target=call, daemon=True)).start()
        try:
            return answer.result()
        finally:
            options.terminate = True
            thread.join(1)
