"""Building the static site."""

import gc
import logging
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event

from hylo.catalogue.catalogue import Catalogue
from hylo.core.errors import BadArgument
from hylo.results.leaderboard import group_boards
from hylo.site.commits import remote_of
from hylo.site.folder import check_ours, staged
from hylo.site.listing import list_boards
from hylo.site.pages import Pages
from hylo.site.settings import load_settings
from hylo.site.theme import build_theme, check_builder
from hylo.site.writer import writing
from hylo.store.report import Report
from hylo.store.tree import Paths, load_cards, trees_of

_log = logging.getLogger(__name__)


def build_site(
    dirs: Paths | None = None,
    out: str | os.PathLike[str] = "_site",
    *,
    verified: str | os.PathLike[str] | None = None,
    builder: str = "mkdocs",
    url: str | None = None,
) -> Path:
    """Build the leaderboard as a static site. If the build fails, the earlier site stays as it was.

    A card, protocol, suite or method record that cannot be read is logged as a warning, and left out.

    Args:
        dirs: a folder of cards, or several; by default `scorecards`, if it exists.
        out: a new or empty folder, or one that holds an earlier site.
        verified: the folder that `verify` wrote its report into. Without it, every row is not yet checked.
        builder: what builds the theme and the manual: `mkdocs` or `zensical`.
        url: where the site will be published, for its citations and badges, unless `site.yaml` has a `url`.

    Returns:
        The front page's path.
    """
    if dirs is None:
        dirs = ["scorecards"] if Path("scorecards").exists() else []
    out, folders = Path(out), trees_of(dirs)
    check_builder(builder)
    _check_apart(folders, out)
    check_ours(out)
    settings = load_settings(url)
    report = Report() if verified is None else Report.load(verified)
    if (stated := settings.repository) is None:
        remote = next(filter(None, map(remote_of, folders)), None)
        settings = settings.model_copy(update={"repository": remote})
    # The theme is built by another process, while this one reads the cards.
    with staged(out) as stage, ThreadPoolExecutor(1) as beside, _without_collection(), ExitStack() as last:
        last.callback((given_up := Event()).set)
        frames = beside.submit(build_theme, stage, settings, builder, given_up)
        cards, broken = load_cards(folders, report, measures=False)
        for fault in broken:
            _log.warning("Left out: %s", fault)
        if not cards:
            _log.warning("There is no card, so the site only says how to add one.")
        catalogue = Catalogue.around(folders)
        boards = group_boards(cards, catalogue, report)
        listings = list_boards(boards, report, stated)
        with writing(stage) as write:
            pages = Pages(
                stage, settings, frames.result(), catalogue, write, None if verified is None else report
            )
            pages.write(listings, len(broken))
    return out / "index.html"


@contextmanager
def _without_collection() -> Iterator[None]:
    """Cards are millions of objects that all stay in use, and each search for garbage would walk them."""
    thresholds = gc.get_threshold()
    gc.set_threshold(20_000, 2**30)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _check_apart(folders: list[Path], out: Path) -> None:
    """Else the next build would read this site's files as cards, or this one would replace its own input."""
    for tree in folders:
        if out.resolve().is_relative_to(tree.resolve()) or tree.resolve().is_relative_to(out.resolve()):
            raise BadArgument(f"out {out}: it overlaps the cards in {tree}; name a folder of its own")
