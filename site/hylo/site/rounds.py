"""Fresh rounds on the site: their files, and each card's fresh score."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hylo.catalogue.catalogue import Catalogue
from hylo.results.rounds import RoundReport, fresh_entry, round_reports
from hylo.site.listing import Listing, Tag, distinct_slugs

DROP = Tag("dropped on fresh episodes", caution=True)


class ListedRound(NamedTuple):
    report: RoundReport
    file: str  # its address from the site's top
    public: Listing | None  # the board whose entries it scores
    own: Listing | None  # the board of its cards


def publish_rounds(out: Path, listings: Sequence[Listing], catalogue: Catalogue) -> list[ListedRound]:
    """Copy each round's file, and give each public card its newest fresh score."""
    boards = {listing.board.info.id: listing for listing in listings}
    reports = round_reports(catalogue, (listing.board for listing in listings))
    names = distinct_slugs((report.path.stem, report.round.public) for report in reports)
    rounds = []
    for report, name in zip(reports, names, strict=True):
        (out / "rounds").mkdir(exist_ok=True)
        shutil.copyfile(report.path, out / (file := f"rounds/{name}.yaml"))
        own = boards[report.board.info.id] if report.board else None
        rounds.append(ListedRound(report, file, boards.get(report.round.public), own))
    for listing in {one.public for one in rounds if one.public}:
        for entry in listing.entries:
            if found := fresh_entry(entry.card, reports):
                entry.fresh = found[1]
                entry.tags += (DROP,) if entry.fresh.dropped else ()
    return rounds
