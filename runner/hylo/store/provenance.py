"""Which code ran: the commit, the packages and the machine."""

import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from git import Repo


def find_repository(start: Path) -> "Repo | None":
    """The git repository that holds `start`, if there is one and git is installed."""
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # else the import fails where git is missing
    import git

    try:
        return git.Repo(start, search_parent_directories=True) if git.GIT_OK else None
    except (git.InvalidGitRepositoryError, git.NoSuchPathError):
        return None


def describe_code(out: Path, packages: Mapping[str, str]) -> dict[str, Any]:
    """A card's `code`, less its evidence. The simulator's `packages` win over ours of the same name."""
    sha, dirty = _commit(out)
    return {
        "git_sha": sha,
        "git_dirty": dirty,
        "packages": {name: version(name) for name in ("hylo-bench", "numpy")} | dict(packages),
        "python": platform.python_version(),
        "platform": f"{platform.system()}-{platform.machine()}",
    }


def _commit(out: Path) -> tuple[str | None, bool | None]:
    repo = find_repository(Path.cwd())
    if repo is None:
        return None, None
    from git import GitCommandError

    with repo:
        root = Path(repo.working_dir).resolve()
        bases = {Path(), *([out.resolve().relative_to(root)] if out.resolve().is_relative_to(root) else [])}
        aside = [
            f":(top,literal,exclude){(base / name).as_posix()}"
            for base in bases
            for name in ("scorecards", "runs")
        ]
        try:
            sha = repo.git.rev_parse("--verify", "HEAD")
            # Without the lock on the index, runs side by side cannot trip over each other.
            changes = repo.git(no_optional_locks=True).status("--porcelain", "-uno", "--", ":/", *aside)
        except GitCommandError:  # no commit yet, or a repository that git does not trust
            return None, None
    return sha, bool(changes)
