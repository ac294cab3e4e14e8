"""Editing the machine's profile, which names its runtimes."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hylo.core.errors import BadArgument, BadInput, unknown
from hylo.core.files import exclusive, replacing
from hylo.core.models import validated
from hylo.core.parsing import dump_yaml
from hylo.core.text import printable
from hylo.runtimes.profile import RuntimeSettings, locate, profile_path, read_profile

_log = logging.getLogger(__name__)


def show_profile() -> str:
    """The profile as YAML, with the values of secret-named variables redacted."""
    from hylo.catalogue.policy_spec import without_secrets

    return dump_yaml(without_secrets(read_profile()))


def set_runtime(name: str, python: str | os.PathLike[str], env: Mapping[str, str] | None = None) -> Path:
    """Add a runtime to this machine's profile, or replace its interpreter and variables.

    Args:
        name: the name that protocols and policy specs use.
        python: the interpreter, such as `VENV/bin/python`.
        env: environment variables for it.

    Returns:
        The profile's path.
    """
    if not name.strip() or printable(name) != name:
        raise BadInput("a runtime's name must be one line of text")
    entry = validated(RuntimeSettings, {"python": os.fspath(python), "env": env}, f"runtime {name}")
    given = Path(python).expanduser().absolute()
    if (found := locate(os.fspath(python))) is None:
        if given.is_dir():
            raise BadArgument(
                f"python {python}: this is a folder; give an interpreter, as in VENV/bin/python"
            )
        # It may exist where the run will be: a cluster's nodes share this file.
        _log.warning("%s is not an executable file on this machine.", given)
    with _edited() as runtimes:
        runtimes[name] = runtimes.get(name, {}) | {"python": found or str(given), "env": entry.env}
    return profile_path()


def remove_runtime(name: str) -> Path:
    """Take a runtime out of this machine's profile. Its venv stays.

    Args:
        name: the runtime's name.

    Returns:
        The profile's path.
    """
    with _edited() as runtimes:
        if name not in runtimes:
            raise BadInput(f"{profile_path()}: {unknown('runtime', name, runtimes)}")
        del runtimes[name]
    return profile_path()


@contextmanager
def _edited() -> Iterator[dict[str, Any]]:
    path = profile_path().resolve()  # so that a link to it stays a link
    with exclusive(path.with_name(f".{path.name}.lock")):
        profile = read_profile()
        yield profile["runtimes"]
        as_json = profile_path().suffix.lower() == ".json"
        with replacing(path) as stream:
            # Variables can be secrets.
            os.fchmod(stream.fileno(), path.stat().st_mode if path.exists() else 0o600)
            stream.write((json.dumps(profile, indent=2) if as_json else dump_yaml(profile)).encode())
