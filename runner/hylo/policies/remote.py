"""A policy in another interpreter."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from hylo.core.environment import Description, Floats
from hylo.core.errors import BadInput, InfraFault
from hylo.core.policy import Batch, Episode
from hylo.runtimes.client import MAX_SECONDS, Hosted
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
        self._hosted = Hosted("policy", ref, params or {}, where, timeout_s)
        self._checked: list[Description] = []
        declared = self._hosted.declared
        self.block_size, self.needs_images = declared["block_size"], declared["needs_images"]
        self.privileged, self.artifacts = declared["privileged"], declared["artifacts"]

    def check(self, description: Description) -> None:
        self._hosted.ask("check", description)
        self._checked.append(description)

    def reset_batch(self, episodes: Sequence[Episode]) -> None:
        if self._hosted.revive():
            try:
                for description in self._checked:  # a policy may set itself up from these
                    self._hosted.ask("check", description)
            except BadInput as error:
                self._hosted.close()
                raise InfraFault(f"the policy could not be started again: {error}") from None
        self._hosted.call("reset_batch", episodes)

    def act_batch(self, obs: Batch) -> Floats:
        chunks: Floats = self._hosted.call("act_batch", obs)
        return chunks

    def close(self) -> None:
        self._hosted.close()
