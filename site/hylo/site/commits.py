"""Where a card's "commit that ran" can be seen."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hylo.store.provenance import find_repository, origin_address, web_address


def commit_of(code: Mapping[str, Any]) -> str | None:
    sha = code.get("git_sha")
    return sha.lower() if isinstance(sha, str) and re.fullmatch(r"[0-9a-fA-F]{7,64}", sha) else None


def stated_repository(code: Mapping[str, Any]) -> str | None:
    """The repository that a card names. It is a stranger's text, so only a plain web address passes."""
    given = code.get("repository")
    usable = isinstance(given, str) and len(given) <= 500 and given.startswith(("http://", "https://"))
    return web_address(str(given)) if usable else None


def remote_of(folder: Path) -> str | None:
    if (repo := find_repository(folder.resolve())) is None:
        return None
    with repo:
        return origin_address(repo)


class KnownCommits:
    """The commits of the repositories that hold the cards. A fork's own commits are not among them."""

    def __init__(self) -> None:
        self._by_folder: dict[Path, list[str]] = {}
        self._by_repository: dict[str, list[str]] = {}

    def has(self, card: Path, sha: str) -> bool:
        if (folder := card.parent) not in self._by_folder:
            self._by_folder[folder] = self._read(folder)
        known = self._by_folder[folder]
        place = bisect_left(known, sha)
        return place < len(known) and known[place].startswith(sha)

    def _read(self, folder: Path) -> list[str]:
        if (repo := find_repository(folder.resolve())) is None:
            return []
        with repo:
            if (top := str(repo.working_dir)) not in self._by_repository:
                listing = repo.git.rev_list("HEAD", "--remotes=origin", with_exceptions=False)
                self._by_repository[top] = sorted(listing.split())
        return self._by_repository[top]
