"""The exact versions that a new leaderboard's workflows install: those of this installation."""

from contextlib import suppress
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hylo.core.plugins import OUR_DISTRIBUTION

# What `verify` needs of our extras, and the tested version for an installation that lacks it.
EXTRAS = {"gymnasium": "1.4.0", "imageio": "2.39.0", "onnx": "1.24.0", "onnxruntime": "1.32.0"}

_RUNNER = {
    "sys_platform": "linux",
    "platform_system": "Linux",
    "os_name": "posix",
    "platform_machine": "x86_64",
}


def pins() -> list[str]:
    """A `name==version` for every package that hylo-bench needs, directly or through another."""
    found, seen = dict(EXTRAS), set()
    todo = [(name, "") for name in (OUR_DISTRIBUTION, *EXTRAS)]
    while todo:
        if (wanted := todo.pop()) in seen:
            continue
        seen.add(wanted)
        name, extra = wanted
        with suppress(metadata.PackageNotFoundError):
            package = metadata.distribution(name)
            found[name] = package.version.partition("+")[0]
            for need in map(Requirement, package.requires or ()):
                if need.marker is None or need.marker.evaluate(_RUNNER | {"extra": extra}):
                    todo += [(canonicalize_name(need.name), part) for part in ("", *need.extras)]
    return [f"{name}=={version}" for name, version in sorted(found.items()) if name != OUR_DISTRIBUTION]
