"""The runtime's side: builds one simulator or policy, and answers calls to it."""

import os
import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from hylo.core.environment import Description, Environment, Frame
from hylo.core.errors import InfraFault, PolicyFault, PolicyLoadError
from hylo.core.policy import LoadedPolicy
from hylo.core.refs import check_params, construct, import_ref, user_traceback
from hylo.runtimes.channel import Channel, encode
from hylo.runtimes.signals import leave_signals_to_the_run

# These come before the run, and there a ValueError is an answer: the input cannot be used.
_MAY_REFUSE = ("load", "describe", "check")


def serve(descriptor: int) -> None:
    """Answer each `[method, *args]` with `["ok", result]`, or with a kind of fault and its text."""
    leave_signals_to_the_run()
    os.set_inheritable(descriptor, False)
    channel, host, method = Channel(socket.socket(fileno=descriptor)), _Host(), ""
    with suppress(EOFError, ConnectionError):
        while method != "close":
            method, *args = channel.receive()
            try:
                reply = encode(["ok", getattr(host, method)(*args)])
            except (Exception, SystemExit) as error:
                kind, text = _fault(method, error)
                reply = encode([kind, text.encode(errors="replace").decode()])
            channel.send(reply)


def _fault(method: str, error: BaseException) -> tuple[str, str]:
    if isinstance(error, PolicyLoadError):
        return "unloadable", str(error)
    if isinstance(error, ValueError) and method in _MAY_REFUSE:
        return "refused", str(error)
    if isinstance(error, InfraFault):
        return "infra", str(error)
    return "raised", str(error) if isinstance(error, PolicyFault) else user_traceback(error)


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
