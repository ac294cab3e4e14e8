"""Policy specs: as people give them, and as a public card shows them."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hylo.catalogue.protocol import SUFFIXES, Protocol
from hylo.core.digest import digest
from hylo.core.errors import BadArgument, BadInput
from hylo.core.nested import rewritten, texts
from hylo.core.parsing import parse_json, parse_yaml, read_settings
from hylo.core.plugins import Spec, as_spec, find_plugin, plugin_info, policy_traits

EXPERIMENT = "hylo.experiment/v0.1"
REDACTED = "<redacted>"

_SECRET_KEY = re.compile(
    r"(?i)(?:^|[_.-])(?:(?:api|access|secret|private)[_-]?key|(?:access|auth|api)?token|secret|password|passwd"
    r"|credentials?|authorization)$"
)
_MODEL_TOKEN = re.compile(r"(?i)(?:^|_)(?:action|bos|cls|end|eos|image|mask|pad|sep|start|stop|unk)_token$")
_URL_LOGIN = re.compile(r"(?<=://)[^/?#\s]*@")
_URL_QUERY = re.compile(r"(?<=[?&])([\w.-]+)=[^&#\s]*")
_HOME = re.compile(r"(?i)(?<![\w.])(?:/home/|/Users/|/root(?:/|$)|[a-z]:[\\/]Users[\\/])")


def read_policy(policy: Any, argument: str = "policy") -> Any:
    """A `Spec` from JSON text, a bare type, a file or a mapping. A policy object is returned as it is."""
    if isinstance(policy, type):
        raise BadInput(f"the policy is the class {policy.__name__}; pass an object of it, or a spec")
    if isinstance(policy, Mapping):
        spec = _from_data(_plain(policy), "policy spec")
    elif not isinstance(policy, str | os.PathLike):
        return policy
    elif (text := str(policy).strip()).startswith(("{", "[")):
        try:
            spec = _from_data(parse_json(text, argument), argument)
        except BadInput as error:
            raise BadArgument(
                f"""{error}. A spec looks like '{{"type": "NAME", "params": {{"kp": 0.3}}}}'"""
            ) from None
    elif text.lower().endswith(SUFFIXES):
        spec = _from_data(read_settings(Path(text)), text)
    elif text.lower().endswith(".onnx"):
        spec = Spec(type="onnx", params={"path": text})
    elif text.lower().endswith(".zip"):
        spec = Spec(type="sb3", params={"path": text})
    elif text.endswith(".py"):
        raise BadArgument(f"{argument} {text}: add the name of the class, as in {text}:MyPolicy")
    else:
        spec = as_spec(text, "policy spec")
    plugin_info("policy", spec.type)
    return spec


def _plain(spec: Mapping[str, Any]) -> Any:
    """A copy as the card will hold it, so that what runs is what is recorded."""

    def convert(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise BadInput(
            f"policy spec: a card cannot hold a {type(value).__name__}; pass the policy as an object"
        )

    return parse_json(json.dumps(dict(spec), default=convert), "policy spec")


def _from_data(data: Any, source: str) -> Spec:
    if isinstance(data, dict) and data.get("schema_version") in (EXPERIMENT, "wc.experiment/v0.1"):
        if "agent" not in data:
            raise BadInput(f"{source}: agent is missing; it holds an experiment's policy spec")
        return as_spec(data["agent"], f"{source}: agent")
    return as_spec(data, source)


def public_agent(policy: Any) -> dict[str, Any]:
    """The card's `agent`: the spec as given, less secrets, `concurrency`, and a runtime's own settings."""
    if not isinstance(policy, Spec):
        # No spec rebuilds an object, so this must not look like one that does.
        return {
            "type": "object",
            "params": {"class": f"{type(policy).__module__}.{type(policy).__qualname__}"},
        }
    agent: dict[str, Any] = without_secrets(_without_remote(policy.model_dump(), {"python", "env"}))
    return agent


def config_digest(protocol: Protocol, name: str, agent: Mapping[str, Any]) -> str:
    fields = protocol.measured()
    del fields["version"]
    return digest(
        fields
        | {
            "schema_version": EXPERIMENT,
            "name": f"{protocol.name}--{name}",
            "agent": without_runtime(agent),
            "tags": ["bench", f"protocol:{protocol.name}@{protocol.version}"],
        }
    )


def without_runtime(agent: Mapping[str, Any]) -> Any:
    """What a policy is, apart from where it runs."""
    return _without_remote(agent, {"runtime", "python", "env"})


def policy_packages(policy: Any) -> dict[str, str]:
    """The versions of the plug-ins that a spec names, inside wrappers too."""
    names = texts(policy.model_dump()) if isinstance(policy, Spec) else ()
    plugins = filter(None, (find_plugin("policy", name) for name in names))
    return {name: version for info in plugins for name, version in info.packages().items()}


def without_secrets(value: Any, key: str = "") -> Any:
    """`value` with text under a secret's name redacted, and with no credentials in its addresses."""
    return rewritten(value, _redacted, key)


def command_without_secrets(words: Iterable[str]) -> list[str]:
    """A command's words as they may be shown: a spec or a setting among them can hold a secret."""

    def cleaned(word: str) -> str:
        flag, value = (
            found.groups() if (found := re.fullmatch(r"(--[\w-]+=)(.*)", word, re.S)) else ("", word)
        )
        if value.lstrip().startswith("{"):
            with suppress(ValueError):
                if (hidden := without_secrets(data := json.loads(value))) != data:
                    return flag + json.dumps(hidden)
        key, equals, setting = value.partition("=")
        if equals and re.fullmatch(r"[\w.-]+", key):
            with suppress(BadInput):
                if (hidden := without_secrets(data := parse_yaml(setting, key), key)) != data:
                    return f"{flag}{key}={hidden if isinstance(hidden, str) else json.dumps(hidden)}"
        return f"{flag}{without_secrets(value)}"

    return list(map(cleaned, words))


def _redacted(key: str, part: Any) -> Any:
    if not isinstance(part, str):
        return part
    if part and _SECRET_KEY.search(key) and not _MODEL_TOKEN.search(key):
        return REDACTED
    return _URL_QUERY.sub(_hide_parameter, _URL_LOGIN.sub("", part)) if "://" in part else part


def _hide_parameter(found: re.Match[str]) -> str:
    secret = _SECRET_KEY.search(found[1]) or found[1].lower() in ("key", "sig", "signature")
    return f"{found[1]}={REDACTED}" if secret else found[0]


def names_home_folder(value: Any) -> bool:
    return any(map(_HOME.search, texts(value)))


def _without_remote(value: Any, keys: set[str]) -> Any:
    """Drop `keys` from the params of each spec that runs in a runtime, and `concurrency` from a client's.

    A wrapper may hold them however deep.
    """

    def trimmed(_: str, part: Any) -> Any:
        if not isinstance(part, dict) or not isinstance(part.get("params"), dict):
            return part
        kinds = [kind for kind in (part.get("type"), part.get("ref")) if isinstance(kind, str)]
        dropped = {"concurrency"} if any(policy_traits(kind).served for kind in kinds) else set()
        if any(kind == "remote" or policy_traits(kind).runtime for kind in kinds):
            dropped |= keys
        return part | {"params": {name: item for name, item in part["params"].items() if name not in dropped}}

    return rewritten(value, trimmed)
