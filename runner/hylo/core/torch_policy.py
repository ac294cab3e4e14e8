"""A PyTorch module as a policy. PyTorch is never imported here: whoever has a module has done that."""

import inspect
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from hylo.core.environment import Description
from hylo.core.errors import BadInput, PolicyFault, listed
from hylo.core.policy import Batch, Episode
from hylo.core.refs import import_ref
from hylo.core.rewind import Attributes
from hylo.core.torch_modes import Networks

_COUNTERS, _SHAPED = ("task", "step"), ("noise", "memory")
_NO_TASKS = (
    "The module takes `task`, and does not say which task each number stands for. Give it the attribute "
    "`tasks`, with their ids in the order of its training, such as `load_protocol(NAME).task_ids()`"
)
_OPTIONAL_STEP = (
    "The module's forward has an optional argument `step`. If that counts an episode's steps, take its "
    "default away. If it counts those of training, give it another name"
)
OWN_STATE = (
    "A module's own state is never reset. Pass it through the argument `memory`, or give the module the "
    "methods act(obs) and reset(episode)"
)
_OF_STABLE_BASELINES = (
    "this module is part of a Stable-Baselines3 agent, and its forward does not give the agent's actions. "
    "Give the model itself, which also knows its VecNormalize statistics"
)


def as_agent(given: Any) -> Any:
    """A Stable-Baselines3 model as a policy. Anything else stays as it is."""
    library = sys.modules.get("stable_baselines3.common.base_class")
    if library and isinstance(given, library.BaseAlgorithm):
        return import_ref("hylo.policies.sb3.agent:live", builtin=True)[0](given)
    return given


def as_policy(given: Any) -> Any:
    """A PyTorch module or an exported program as a policy. Anything else stays as it is."""
    if (torch := sys.modules.get("torch")) is None:
        return given
    module = given.module() if type(given).__name__ == "ExportedProgram" else given
    if not isinstance(module, torch.nn.Module):
        return given
    # These wrappers hide the methods, and would wait for other processes or compile each batch size.
    wrappers = (
        torch.nn.DataParallel,
        torch.nn.parallel.DistributedDataParallel,
        torch.optim.swa_utils.AveragedModel,
    )
    while not _acts(module):
        passes_on = any(isinstance(module, one) and type(module).forward is one.forward for one in wrappers)
        inner = module.module if passes_on else getattr(module, "_orig_mod", None)
        if inner is None:
            return TorchPolicy(module)
        module = inner
    return module


def _acts(module: Any) -> bool:
    """Whether it has a policy's method. `act` is also the usual name of an activation function."""
    act = getattr(module, "act", None)
    origin = str(getattr(act, "__module__", None) or "torch").partition(".")[0]
    activation = isinstance(act, sys.modules["torch"].nn.Module) or origin == "torch"
    return hasattr(module, "act_batch") or (callable(act) and not activation)


def as_array(returned: Any) -> Any:
    """A tensor as an array, whatever its device, type or gradient. Anything else stays as it is."""
    torch = sys.modules.get("torch")
    return returned.detach().cpu().double().numpy() if torch and torch.is_tensor(returned) else returned


class TorchPolicy:
    """Calls a module as its ONNX export would be called: the arguments of `forward` are found by name.

    The module may declare `tasks`, the ids that its argument `task` counts. If it takes `noise` or `memory`,
    it declares `noise_shape` or `memory_shape`, for one episode.
    """

    def __init__(self, module: Any) -> None:
        makers = {kind.__module__.partition(".")[0] for kind in type(module).__mro__}
        if makers & {"stable_baselines3", "sb3_contrib"} and hasattr(module, "predict"):
            raise BadInput(_OF_STABLE_BASELINES)
        self._module, self._arguments, self._positional = module, _arguments(module), _positional(module)
        self._tasks = (
            list(tasks) if "task" in self._arguments and (tasks := getattr(module, "tasks", ())) else []
        )
        self.needs_images = True
        self._checked: set[str] = set()
        for extra in ("block_size", "artifacts", "packages"):
            if hasattr(module, extra):
                setattr(self, extra, getattr(module, extra))

    def check(self, description: Description) -> None:
        offered = [*description.state, *description.cameras, *_COUNTERS, *_SHAPED]
        self._inputs = {name: name for name in self._arguments if name in offered}
        free = [name for name, required in self._arguments.items() if required and name not in offered]
        if len(free) == len(description.state) == 1 and self._inputs.keys().isdisjoint(description.state):
            self._inputs[free[0]] = next(iter(description.state))
        elif free or not self._inputs:
            raise ValueError(
                f"the module's forward takes {listed(free) or 'no argument that has a known name'}. Name its "
                f"arguments after what this benchmark offers: {', '.join(offered)}. "
                "Or give it a method act(obs)"
            )
        for name in _SHAPED:
            if name in self._inputs and not hasattr(self._module, f"{name}_shape"):
                raise ValueError(
                    f"the module takes {name}, so give it an attribute {name}_shape, such as (32,)"
                )
        if self._tasks and description.task not in self._tasks:
            raise ValueError(f"{description.task} is not among the module's tasks, {listed(self._tasks, 3)}")
        self.needs_images = not description.cameras.keys().isdisjoint(self._inputs.values())
        if not self._checked:
            self._try(description)
        self._checked.add(description.task)

    @property
    def guesses(self) -> list[str]:
        unlisted = "task" in self._arguments and not self._tasks and len(self._checked) > 1
        return [_NO_TASKS] * unlisted + [_OPTIONAL_STEP] * (self._arguments.get("step") is False)

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        torch, first = sys.modules["torch"], episodes[0]
        tensors = [*self._module.parameters(), *self._module.buffers()]
        self._device = tensors[0].device if tensors else torch.device("cpu")
        floats = [one for one in tensors if one.is_floating_point()]
        # The largest, since a scalar such as SAC's log_alpha is often a double by accident.
        self._dtype = max(floats, key=torch.numel).dtype if floats else torch.float32
        self._episodes = episodes
        self._task = self._tasks.index(first.task) if self._tasks else first.task_index
        if "memory" in self._inputs:
            shape = len(episodes), *self._module.memory_shape
            self._memory = torch.zeros(shape, dtype=self._dtype, device=self._device)

    def act_batch(self, obs: Batch) -> Any:
        actions, *more = self._forward(obs)
        if "memory" in self._inputs:
            if not more:
                raise PolicyFault("the module takes memory, so it must return (actions, next_memory)")
            self._memory[obs.rows.tolist()] = more[0].to(self._memory.dtype)  # autocast returns another
        return actions

    def _forward(self, obs: Batch) -> Sequence[Any]:
        named = {name: self._value(source, obs) for name, source in self._inputs.items()}
        with sys.modules["torch"].no_grad():
            returned = self._module(*[named.pop(name) for name in self._positional], **named)
        return returned if isinstance(returned, tuple | list) else [returned]

    def _try(self, description: Description) -> None:
        """A call on zeros shows what it returns. Its own errors are left for the episodes to report."""
        state = {name: np.zeros((1, *shape)) for name, shape in description.state.items()}
        images = {name: np.zeros((1, *shape), np.uint8) for name, shape in description.cameras.items()}
        networks, outputs = Networks(self._module), 1
        networks.look(description.task)
        attributes, stateful = Attributes(self._module), False
        with suppress(Exception), attributes.rewound():  # which puts back what the call sets
            self.reset_batch([Episode(description.task, "", description.action_space, description.hz, 0)])
            outputs = len(self._forward(Batch(np.zeros(1, np.intp), state, images, 0, 0.0, {})))
            stateful = attributes.changed()
        networks.release()
        if stateful and hasattr(self._module, "reset") and self._inputs.keys().isdisjoint({"step", "memory"}):
            raise ValueError(f"the module keeps a state, and has a method reset. {OWN_STATE}")
        if outputs > 1 and "memory" not in self._inputs:
            raise ValueError(
                f"the module's forward returns {outputs} things, and only you know how they give its "
                "actions. Give it a method act(obs) or act_batch(obs). If one is a recurrent state, take "
                "that back as the argument `memory`"
            )

    def _value(self, source: str, obs: Batch) -> Any:
        torch = sys.modules["torch"]
        if source in obs.state:
            return torch.as_tensor(obs.state[source]).to(self._dtype).to(self._device)
        if source in obs.images:
            return torch.as_tensor(obs.images[source], device=self._device)
        if source in _COUNTERS:
            return torch.full(
                (len(obs.rows),), obs.step if source == "step" else self._task, device=self._device
            )
        if source == "memory":
            return self._memory[obs.rows.tolist()]
        draws = [
            self._episodes[row].rng.standard_normal(self._module.noise_shape) for row in obs.rows.tolist()
        ]
        return torch.as_tensor(np.array(draws)).to(self._dtype).to(self._device)


def _arguments(module: Any) -> dict[str, bool]:
    """The names that `forward` takes, and whether each is required."""
    if schema := getattr(module.forward, "schema", None):  # TorchScript
        return {argument.name: not argument.has_default_value() for argument in schema.arguments[1:]}
    named = inspect.signature(module.forward).parameters.values()
    return {p.name: p.default is p.empty for p in named if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def _positional(module: Any) -> list[str]:
    """The arguments that an exported program takes by position, as it did when it was exported."""
    if (spec := getattr(module, "_in_spec", None)) is None:
        return []
    for node in module.graph.nodes:
        if node.op == "placeholder" and isinstance(getattr(node.meta.get("val"), "shape", [None])[0], int):
            raise BadInput(
                "the program was exported for one batch size. Export it with two rows of examples and "
                "dynamic_shapes=[{0: torch.export.Dim('N')}, ...], or give the module itself"
            )
        if str(node.target).startswith(("aten.dropout", "aten.batch_norm")) and _in_training(node):
            raise BadInput("the program was exported in training mode. Export `module.eval()`")
    positional, _ = spec.unflatten([None] * spec.num_leaves)
    return list(_arguments(module))[: len(positional)]


def _in_training(node: Any) -> bool:
    return bool(node.args[2 if "dropout" in str(node.target) else 5])
