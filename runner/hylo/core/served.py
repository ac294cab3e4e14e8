"""What a policy server says of its model when it is greeted, as a card keeps it in `code.server`."""

import math
import re
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

MAX_FIELDS, MAX_TEXT = 50, 200

_MODEL = re.compile(
    r"(?i)checkpoint|ckpt|weights|revision|(model|policy|config)([_.]?(name|id|path|dir|server))?$"
)
_PASSING = re.compile(r"(?i)time|date|_at$|_ms$|_s$|seconds|count|calls|requests|session|pid|host|device")
_SECRET_NAME = re.compile(r"(?i)(^|[_.-]|api)(key|token)$|secret|passw|credential|auth|cookie|bearer")
_SECRET_TEXT = re.compile(r"\b(hf_|sk-|gh[pousr]_|AKIA|eyJ)[\w.-]{12,}|(?<=://)[^/\s]*@|(?<=\?)\S*=\S*")
_HOME = re.compile(r"/(?:(?:home|Users)/[^/\s]+|root)(?=/|$)")


def about_server(greeting: Mapping[Any, Any], redacted: Callable[[str], str]) -> dict[str, Any]:
    """Its numbers and text by their dotted names, less any secret. Those that name the model come first."""

    def public(text: str) -> str:
        return _HOME.sub("~", _SECRET_TEXT.sub("<redacted>", redacted(text[: 10 * MAX_TEXT])))[:MAX_TEXT]

    fields: dict[str, Any] = {}
    todo: list[tuple[str, Any]] = [("", greeting)]
    for name, value in islice(todo, 100 * MAX_FIELDS):
        if _SECRET_NAME.search(name):
            continue
        if isinstance(value, Mapping):
            keys = (key for key in islice(value, 10 * MAX_FIELDS) if isinstance(key, str))
            todo += [(f"{name}.{public(key)}".lstrip(".")[:MAX_TEXT], value[key]) for key in keys]
        elif isinstance(value, str):
            fields[name] = public(value)
        elif isinstance(value, list) and all(isinstance(one, str | int | float) for one in value[:MAX_TEXT]):
            fields[name] = public(", ".join(map(str, value[:MAX_TEXT])))
        elif isinstance(value, int | float) and math.isfinite(value):
            fields[name] = value
    model = served_model(fields)
    return dict(sorted(fields.items(), key=lambda field: field[0] not in model)[:MAX_FIELDS])


def served_model(about: Any) -> dict[str, Any]:
    """The fields that tell one model from another. Others, such as an uptime, change all the time."""
    fields = about.items() if isinstance(about, dict) else ()
    return {name: value for name, value in fields if _MODEL.search(name) and not _PASSING.search(name)}
