"""Building the static site."""

import logging
import os
from pathlib import Path

from hylo.core.errors import BadArgument, BadInput
from hylo.results.leaderboard import load_boards
from hylo.site.folder import check_ours, staged
from hylo.site.listing import list_boards
from hylo.site.pages import Pages
from hylo.site.settings import load_settings
from hylo.site.theme import build_theme, check_builder
from hylo.store.report import Report
from hylo.store.tree import Paths, trees_of

_MAX_FAULTS = 50

_log = logging.getLogger(__name__)


def build_site(
    dirs: Paths | None = None,
    out: str | os.PathLike[str] = "_site",
    *,
    verified: str | os.PathLike[str] | None = None,
    builder: str = "mkdocs",
) -> Path:
    """Build the leaderboard as a static site. On any fault, the earlier site stays as it was.

    Args:
        dirs: a folder of cards, or several; by default `scorecards`, if it exists.
        out: a new or empty folder, or one that holds an earlier site.
        verified: the folder that `verify` wrote its report into. Without it, every row is self-reported.
        builder: what builds the theme and the manual: `mkdocs` or `zensical`.

    Returns:
        The front page's path.
    """
    if dirs is None:
        dirs = ["scorecards"] if Path("scorecards").exists() else []
    out, folders = Path(out), trees_of(dirs)
    check_builder(builder)
    _check_apart(folders, out)
    check_ours(out)
    settings = load_settings()
    report = Report() if verified is None else Report.load(verified)
    boards, broken = load_boards(folders)
    if broken:
        more = [f"and {len(broken) - _MAX_FAULTS:,} more"] if len(broken) > _MAX_FAULTS else []
        opening = "the site was not built. Fix or remove each broken card:"
        raise BadInput("\n  ".join([opening, *broken[:_MAX_FAULTS], *more]))
    if not boards:
        _log.warning("There is no card, so the site only says how to add one.")
    listings = list_boards(boards, report, settings.repository)
    if settings.repository is None:
        remotes = (entry.remote for listing in listings for entry in listing.entries)
        settings = settings.model_copy(update={"repository": next(filter(None, remotes), None)})
    with staged(out) as stage:
        Pages(stage, settings, build_theme(stage, settings, builder)).write(listings)
    return out / "index.html"


def _check_apart(folders: list[Path], out: Path) -> None:
    """Else the next build would read this site's files as cards, or this one would replace its own input."""
    for tree in folders:
        if out.resolve().is_relative_to(tree.resolve()) or tree.resolve().is_relative_to(out.resolve()):
            raise BadArgument(f"out {out}: it overlaps the cards in {tree}; name a folder of its own")
