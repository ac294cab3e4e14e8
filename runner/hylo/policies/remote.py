"""A policy in another interpreter."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from hylo.core.environment import Description, Floats
from hylo.core.errors import BadInput, InfraFault
from hylo.core.policy import Batch, Episode
from hylo.runtimes.client import MAX_SECONDS, RuntimeClient
from hylo.runtimes.profile import Interpreter, Variables, find_runtime


class RemotePolicy:
    """Declares what the policy `ref` declares, so its blocks and its card are those of a run in process."""

    def __init__(
        self,
        ref: str,
        params: dict[str, Any] | None = None,
        runtime: str | None = None,
        python: Interpreter | None = None,
        env: Variables | None = None,
        timeout_s: Annotated[float, Field(gt=0, le=MAX_SECONDS)] | None = None,
    ) -> None:
        where = find_runtime(runtime, python, env or {})
        self._client = RuntimeClient("policy", ref, params or {}, where, timeout_s)
        self._checked: list[Description] = []
        declared = self._client.declared
        self.block_size, self.needs_images = declared["block_size"], declared["needs_images"]
        self.privileged, self.artifacts = declared["privileged"], declared["artifacts"]

    def check(self, description: Description) -> None:
        self._client.ask("check", description)
        self._checked.append(description)

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        if self._client.revive():
            try:
                for description in self._checked:  # a policy may set itself up from these
                    self._client.ask("check", description)
            except BadInput as error:
                self._client.close()
                raise InfraFault(f"the policy could not be started again: {error}") from None
        self._client.call("reset_batch", episodes)

    def act_batch(self, obs: Batch) -> Floats:
        chunks: Floats = self._client.call("act_batch", obs)
        return chunks

    def close(self) -> None:
        self._client.close()
