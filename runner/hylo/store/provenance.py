"""Which code ran: the commit, the packages and the machine."""

import hashlib
import os
import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from git import Repo

_REMOTE = re.compile(
    r"(?:(?P<scheme>https?)://(?:[^/]*@)?(?P<site>[\w.:-]+)/"
    r"|ssh://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/"
    r"|[\w.-]+@(?P<short>[\w.-]+):/?)"
    r"(?P<path>[\w./~-]+?)(?:\.git)?/?"
)


def find_repository(start: Path) -> "Repo | None":
    """The git repository that holds `start`, if there is one and git is installed."""
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # else the import fails where git is missing
    import git

    try:
        return git.Repo(start, search_parent_directories=True) if git.GIT_OK else None
    except (git.InvalidGitRepositoryError, git.NoSuchPathError):
        return None


def web_address(remote: str) -> str | None:
    """The web page of a git remote, without any login."""
    found = _REMOTE.fullmatch(remote)
    if found is None:
        return None
    return (
        f"{found['scheme'] or 'https'}://{found['site'] or found['host'] or found['short']}/{found['path']}"
    )


def origin_address(repo: "Repo") -> str | None:
    return web_address(repo.git.config("--get", "remote.origin.url", with_exceptions=False))


def shallow_commits(repo: "Repo") -> set[str]:
    """The oldest commits of a shallow clone, which only seem to add every file."""
    listing = Path(repo.common_dir) / "shallow"
    return set(listing.read_text().split()) if listing.exists() else set()


def describe_code(
    out: Path, packages: Mapping[str, str], files: Iterable[tuple[str, str]] = ()
) -> dict[str, Any]:
    """A card's `code`, less its evidence. `files` gives the name and hash of the user's source that ran.

    The simulator's `packages` win over ours of the same name.
    """
    return {
        **_commit(out, files),
        "packages": {name: version(name) for name in ("hylo-bench", "numpy")} | dict(packages),
        "python": platform.python_version(),
        **machine(),
    }


@cache
def machine() -> dict[str, str]:
    """What decides the last bits of this machine's arithmetic."""
    facts: dict[str, str] = {}
    with suppress(OSError):  # only Linux has it
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        facts = dict(re.findall(r"(?m)^(.*?)\s*: (.*)$", first))
    # A virtual machine may give a vague name, so add the widest instructions: they choose BLAS's kernels.
    widest = [name for name in ("avx512f", "avx2") if name in facts.get("flags", "").split()][:1]
    name = facts.get("model name") or facts.get("CPU part") or platform.processor() or "unknown"
    return {"platform": f"{platform.system()}-{platform.machine()}", "processor": ", ".join([name, *widest])}


def _commit(out: Path, files: Iterable[tuple[str, str]]) -> dict[str, Any]:
    unknown = {"git_sha": None, "git_dirty": None, "repository": None}
    if (repo := find_repository(Path.cwd())) is None:
        return unknown
    from git import GitCommandError

    with repo:
        root = Path(repo.working_dir).resolve()
        bases = {Path(), *([out.resolve().relative_to(root)] if out.resolve().is_relative_to(root) else [])}
        aside = [
            f":(top,literal,exclude){(base / name).as_posix()}"
            for base in bases
            for name in ("scorecards", "runs", "rounds")
        ]
        try:
            sha = repo.git.rev_parse("--verify", "HEAD")
            # Without the lock on the index, runs side by side cannot trip over each other.
            changes = repo.git(no_optional_locks=True).status("--porcelain", "-uno", "--", ":/", *aside)
            dirty = bool(changes) or not _tracked(
                repo, root, {(Path(name).name, found) for name, found in files}
            )
        except GitCommandError:  # no commit yet, or a repository that git does not trust
            return unknown
        return {"git_sha": sha, "git_dirty": dirty, "repository": origin_address(repo)}


def _tracked(repo: "Repo", root: Path, files: set[tuple[str, str]]) -> bool:
    """By name and content, since the files may have been loaded in another process or on another machine."""
    names = {name for name, _ in files}
    for tracked in repo.git.ls_files("-z", "--recurse-submodules").split("\0") if files else ():
        if (path := root / tracked).name in names and path.is_file():
            files.discard((path.name, hashlib.sha256(path.read_bytes()).hexdigest()))
    return not files
