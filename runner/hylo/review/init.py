"""Starting a lab's own leaderboard repository."""

import json
import logging
import os
import sys
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from hylo.catalogue.lock import lock_protocols
from hylo.catalogue.policy_spec import without_secrets
from hylo.catalogue.roots import LOCK_NAME
from hylo.core.errors import BadArgument, BadInput, listed
from hylo.core.files import write_atomic
from hylo.core.text import printable
from hylo.review.pins import pins
from hylo.store.provenance import find_repository

_log = logging.getLogger(__name__)


def init(folder: str | os.PathLike[str], *, source: str | None = None) -> list[Path]:
    """Start a leaderboard repository, with its workflows. No file is overwritten.

    Args:
        folder: where to write it.
        source: the pip requirement from which its workflows install hylo-bench.

    Returns:
        The files that were written.
    """
    root = Path(folder)
    if source is not None and (not source.strip() or printable(source) != source):
        raise BadArgument(
            "source must be one pip requirement, such as 'hylo-bench @ git+https://HOST/REPO@COMMIT'"
        )
    if source is not None and without_secrets(source) != source and "://git@" not in source:
        raise BadArgument("source: it holds credentials, and would be committed; give it without them")
    template = Path(str(files("hylo.templates"))) / "lab"
    # A wheel leaves out names that start with a dot.
    contents = {
        root / file.relative_to(template).as_posix().replace("dot-", "."): file.read_text("utf-8")
        for file in sorted(template.rglob("*"))
        if file.is_file()
    }
    requirements, lock = root / ".github" / "requirements.txt", root / "protocols" / LOCK_NAME
    if taken := [path for path in (*contents, lock) if os.path.lexists(path)]:
        raise BadInput(f"{root}: it already has {listed(taken)}; move that away, or name a new folder")
    contents[requirements] += "\n".join([*pins(), source or _own_source(requirements), ""])
    for path, text in contents.items():
        write_atomic(path, _with_our_python(text))
    lock_protocols(root)
    _start_git(root)
    return [*contents, lock]


def _with_our_python(workflow: str) -> str:
    """The pins may need this Python. The last one listed is the default, and runtimes still find 3.11."""
    ours = "{}.{}".format(*sys.version_info)
    return workflow if ours == "3.11" else workflow.replace('version: "3.11"', f'version: "3.11\\n{ours}"')


def _own_source(requirements: Path) -> str:
    """The commit that this installation came from, if pip recorded one."""
    ours = distribution("hylo-bench")
    origin = json.loads(ours.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"hylo-bench @ {vcs['vcs']}+{without_secrets(origin['url'])}@{vcs['commit_id']}"
    _log.warning(
        "The workflows will ask pip's index for hylo-bench==%s. Unless you know that to be this project, "
        "put its git address into %s, as --source does.",
        ours.version,
        requirements,
    )
    return f"hylo-bench=={ours.version}"


def _start_git(root: Path) -> None:
    if repo := find_repository(root):
        with repo:
            if Path(repo.working_dir).resolve() == root.resolve():
                return
    import git

    if git.GIT_OK:
        git.Repo.init(root, initial_branch="main", expand_vars=False).close()
