"""The runtime's side: builds one simulator or policy, and answers calls to it."""

from collections.abc import Mapping
from typing import Any

from hylo.core.environment import Description, Environment, Frame
from hylo.core.policy import LoadedPolicy
from hylo.core.refs import check_params, construct, import_ref
from hylo.runtimes.serving import serve


def main(descriptor: int) -> None:
    serve(descriptor, _Host(), may_refuse=("load", "describe", "check"))


class _Host:
    env: Environment
    policy: LoadedPolicy

    def load(self, kind: str, ref: str, params: Mapping[str, Any], label: str) -> dict[str, Any]:
        """Build it, and return what a policy declares."""
        factory, source = import_ref(ref)
        check_params(factory, params, label)
        built = construct(factory, params, label)
        if kind == "environment":
            self.env, self.close = built, built.close
            return {}
        self.policy = LoadedPolicy(built, source)
        self.close = self.policy.close
        declared = ("block_size", "needs_images", "privileged", "artifacts")
        return {name: getattr(self.policy, name) for name in declared}

    def describe(self, *args: Any) -> Description:
        return self.env.describe(*args)

    def reset(self, *args: Any) -> list[Any]:
        frame, instructions = self.env.reset(*args)
        return [frame, list(instructions)]

    def step(self, *args: Any) -> Frame:
        return self.env.step(*args)

    def check(self, description: Description) -> None:
        if hasattr(self.policy.policy, "check"):
            self.policy.policy.check(description)

    def reset_batch(self, *args: Any) -> None:
        self.policy.reset_batch(*args)

    def act_batch(self, *args: Any) -> Any:
        return self.policy.act_batch(*args)
