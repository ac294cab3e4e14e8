"""Finding the leaderboard repository that a folder or a card belongs to."""

from pathlib import Path


def find_root(start: Path = Path()) -> Path:
    """The nearest folder with `scorecards` or `protocols`, from `start` up to its git repository's top."""
    start = start.resolve()
    folders = [start, *start.parents]
    top = next((i for i, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    for folder in folders[: top + 1]:
        in_tree = any(above.name == "scorecards" for above in folders[folders.index(folder) : top])
        if not in_tree and ((folder / "scorecards").is_dir() or (folder / "protocols").is_dir()):
            return folder
    return folders[top]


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
