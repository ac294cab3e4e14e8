"""Method records, `methods/<id>.yaml`: who made a method, and where its paper, code and weights are."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from hylo.core.errors import BadInput
from hylo.core.faults import Fault
from hylo.core.models import Model, should_be, validated
from hylo.core.parsing import read_settings
from hylo.core.scorecard import MAX_NAME, MethodTag
from hylo.core.text import printable


def _one_line(text: str) -> str:
    if not (line := " ".join(text.split())) or printable(line) != line:
        raise ValueError("it must be visible text")
    return line


def _web_address(link: str) -> str:
    link = link.strip()
    if not re.fullmatch(r"(?i:https?)://[^\s/\\@<>\"]+(/[^\s\\<>\"]*)?", link) or printable(link) != link:
        raise ValueError("it must be a web address that starts with https:// or http://, with no login")
    return link


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _whole(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch("[0-9]{1,18}", value):
        return int(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


Line = Annotated[str, Field(max_length=MAX_NAME), AfterValidator(_one_line)]
Link = Annotated[str, Field(max_length=2000), AfterValidator(_web_address)]
Text = Annotated[str, Field(max_length=5000)]
Author = Annotated[Text, AfterValidator(_one_line)]
Size = Annotated[
    Annotated[int, Field(strict=True, ge=0, lt=2**63)] | Line,
    should_be("a whole number, or short text such as 7B"),
    BeforeValidator(_whole),
]


class Method(Model):
    """What a method's authors say of it. Nothing here is checked against its cards."""

    schema_version: Literal["hylo.method/v0.1"] = "hylo.method/v0.1"
    title: Line | None = None
    authors: Annotated[list[Author], BeforeValidator(_as_list)] = Field(default=[], max_length=500)
    description: Text = ""
    paper: Link | None = None
    code: Link | None = None
    weights: Link | None = None
    parameters: Size | None = None
    training_data: Text = ""
    trained: bool = Field(default=True, strict=True)  # false for a script, which has no luck of training


def method_path(root: Path, method: str) -> Path:
    return root / "methods" / f"{method}.yaml"


def is_record(path: Path, root: Path) -> bool:
    """A lab may keep its methods' source code in that folder too."""
    return (
        path.parent == root / "methods" and path.suffix.lower() in (".yaml", ".yml") and path.name[0] != "."
    )


def read_method(path: Path) -> Method:
    if path.is_symlink() or path.parent.is_symlink():
        raise BadInput(f"{path}: this is a symbolic link; commit the file itself")
    data = read_settings(path, text_keys=("title", "description", "training_data"))
    return validated(Method, data, str(path))


def read_methods(root: Path) -> tuple[dict[str, Method], list[Fault]]:
    """A repository's records by id, and what is wrong with the other files of its `methods/`."""
    methods: dict[str, Method] = {}
    faults = []
    for path in sorted((root / "methods").glob("*")):
        if not is_record(path, root):
            continue
        try:
            validated(MethodTag, {"id": path.stem}, f"{path}: its name is no method's")
            if path.suffix != ".yaml":
                raise BadInput(f"rename it to {path.stem}.yaml")
            methods[path.stem] = read_method(path)
        except BadInput as error:
            faults.append(Fault.of(path, error))
    return methods, faults
