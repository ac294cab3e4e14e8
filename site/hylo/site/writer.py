"""Files are written by a second process: creating tens of thousands takes as long as rendering them."""

import marshal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

Write = Callable[[str, bytes | Path], None]


@contextmanager
def writing(folder: Path) -> Iterator[Write]:
    """Gives a function of a path in `folder` and its bytes, or a file to copy. All is written on exit."""
    command = [sys.executable, "-I", "-S", __file__]
    with subprocess.Popen(
        command, 2**16, stdin=subprocess.PIPE, stderr=subprocess.PIPE, pipesize=2**20
    ) as process:
        pipe = process.stdin
        assert pipe

        def write(path: str, content: bytes | Path) -> None:
            pipe.write(
                marshal.dumps((f"{folder}/{path}", content if type(content) is bytes else str(content)))
            )

        try:
            with suppress(BrokenPipeError):  # it has failed, and says why
                yield write
        finally:
            _, said = process.communicate()
    if process.returncode:
        raise OSError(said.decode(errors="replace").strip() or f"{folder}: its files could not be written")


if __name__ == "__main__":
    try:
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            target, given = marshal.load(sys.stdin.buffer)
            with open(target, "wb") as file:  # noqa: PTH123 (a Path costs as much as the writing)
                file.write(given if isinstance(given, bytes) else Path(given).read_bytes())
    except OSError as error:
        sys.exit(str(error))
