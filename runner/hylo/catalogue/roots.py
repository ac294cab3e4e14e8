"""Finding the leaderboard repository that a folder or a card belongs to."""

from pathlib import Path

LOCK_NAME = "protocols.lock"


def find_root(start: Path = Path()) -> Path:
    """The nearest folder with `scorecards` or `protocols`, from `start` up to its git repository's top."""
    folders = _up_to_top(start.resolve())
    for place, folder in enumerate(folders):
        in_tree = any(above.name == "scorecards" for above in folders[place:-1])
        if not in_tree and ((folder / "scorecards").is_dir() or (folder / "protocols").is_dir()):
            return folder
    return folders[-1]


def located(path: Path) -> Path:
    """`path` as git knows it: absolute, and still a link if it is one."""
    return path.parent.resolve() / path.name


def root_of(top: Path) -> Path:
    """The repository that holds the cards, if it has protocols; else the one that we are in."""
    real = located(top) if top.is_symlink() else top.resolve()
    here = find_root()
    if real.is_relative_to(here / "scorecards"):
        return here
    roots = (folder.parent for folder in (real, *real.parents) if folder.name == "scorecards")
    return next((root for root in roots if (root / "protocols").is_dir()), here)


def find_protocols_root(start: Path = Path()) -> Path:
    """The folder whose protocols have names at `start`. A subfolder with cards of its own keeps its lab's."""
    root = find_root(start)
    if (root / "protocols").is_dir():
        return root
    return next((above for above in _up_to_top(root) if (above / "protocols" / LOCK_NAME).is_file()), root)


def _up_to_top(start: Path) -> list[Path]:
    """`start` and the folders above it, as far as its git repository goes."""
    folders = [start, *start.parents]
    return folders[: 1 + next((i for i, folder in enumerate(folders) if (folder / ".git").exists()), 0)]
