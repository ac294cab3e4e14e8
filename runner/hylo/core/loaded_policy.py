"""Any policy in the one form that the episode loop calls. Imports only NumPy, for foreign venvs."""

import inspect
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from hylo.core.environment import Arrays, Description, Floats
from hylo.core.errors import BadInput, PolicyFault
from hylo.core.policy import MAX_CHUNK_STEPS, Batch, Episode, Observation
from hylo.core.sources import Origin, is_ours, origin_of
from hylo.core.torch_modes import Networks, seed_torch
from hylo.core.torch_policy import as_agent, as_array, as_policy


class LoadedPolicy:
    """Any policy in the batched form, its chunks checked. A policy may declare these extras:

    - `block_size`: the most episodes that it takes at once (batched policies only);
    - `needs_images`: false if it never looks at them, which spares the rendering;
    - `privileged`: true to be given the simulator's hidden state, which takes its card out of the ranking;
    - `artifacts`: `{name: sha256}` of its weights, for the card;
    - `packages`: `{name: version}` for the card, besides those that its source imports;
    - `check(description)`: raises ValueError, before the run, if it cannot work in that environment;
    - `cautions`: a list of warnings for the user, which are shown once after `check`;
    - `close()`: called when the run is over.

    Our own may also declare:

    - `opaque`: true if it holds code or a model that we neither wrote nor can hash whole, as any other does;
    - `guesses`: after `check`, a sentence for each thing that it has to guess. A new run is then refused;
    - `server`: what its server says of itself, for the card;
    - `concurrency`: the episodes in flight on that server, each with a copy of the policy.
    """

    def __init__(self, policy: Any, artifacts: Mapping[str, str] | None = None, factory: Any = None) -> None:
        self._kind = type(policy)
        own = not is_ours(sys.modules.get(self._kind.__module__))
        policy = as_agent(policy)
        self._networks = Networks(policy) if own else None
        policy = as_policy(policy)
        self._batched = hasattr(policy, "act_batch")
        if not self._batched and not callable(getattr(policy, "act", None)):
            raise BadInput(f"the policy {type(policy).__name__} has no method act(obs) or act_batch(obs)")
        if self._batched and hasattr(policy, "reset") and not hasattr(policy, "reset_batch"):
            raise BadInput(
                f"the policy {type(policy).__name__} has act_batch, so its reset would never be called; "
                "give it reset_batch(episodes)"
            )
        self.policy, self._factory = policy, factory
        self.block_size: int | None = getattr(policy, "block_size", None) if self._batched else 1
        self.needs_images = bool(getattr(policy, "needs_images", True))
        self.privileged = bool(getattr(policy, "privileged", False))
        self.artifacts: dict[str, str] = {**getattr(policy, "artifacts", {}), **(artifacts or {})}
        self.opaque: bool = own or getattr(policy, "opaque", False)
        self.server: dict[str, Any] = {} if own else getattr(policy, "server", {})
        self.concurrency: int | None = None if own else getattr(policy, "concurrency", None)

    @cached_property
    def origin(self) -> Origin:
        if isinstance(passed_on := getattr(self.policy, "origin", None), Origin):  # by a wrapper
            return passed_on
        packages, files = origin_of(self._factory, self._kind)
        if isinstance(declared := getattr(self.policy, "packages", None), dict):
            packages |= {str(name): text for name, text in declared.items() if isinstance(text, str)}
        return Origin(packages, files)

    @property
    def cautions(self) -> list[str]:
        if isinstance(declared := getattr(self.policy, "cautions", None), list):
            return list(dict.fromkeys(map(str, declared)))
        with suppress(OSError, TypeError):  # its source is not at hand
            if re.search(r"(?<!self)\.task_index\b", inspect.getsource(self._kind)):
                return [
                    "The policy reads `episode.task_index`, the task's position in this protocol. If it was "
                    "trained with another order, its score is wrong. Look `episode.task` up in its own list."
                ]
        return []

    @property
    def guesses(self) -> list[str]:
        ours = is_ours(sys.modules.get(type(self.policy).__module__))
        return list(dict.fromkeys(getattr(self.policy, "guesses", ()) if ours else ()))

    def check(self, description: Description) -> None:
        try:
            self.fit(description)
        except ValueError as error:
            raise BadInput(f"the policy does not fit this protocol: {error}") from None

    def fit(self, description: Description) -> None:
        """`check`, inside a wrapper or a runtime: the outermost words the refusal."""
        if hasattr(self.policy, "check"):
            self.policy.check(description)
            self.needs_images = bool(getattr(self.policy, "needs_images", True))

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        self._episodes, self._dim = episodes, episodes[0].action_space.dim
        if self._networks:
            seed_torch(episodes[0].noise_seed)
            self._networks.look(episodes[0].task)
        if self._batched:
            if hasattr(self.policy, "reset_batch"):
                self.policy.reset_batch(list(episodes))
        elif hasattr(self.policy, "reset"):
            self.policy.reset(episodes[0])
        if self._networks:
            self._networks.look(episodes[0].task)

    def act_batch(self, obs: Batch) -> Floats:
        """The policy's chunks, as a new array (N, T, A)."""
        if self._networks and self._networks.awaited:
            with self._networks.catching():
                return self._act(obs)
        return self._act(obs)

    def release(self) -> None:
        """Leave the policy to its owner, with its networks in the modes that they had."""
        if self._networks:
            self._networks.release()

    def close(self) -> None:
        self.release()
        if hasattr(self.policy, "close"):
            self.policy.close()

    def _act(self, obs: Batch) -> Floats:
        if self._batched:
            lead: tuple[int, ...] = (len(obs.rows),)
            returned = self.policy.act_batch(obs)
        else:
            lead = ()
            state, images, hidden = _first(obs.state), _first(obs.images), _first(obs.privileged)
            instruction = self._episodes[0].instruction
            returned = self.policy.act(Observation(state, images, instruction, obs.step, obs.time, hidden))
        return _chunks(returned, lead, self._dim)


def _first(arrays: Arrays) -> Arrays:
    return {name: array[0] for name, array in arrays.items()} if arrays else arrays


def _chunks(returned: Any, lead: tuple[int, ...], dim: int) -> Floats:
    try:
        array = np.asarray(returned if type(returned) is np.ndarray else as_array(returned))
    except ValueError:
        raise _bad_chunk("rows of different lengths", lead, dim) from None
    # Converting None would give NaN, and so pass a missing `return` off as a scored safety abort.
    if array.dtype.kind not in "fiub":
        raise _bad_chunk(f"{returned!r:.80}", lead, dim)
    shape, n = array.shape, len(lead)
    if shape[:n] != lead or len(shape) - n not in (1, 2) or shape[-1] != dim or not array.size:
        raise _bad_chunk(f"the shape {shape}", lead, dim)
    if shape[n] > MAX_CHUNK_STEPS:
        raise PolicyFault(f"the policy returned {shape[n]} actions; a chunk holds at most {MAX_CHUNK_STEPS}")
    return array.astype(np.float64).reshape(lead[0] if lead else 1, -1, dim)


def _bad_chunk(what: str, lead: tuple[int, ...], dim: int) -> PolicyFault:
    chunk = ", ".join(map(str, (*lead, "T", dim)))
    return PolicyFault(
        f"the policy returned {what}; it must return numbers shaped {(*lead, dim)} or ({chunk})"
    )
