"""The versions of a simulator's packages. It runs in runtimes: import only the standard library."""

from functools import cache
from importlib import metadata

from hylo.core.errors import BadInput


@cache
def installed_versions(simulator: str, *packages: str) -> dict[str, str]:
    try:
        return {name: metadata.version(name) for name in packages}
    except metadata.PackageNotFoundError as error:
        raise BadInput(
            f"{error.name} is not installed in this interpreter; `hylo bench setup {simulator}` installs it"
        ) from None
