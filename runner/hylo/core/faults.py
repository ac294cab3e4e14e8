"""What `check` and `verify` find, and how it is shown to people and to GitHub Actions."""

import os
from pathlib import Path
from typing import NamedTuple, Self

from hylo.core.errors import BadInput
from hylo.core.text import printable

_MAX_CHARACTERS = 2000


class Fault(NamedTuple):
    """`text` is the field, what is wrong with it, and the remedy. A `warning` does not fail the command."""

    path: Path
    text: str
    warning: bool = False

    @classmethod
    def of(cls, path: Path, error: BadInput) -> Self:
        return cls(path, str(error).removeprefix(f"{path}: "))

    @property
    def file(self) -> str:
        return shown(self.path)

    @property
    def message(self) -> str:
        return printable(self.text[:_MAX_CHARACTERS].encode(errors="replace").decode())

    def __str__(self) -> str:
        return f"{self.file}: {'warning: ' if self.warning else ''}{self.message}"

    def annotation(self) -> str:
        """The workflow command that pins this fault to its file in a pull request."""
        file = self.file.replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
        # The log shows only the message, so that names the file too.
        message = f"{self.file}: {self.message}".replace("%", "%25")
        return f"::{'warning' if self.warning else 'error'} file={file}::{message}"


def failed(faults: list[Fault]) -> bool:
    return not all(fault.warning for fault in faults)


def shown(path: Path) -> str:
    """A stranger's path as one line, from the working folder if it lies below it."""
    whole, here = path.absolute(), Path.cwd()
    short = whole.relative_to(here) if whole.is_relative_to(here) else path
    return printable(os.fsencode(short).decode(errors="replace"))
