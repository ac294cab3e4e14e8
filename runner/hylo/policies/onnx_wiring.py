"""Which of our arrays fills each input of an ONNX model, and which of its outputs holds the actions."""

import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hylo.core.environment import Description
from hylo.core.errors import BadInput, listed, unknown

MAX_INPUT_NUMBERS = 2**24  # of `noise` or a memory, for one episode
FLOATS = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
COUNTERS = ("task", "step")

_NO_ACTION = re.compile(r"(?i)value|critic|std|sigma|prob|entropy|(^|_)(v|vf|q[0-9]?|var|logvar)($|_)")
_TYPES = FLOATS | {"tensor(uint8)": np.uint8, "tensor(int64)": np.int64}


class Feed(NamedTuple):
    """How one input is filled."""

    name: str
    sources: Sequence[str]  # several are flattened and joined; none for a memory
    shape: tuple[int, ...]  # with -1 for a free batch axis
    dtype: Any


class Wiring(NamedTuple):
    feeds: list[Feed]
    output: str
    batch_axis: bool
    doubtful: bool  # only its shape says that `output` holds actions, and that says too little


class ModelInterface:
    """A model's inputs and outputs, with what the params `inputs`, `output` and `memory` say of them."""

    def __init__(self, session: Any, params: Mapping[str, Any], constants: Collection[str]) -> None:
        self.inputs = {given.name: given for given in session.get_inputs()}
        self._outputs = {given.name: given for given in session.get_outputs()}
        # An export without a free batch axis takes one episode at a time.
        leading = [given.shape[0] if given.shape else 1 for given in self.inputs.values()]
        self.batched = bool(leading) and not any(isinstance(size, int) for size in leading)
        self._constants, self._output = constants, params.get("output")
        self._sources: dict[str, list[str]] = {
            name: [ours] if isinstance(ours, str) else ours for name, ours in params.get("inputs", {}).items()
        }
        self.memory: dict[str, str] = self._memory_by_name() | params.get("memory", {})
        for param, kind, names, known in (
            ("inputs", "input", self._sources, self.inputs),
            ("memory", "input", self.memory, self.inputs),
            ("memory", "output", self.memory.values(), self._outputs),
            ("output", "output", [self._output] if self._output else [], self._outputs),
        ):
            for name in sorted(set(names) - known.keys()):
                raise BadInput(f"params.{param}: {unknown(kind, name, known)}")
        for name in sorted(self.memory.keys() & self._sources.keys()):
            raise BadInput(f"params.inputs and params.memory both fill {name!r}; leave it out of one")
        if "memory" in self.inputs.keys() - self.memory.keys() - self._sources.keys():
            raise BadInput(
                f"it has no output called next_memory, only {listed(self._outputs)}. Name the one that is "
                'meant in the params: {"memory": {"memory": OUTPUT}}'
            )

    def _memory_by_name(self) -> dict[str, str]:
        """Our own pair, and those like rsl_rl's `h_in` and `h_out`."""
        pairs = {name: f"{name[:-3]}_out" for name in self.inputs if name.endswith("_in")}
        return {
            name: output
            for name, output in (pairs | {"memory": "next_memory"}).items()
            if name in self.inputs and name not in self._sources and output in self._outputs
        }

    def takes(self, source: str) -> bool:
        return any(source in self._sources.get(name, [name]) for name in self.inputs)

    def wire(self, description: Description) -> Wiring:
        """Raises ValueError, with the params to write, unless exactly one reading fits."""
        known = {*description.state, *description.cameras, *COUNTERS, "noise"}
        sources = {name: [name] for name in self.inputs if name in known}
        sources |= self._sources | {name: [] for name in self.memory}
        free = [name for name in self.inputs if name not in sources]
        offered = description.state or description.cameras
        unused = [name for name in offered if not any(name in used for used in sources.values())]
        if len(free) == len(unused) == len(offered) == 1:
            sources[free.pop()] = unused
        if free:
            raise ValueError(self._ask_for_names(free, unused, description))
        feeds, batch_axis = [], True
        for name, given in self.inputs.items():
            try:
                feeds.append(feed := _feed(given, sources[name], description))
            except ValueError as problem:
                read_as = "" if sources[name] in ([], [name]) else f", read as {' and '.join(sources[name])},"
                raise ValueError(
                    f"the model's input {name!r}{read_as} {problem}. {_offers(description)}"
                ) from None
            if shapes := _shapes(feed.sources, description):
                batch_axis &= feed.shape not in shapes
        output = self._find_output(dim := description.action_space.dim, batch_axis)
        others = self._outputs.keys() - {output, *self.memory.values(), *self._constants}
        # A critic's value has the shape of an action of one number.
        unclear = _NO_ACTION.search(output) or (dim == 1 and others and "action" not in output.lower())
        return Wiring(feeds, output, batch_axis, bool(unclear and not self._output))

    def _find_output(self, dim: int, batch_axis: bool) -> str:
        def fits(shape: Sequence[Any]) -> bool:
            return not shape or (1 + self.batched <= len(shape) <= 3 and _fits(shape[-1:], [dim]))

        wanted = f"(N, {dim}) or (N, T, {dim})" if batch_axis else f"({dim}) or (T, {dim})"
        if name := self._output or ("actions" if "actions" in self._outputs else None):
            if not fits(shape := self._outputs[name].shape):
                raise ValueError(f"the model's actions have the shape {_text(shape)}, not {wanted}")
            return str(name)
        others = {*self.memory.values(), *self._constants}
        found = [
            name
            for name, given in self._outputs.items()
            if name not in others and given.type in FLOATS and fits(given.shape)
        ]
        if len(found) == 1:
            return str(found[0])
        if found:
            raise ValueError(
                f"several of the model's outputs could be its actions: {listed(map(repr, found))}. Name the "
                f"right one in the spec's params, as in {json.dumps({'output': found[0]})}"
            )
        shapes = (f"{name!r} {_text(given.shape)}" for name, given in self._outputs.items())
        raise ValueError(f"none of the model's outputs has the shape of actions, {wanted}: {listed(shapes)}")

    def _ask_for_names(self, free: list[str], unused: list[str], description: Description) -> str:
        """The params to write, filled in as far as the shapes tell."""
        params: dict[str, dict[str, Any]] = {"inputs": {}, "memory": {}}
        outputs = [name for name in self._outputs if name not in (self._output, "actions")]
        for name in free:
            shape = self.inputs[name].shape
            readings = [*([one] for one in (*unused, *description.cameras)), unused]
            fitting = [ours for ours in readings if _fitted(shape, _shapes(ours, description))]
            later = [other for other in outputs if self._outputs[other].shape[1:] == shape[1:]]
            if later and len(self.inputs) > 1 and not fitting:
                params["memory"][name] = later[0]
                outputs.remove(later[0])
            else:
                ours = fitting[0] if fitting else ["NAME", "..."]
                params["inputs"][name] = ours[0] if len(ours) == 1 else ours
        named = listed(f"{name!r} {_text(self.inputs[name].shape)}" for name in free)
        guess = json.dumps({param: value for param, value in params.items() if value})
        return (
            f"the model takes {named}, and its names do not say what that holds. Say it in the spec's "
            f"params, as in {guess}; a list is joined in its order, which must be that of training. "
            + _offers(description)
        )


def _feed(given: Any, sources: Sequence[str], description: Description) -> Feed:
    """Raises ValueError with what keeps us from filling this input."""
    kinds, shapes, declared = list(FLOATS), _shapes(sources, description), given.shape
    if len(sources) == 1 and sources[0] in description.cameras:
        kinds = ["tensor(uint8)", *(FLOATS if len(shapes[0]) != 3 else ())]  # stored models take a stack so
    elif len(sources) == 1 and sources[0] in COUNTERS and not shapes:
        kinds, shapes = ["tensor(int64)"], [(), (1,)]
    elif not shapes and list(sources) not in ([], ["noise"]):
        raise ValueError("names something that is not here, or joins something that is no state")
    if given.type not in kinds:
        raise ValueError(f"is a {given.type}, not a {kinds[0]}")
    if (shape := _fitted(declared, shapes) if shapes else _own_shape(declared, not sources)) is None:
        raise ValueError(f"has the shape {_text(declared)}, not {_text(('N', *shapes[0]))}")
    return Feed(given.name, sources, shape, _TYPES[given.type])


def _shapes(sources: Sequence[str], description: Description) -> list[tuple[int, ...]]:
    """The shapes in which one episode's states or image can be given. Empty for anything else."""
    if len(sources) == 1 and sources[0] in description.cameras:
        return [tuple(description.cameras[sources[0]])]
    if not sources or not all(name in description.state for name in sources):
        return []
    own = [tuple(description.state[name]) for name in sources]
    flat = (sum(map(math.prod, own)),)
    return [*own, flat] if len(own) == 1 else [flat]


def _fitted(declared: Sequence[Any], shapes: Sequence[tuple[int, ...]]) -> tuple[int, ...] | None:
    """The first of `shapes` that an input takes, with its batch axis if it has one."""
    for shape in shapes:
        if _fits(declared, (1, *shape)):
            return (-1, *shape)
    return tuple(declared) if tuple(declared) in shapes else None


def _own_shape(declared: Sequence[Any], is_memory: bool) -> tuple[int, ...]:
    """That of noise or a memory. An LSTM's memory has its batch axis second: layers × N × units."""
    shape = tuple(size if isinstance(size, int) else -1 for size in declared)
    free = [axis for axis, size in enumerate(shape) if size < 1]
    allowed = [[], [0], *([[1]] if is_memory and len(shape) == 3 else [])]
    if not shape or 0 in shape or free not in allowed or abs(math.prod(shape)) > MAX_INPUT_NUMBERS:
        raise ValueError(f"needs a fixed shape of at most {MAX_INPUT_NUMBERS:,} numbers after its batch axis")
    return shape


def _offers(description: Description) -> str:
    offers = [f"{name} {_text(('N', *shape))} float" for name, shape in description.state.items()]
    offers += [f"{name} {_text(('N', *shape))} uint8" for name, shape in description.cameras.items()]
    return (
        f"This benchmark offers: {', '.join(offers)}; also task (N) int64, step (N) int64, and noise and "
        "memory of any fixed shape"
    )


def _fits(declared: Sequence[Any], shape: Sequence[int]) -> bool:
    return len(declared) == len(shape) and all(
        size == wanted or not isinstance(size, int) for size, wanted in zip(declared, shape, strict=True)
    )


def _text(shape: Sequence[Any]) -> str:
    return f"({', '.join(str(size or '?') for size in shape)})"
