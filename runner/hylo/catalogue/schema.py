"""JSON Schemas of the two public formats, for editors and other tools."""

from typing import Any

from hylo.catalogue.protocol import Protocol
from hylo.core.errors import BadInput, unknown
from hylo.core.scorecard import Evidence, Scorecard
from hylo.engine.settings import Safety

FORMATS = ("protocol", "scorecard")


def json_schema(name: str) -> dict[str, Any]:
    """The JSON Schema of a format. It gives the form only; `check` holds a card to much more.

    Args:
        name: `protocol` or `scorecard`.
    """
    if name not in FORMATS:
        raise BadInput(unknown("format", name, FORMATS))
    schema = _protocol() if name == "protocol" else _scorecard()
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _protocol() -> dict[str, Any]:
    schema = Protocol.model_json_schema()
    fields = schema["properties"]
    fields["schema_version"] = {
        "enum": ["hylo.protocol/v0.1", "wc.protocol/v0.1"],
        "default": "hylo.protocol/v0.1",
    }
    fields["version"]["type"] = ["string", "integer"]
    fields["digest"] = {"type": "string", "description": "Optional. It must be what the other keys give."}
    fields["safety"] = _nested(schema, Safety.model_json_schema())
    return schema


def _scorecard() -> dict[str, Any]:
    schema = Scorecard.model_json_schema()
    fields = schema["properties"]
    fields["episodes"]["additionalProperties"] = {"enum": [0, 1, None]}
    evidence = _nested(schema, Evidence.model_json_schema())
    fields["code"]["properties"] = {"evidence": {"anyOf": [evidence, {"type": "null"}]}}
    for name in ("per_task", "episodes", "code"):
        fields[name]["type"] = ["object", "null"]
    return schema


def _nested(schema: dict[str, Any], part: dict[str, Any]) -> dict[str, Any]:
    """`part`, for a field that the model keeps as it was written and checks apart."""
    schema.setdefault("$defs", {}).update(part.pop("$defs", {}))
    return part
