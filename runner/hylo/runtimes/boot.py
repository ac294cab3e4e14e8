"""The script that a runtime's interpreter starts with. Any Python 3 must be able to parse it."""

import sys
import types
from importlib.util import find_spec
from pathlib import Path

OLDEST_PYTHON = (3, 10)


def main() -> None:
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if entry != str(here)]
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("This is Python " + sys.version.split()[0] + "; a runtime needs 3.10 or later.")
    missing = [name for name in ("numpy", "msgpack") if find_spec(name) is None]
    if missing:
        sys.exit("Every runtime needs NumPy and msgpack. In this one, run: pip install " + " ".join(missing))

    # Our package alone. The folder above it may be a site-packages, whose NumPy is not this interpreter's.
    theirs = find_spec("hylo")  # other packages may have joined the namespace there
    package = sys.modules["hylo"] = types.ModuleType("hylo")
    package.__path__ = [str(here.parent), *((theirs and theirs.submodule_search_locations) or ())]
    from hylo.runtimes import host

    host.main(int(sys.argv.pop()))


if __name__ == "__main__":
    main()
