"""What a plug-in declares about itself, so that no other code has to know it by name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hylo.core.scene import Scene
from hylo.core.variant import Variant, generic_variants


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What a simulator's package offers under the entry point group `hylo.traits`.

    The entry point has the name of the environment or benchmark that it describes. Its module must import
    without the simulator, which may be installed in a runtime only.

    Args:
        runtime: the runtime that the environment needs. It is named when a protocol tries to do without.
        scene: a function from an episode's state and hidden state to a `Drawing`. Videos, plots and the site
            show what it draws.
        camera_params: the environment's params that give it a camera, for videos of protocols that have none.
        stored_starts: true if the benchmark's seeds only pick from a fixed set of starts. Further seeds then
            bring no new episodes, so the gate takes one look.
        self_contained: true if its params never name a file or a module. `verify` then keeps its results when
            the leaderboard repository's own code changes.
        fast: true if a thousand episodes take less time than starting worker processes does.
        doubts: a function from the environment's params to a sentence for each setting that is valid, but
            may give a misleading number. A run prints them before its first episode.
        guesses: the same for each setting that is left open, where the two readings give different numbers. A
            new run is refused until the protocol says which it means. Stored cards still verify.
        portable: true if the environment's episodes come out the same on every machine, because rounding does
            not grow in its physics. `verify` then never puts a difference down to drift.
        info_measures: true if the environment takes a protocol's `measures` as a param of that name.
        variants: a function from the environment's params to its stress axes and probes, each a `Variant`.
            By default these are `delay`, `action-noise` and, with a camera, `image-noise`.
    """

    runtime: str | None = None
    scene: Scene | None = None
    camera_params: Mapping[str, Any] = field(default_factory=dict)
    stored_starts: bool = False
    self_contained: bool = False
    fast: bool = False
    doubts: Callable[[Mapping[str, Any]], Iterable[str]] = field(default_factory=lambda: lambda params: ())
    guesses: Callable[[Mapping[str, Any]], Iterable[str]] = field(default_factory=lambda: lambda params: ())
    portable: bool = False
    info_measures: bool = False
    variants: Callable[[Mapping[str, Any]], Sequence[Variant]] = field(
        default_factory=lambda: generic_variants
    )


@dataclass(frozen=True, kw_only=True)
class AdapterTraits(Traits):
    """Of a built-in environment that runs other people's simulators, and so is audited in each run."""

    # Whether its params and a task's name nothing but what our own tests hold to the contract.
    is_tested: Callable[[Mapping[str, Any], Mapping[str, Any]], bool]


@dataclass(frozen=True, kw_only=True)
class PolicyTraits(Traits):
    """What only a built-in policy can declare, since it decides what a stranger's card can make us run.

    One that declares a `runtime` is built there, and also takes `remote`'s params for choosing another.
    """

    rerunnable: bool = False  # `verify` may build it from a card's spec
    privileged: bool = False  # it reads the simulator's hidden state
    served: bool = False  # its param `concurrency` says how it is run, and so is on no card
    wraps: str | None = None  # a wrapper's param that holds another policy's spec
    weights_param: str | None = None  # the param that replaces its shipped weights
    exportable: bool = False  # it has `to_onnx`, as does each one with a `weights_param`
    model_file: bool = False  # that param names a whole model, which `verify` runs in a sandbox
