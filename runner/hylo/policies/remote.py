"""A policy in another interpreter."""

from typing import Annotated, Any

from pydantic import Field

from hylo.runtimes.client import MAX_SECONDS, HostedPolicy, RuntimeClient
from hylo.runtimes.profile import Interpreter, Variables, find_runtime


class RemotePolicy(HostedPolicy):
    def __init__(
        self,
        ref: str,
        params: dict[str, Any] | None = None,
        runtime: str | None = None,
        python: Interpreter | None = None,
        env: Variables | None = None,
        timeout_s: Annotated[float, Field(gt=0, le=MAX_SECONDS)] | None = None,
    ) -> None:
        client = RuntimeClient(
            "policy", ref, params or {}, find_runtime(runtime, python, env or {}), timeout_s
        )
        super().__init__(client, client.declared)
