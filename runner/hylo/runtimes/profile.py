"""The machine's profile, which names its runtimes."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, ConfigDict

from hylo.core.errors import BadInput, unknown
from hylo.core.models import Model, validated
from hylo.core.parsing import read_settings
from hylo.runtimes.recipe import how_to_add

SCHEMA = "hylo.profile/v0.1"


def _as_variables(value: Any) -> Any:
    """Checked here, since pydantic's own messages would quote a value, which may be a secret."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise ValueError("write the variables as NAME: VALUE")
    for name, text in value.items():
        if not name or "=" in name or "\0" in f"{name}{text}":
            raise ValueError("a variable needs a name without `=`, and can hold no NUL")
        if text is None:
            raise ValueError(f'{name} has no value; write "" for an empty one')
        if type(text) not in (str, int):
            raise ValueError(f"{name}: put the value in quotes, so that it keeps its spelling")
    return {name: str(text) for name, text in value.items()}


def _not_blank(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("give the path of an interpreter, such as VENV/bin/python")
    return text


Variables = Annotated[dict[str, str], BeforeValidator(_as_variables)]
Interpreter = Annotated[str, AfterValidator(_not_blank)]


class RuntimeSettings(Model):
    model_config = ConfigDict(extra="allow")

    python: Interpreter | None = None
    env: Variables = {}


class Profile(Model):
    model_config = ConfigDict(extra="allow")

    schema_version: Literal["hylo.profile/v0.1"] = "hylo.profile/v0.1"
    runtimes: dict[str, RuntimeSettings] = {}


class Runtime(NamedTuple):
    """An interpreter, and the variables that it gets on top of ours."""

    name: str | None
    python: str
    env: dict[str, str]


def profile_path() -> Path:
    if named := os.environ.get("HYLO_PROFILE"):
        return Path(named).expanduser()
    from platformdirs.unix import Unix

    usual = Path("~/.config/hylo/profile.yaml").expanduser()
    chosen = Unix("hylo").user_config_path / "profile.yaml"
    return chosen if chosen.is_absolute() and (chosen.exists() or not usual.exists()) else usual


def read_profile() -> dict[str, Any]:
    """The profile as it is written, checked, with `schema_version` and `runtimes` filled in."""
    path = profile_path()
    data = read_settings(path) if path.exists() else None
    if data is None or isinstance(data, dict):
        data = {"schema_version": SCHEMA, **(data or {})}
        if data.get("runtimes") is None:
            data["runtimes"] = {}
    validated(Profile, data, str(path))
    profile: dict[str, Any] = data
    return profile


def find_runtime(name: str | None, python: str | None, env: Mapping[str, str]) -> Runtime:
    """The runtime `name`, with `python` and `env` laid over it. Without either, this interpreter."""
    entry = RuntimeSettings()
    if name is not None:
        runtimes = read_profile()["runtimes"]
        if name in runtimes:
            entry = RuntimeSettings.model_validate(runtimes[name])
        elif python is None:
            way_out = how_to_add(name)
            raise BadInput(f"{profile_path()}: {unknown('runtime', name, runtimes)}. To add it, {way_out}")
    found = locate(python or entry.python or sys.executable)
    if found is None:
        where = "`python`" if python else f"{profile_path()}: runtimes.{name}.python"
        raise BadInput(f"{where} is not an executable file; give an interpreter, such as VENV/bin/python")
    return Runtime(name, found, entry.env | dict(env))


def locate(python: str) -> str | None:
    """The absolute path of an interpreter. Its symlink stays: following it would leave its venv."""
    found = shutil.which(os.path.expanduser(python))  # noqa: PTH111 (a Path would turn ./python into python)
    return found and os.path.abspath(found)  # noqa: PTH100
