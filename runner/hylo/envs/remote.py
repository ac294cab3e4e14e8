"""A simulator in another interpreter. A protocol's `env.remote` leads here."""

from collections.abc import Sequence
from typing import Any

from hylo.core.environment import Description, Floats, Frame, Ints, Task
from hylo.core.plugins import Spec
from hylo.runtimes.client import RuntimeClient
from hylo.runtimes.profile import Interpreter, Variables, find_runtime


class RemoteEnvironment:
    def __init__(
        self,
        ref: str,
        params: dict[str, Any] | None = None,
        runtime: str | None = None,
        python: Interpreter | None = None,
        env: Variables | None = None,
    ) -> None:
        self.client = RuntimeClient(
            "environment", ref, params or {}, find_runtime(runtime, python, env or {})
        )

    def describe(self, task: Task) -> Description:
        self.client.revive()
        description: Description = self.client.ask("describe", task)
        return description

    def reset(self, task: Task, seeds: Sequence[int], render: bool) -> tuple[Frame, Sequence[str]]:
        self.client.revive()
        frame, instructions = self.client.call("reset", task, seeds, render)
        return frame, instructions

    def step(self, rows: Ints, actions: Floats, render: bool) -> Frame:
        frame: Frame = self.client.call("step", rows, actions, render)
        return frame

    def perturb(self, specs: Sequence[Spec], seed: int) -> list[dict[str, str]]:
        """From now on the simulator is `Perturbed` by these alone. Returns each one's source hashes."""
        self.client.revive()
        self.client.prepare("perturb", seed)
        return [self.client.load("perturbation", spec.type, spec.params, None)["sources"] for spec in specs]

    def trial_steps(self) -> Any:
        return self.client.ask("trial_steps")

    def check_step_limit(self) -> Any:
        return self.client.call("check_step_limit")

    def film(self, keys: list[str], every: dict[str, int]) -> None:
        """From now on the simulator is `Filmed`."""
        self.client.prepare("film", keys, every)

    def films(self) -> Any:
        return self.client.call("films")

    def close(self) -> None:
        self.client.close()
