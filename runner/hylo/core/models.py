"""The base of our file formats, and validation faults as sentences."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, GetPydanticSchema, ValidationError, model_validator
from pydantic.fields import FieldInfo
from pydantic_core.core_schema import custom_error_schema

from hylo.core.errors import BadInput, listed, unknown

M = TypeVar("M", bound=BaseModel)


class Model(BaseModel):
    """Frozen, and refuses an unknown key by naming the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        fields = cls.model_fields
        if cls.model_config["extra"] == "forbid":
            for key in sorted(data.keys() - fields.keys(), key=str):
                raise ValueError(unknown("key", str(key), fields))
        # `params:` with nothing after it means none.
        blank = [
            key for key, value in data.items() if value is None and key in fields and _is_empty(fields[key])
        ]
        return {key: value for key, value in data.items() if key not in blank} if blank else data


def _is_empty(field: FieldInfo) -> bool:
    return field.default_factory is not None or field.default in ({}, [], "")


def should_be(what: str) -> GetPydanticSchema:
    """Annotates a union with one message, where pydantic would give one for each of its types."""
    return GetPydanticSchema(
        lambda union, schema_of: custom_error_schema(
            schema_of(union), "union", custom_error_message=f"should be {what}"
        )
    )


def validated(model: type[M], data: Any, source: str) -> M:
    """`data` as a `model`, or BadInput that names `source` and the fields at fault."""
    if not isinstance(data, Mapping):
        found = "nothing" if data is None else f"{data!r:.60}"
        raise BadInput(f"{source}: expected keys with values, but found {found}")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise BadInput(f"{source}: {explain(error)}") from None


def explain(error: ValidationError) -> str:
    return listed(_sentence(fault) for fault in error.errors(include_url=False))


def _sentence(fault: Mapping[str, Any]) -> str:
    field = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "missing":
        return f"{field} is missing"
    if fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
    elif fault["type"] == "model_type":
        problem = f"should be keys with values, not {fault['input']!r:.60}"
    else:
        problem = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.60}"
    return f"{field}: {problem}" if field else problem
