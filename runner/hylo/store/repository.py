"""A leaderboard's repository, and what its working tree changes against a base."""

import os
from pathlib import Path
from typing import Literal, Self

from hylo.catalogue.roots import located
from hylo.core.errors import BadArgument, BadInput
from hylo.core.models import validated
from hylo.core.parsing import MAX_JSON_BYTES, parse_json
from hylo.core.scorecard import Scorecard
from hylo.store.provenance import find_repository

Change = Literal["added", "changed", "removed"]


class Base:
    """The commit that a pull request goes into. Changes count from where the working tree left it."""

    def __init__(self, root: Path, ref: str) -> None:
        repo = find_repository(root)
        if repo is None:
            raise BadArgument(f"base needs a git repository, and {root} is in none")
        from git import GitCommandError

        self._repo, self._top, self.root = repo, Path(repo.working_dir).resolve(), root
        try:
            self._tip = repo.git.rev_parse("--verify", "--end-of-options", f"{ref}^{{commit}}")
            self._fork = repo.git.merge_base(self._tip, "HEAD")
        except GitCommandError:
            raise BadArgument(
                f"base {ref}: git knows no such commit that shares history with HEAD. Fetch it; "
                "in a workflow, check out with fetch-depth: 0"
            ) from None
        self._before = self._paths(repo.git.ls_tree("-r", "-z", "--name-only", self._fork))
        self.touched = self._paths(repo.git.diff("-z", "--name-only", "--no-renames", self._fork, "--"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._repo.close()

    def change(self, path: Path) -> Change | None:
        path = located(path)
        if path not in self._before:
            return "added" if os.path.lexists(path) else None
        if path not in self.touched:
            return None
        return "changed" if os.path.lexists(path) else "removed"

    def content(self, path: Path, limit: int) -> bytes | None:
        """What was at `path`, if that was a file of at most `limit` bytes."""
        if (path := located(path)) not in self._before:
            return None
        blob = self._repo.commit(self._fork).tree / path.relative_to(self._top).as_posix()
        return bytes(blob.data_stream.read()) if blob.type == "blob" and blob.size <= limit else None

    def card(self, path: Path) -> Scorecard | None:
        """The card that was at `path`, if a readable one was."""
        try:
            return validated(
                Scorecard, parse_json(self.content(path, MAX_JSON_BYTES) or "", str(path)), str(path)
            )
        except BadInput:
            return None

    def export(self, folder: Path, only: str = "", *, at_fork: bool = False) -> Path:
        """Write the base's files, less its cards, into `folder`, and return the root's place there."""
        from git import Blob

        inside = self.root.relative_to(self._top)
        wanted, cards = inside / only if only else Path(), inside / "scorecards"

        def unwanted(item: object, _depth: int) -> bool:
            path = Path(getattr(item, "path", ""))
            return path == cards or not (path.is_relative_to(wanted) or wanted.is_relative_to(path))

        for item in self._repo.commit(self._fork if at_fork else self._tip).tree.traverse(prune=unwanted):
            if isinstance(item, Blob):
                file = folder / item.path
                file.parent.mkdir(parents=True, exist_ok=True)
                if item.mode == Blob.link_mode:
                    file.symlink_to(os.fsdecode(item.data_stream.read()))
                else:
                    file.write_bytes(item.data_stream.read())
        (folder / inside).mkdir(parents=True, exist_ok=True)
        return folder / inside

    def _paths(self, listing: str) -> set[Path]:
        return {self._top / name for name in listing.split("\0") if name}
