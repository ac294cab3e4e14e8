"""What a fresh clone would lack to run a card's policy, which `submit` tells the card's author."""

import hashlib
import logging
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from hylo.catalogue.rerun import inner_traits
from hylo.core.errors import listed
from hylo.core.faults import shown
from hylo.core.nested import leaves
from hylo.core.plugins import plugin_info
from hylo.core.refs import source_file
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable
from hylo.store.provenance import origin_address
from hylo.store.spec_paths import may_be_path, own_modules

if TYPE_CHECKING:
    from git import Repo

_POINTER_BYTES = 1024  # of a file that Git LFS keeps

_log = logging.getLogger(__name__)


def note_source(repo: "Repo", path: Path, card: Scorecard) -> None:
    """Warn of what the commit that ran lacks. If HEAD has it all by now, name HEAD in the card at `path`."""
    ran, address = card.code.get("git_sha"), card.code.get("repository")
    if not any(_policy_files(card)):
        return
    if address and address != origin_address(repo) and not _is_ancestor(repo, ran):
        if card.code.get("git_dirty"):
            _log.warning(
                "%s ran with changes that no commit of %s holds.", shown(path), printable(str(address))
            )
        return
    for commit in (ran, card.code.get("source_commit")):
        if _is_ancestor(repo, commit) and not _files_lacking(card, repo, str(commit)):
            return
    if lacking := _files_lacking(card, repo, "HEAD"):
        _log.warning(
            "Readers cannot run %s from a fresh clone, which lacks %s as it ran. Commit that, and submit the "
            "card again. Weights that are too large for git can be linked in its method's record.",
            shown(path),
            printable(listed(lacking)),
        )
    else:
        source = {"source_commit": repo.head.commit.hexsha, "repository": address or origin_address(repo)}
        card.model_copy(update={"code": card.code | source}).save(path)


def _policy_files(card: Scorecard) -> tuple[dict[str, str], dict[str, str]]:
    """The SHA-256 of the files that its spec names, by path, and of those that they bring in, by name."""
    artifacts, named = card.evidence.artifacts, dict[str, str]()
    own_code = any(not plugin_info("policy", f"{module}:_").packages() for module in own_modules(card.agent))
    used = set()
    for keys, text in leaves(card.agent):
        if not isinstance(text, str) or not (source_file(text) or may_be_path(keys[-1], text)):
            continue
        own_code |= bool(file := source_file(text))
        path = str(file or PurePosixPath(text))
        # A folder is known by its largest file.
        inside = {name: found for name, found in artifacts.items() if name.startswith(f"{path}/")}
        name = next((name for name in (text, PurePosixPath(path).name) if name in artifacts), None)
        if name:
            named |= inside or {path: artifacts[name]}
            used |= {name, *inside}
    is_model = (traits := inner_traits(card.agent)).model_file or traits.exportable
    rest = (name for name in artifacts if name not in used)
    return named, {name: artifacts[name] for name in rest if is_model or (own_code and name.endswith(".py"))}


def _files_lacking(card: Scorecard, repo: "Repo", commit: str) -> list[str]:
    """Those of a card's policy that a commit does not hold as they ran."""
    named, brought = _policy_files(card)
    listing = repo.git.ls_tree("-r", "-z", "--full-tree", commit).split("\0")[:-1]
    entries = {path: about.split()[1:] for about, _, path in (line.partition("\t") for line in listing)}
    submodules = tuple(f"{path}/" for path, (kind, _) in entries.items() if kind == "commit")

    def holds(path: str, expected: str) -> bool:
        kind, name = entries.get(path, ("", ""))
        return kind == "blob" and _has_hash(repo.odb.stream(bytes.fromhex(name)), expected)

    lacking = [
        path for path, found in named.items() if not (holds(path, found) or path.startswith(submodules))
    ]
    for name, found in brought.items():
        namesakes = (path for path in entries if path.rpartition("/")[2] == name.rpartition("/")[2])
        # The run looked into submodules, and would have marked the card.
        if not any(holds(path, found) for path in namesakes) and (
            card.code.get("git_dirty") or not submodules
        ):
            lacking.append(name)
    return lacking


def _is_ancestor(repo: "Repo", commit: Any) -> bool:
    from git import GitCommandError

    if isinstance(commit, str) and re.fullmatch("[0-9a-f]{40,64}", commit):
        with suppress(GitCommandError):
            repo.git.merge_base("--is-ancestor", commit, "HEAD")
            return True
    return False


def _has_hash(blob: Any, expected: str) -> bool:
    total = hashlib.sha256(first := blob.read(_POINTER_BYTES))
    while part := blob.read(2**20):
        total.update(part)
    return total.hexdigest() == expected or f"\noid sha256:{expected}\n".encode() in first
