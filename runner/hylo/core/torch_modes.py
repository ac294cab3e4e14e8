"""Eval mode and seeds for whatever networks a policy holds. PyTorch is never imported here."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from hylo.core.generators import torch_state
from hylo.core.reachable import reachable

_seeding = True


@contextmanager
def simulator_resetting() -> Iterator[None]:
    """A simulator that takes PyTorch's generator for its episodes keeps it."""
    global _seeding
    before = torch_state()
    yield
    _seeding = torch_state() == before


@contextmanager
def torch_unseeded() -> Iterator[None]:
    global _seeding
    before, _seeding = _seeding, False
    try:
        yield
    finally:
        _seeding = before


def seed_torch(seed: int) -> None:
    """So that a policy which samples by itself gives one result, whatever ran before."""
    if _seeding and (torch := sys.modules.get("torch")):
        torch.default_generator.manual_seed(seed % 2**63)
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(seed % 2**63)


class Networks:
    """Keeps them in eval mode until `release`, which gives each layer its own mode back."""

    def __init__(self, policy: Any) -> None:
        self._policy = policy
        self._modes: list[list[tuple[Any, bool]]] = []  # of each network's layers, with the network first
        self._looks = Counter[str]()  # by task
        self._found = False

    def look(self, task: str) -> None:
        """Around each reset. Networks may be loaded late, so it looks again in each task's first blocks."""
        if (torch := sys.modules.get("torch")) and self._looks[task] < 3:
            self._looks[task] += 1
            for one in reachable(self._policy, (torch.Tensor,)):
                if issubclass(type(one), torch.nn.Module):
                    self._to_eval(one)

    @property
    def awaited(self) -> bool:
        """Whether the policy may yet build its first network, in a call."""
        return not self._found and "torch" in sys.modules

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Finds networks as they are called. That is slow, so it is only for those that are `awaited`."""
        thread = threading.get_ident()

        def catch(module: Any, _: Any) -> None:
            if threading.get_ident() == thread:
                self._to_eval(module)

        with sys.modules["torch"].nn.modules.module.register_module_forward_pre_hook(catch):
            yield

    def release(self) -> None:
        while self._modes:
            (network, training), *_ = layers = self._modes.pop()
            network.train(training)  # its own `train` may undo what its `eval` did
            for layer, training in layers:
                layer.training = training
        self._looks.clear()

    def _to_eval(self, network: Any) -> None:
        self._found = True
        # A frozen TorchScript module has no mode.
        modes = [(layer, layer.training) for layer in network.modules() if hasattr(layer, "training")]
        if any(training for _, training in modes):
            with suppress(NotImplementedError):  # an exported program keeps the mode that it was exported in
                network.eval()
                self._modes.append(modes)
