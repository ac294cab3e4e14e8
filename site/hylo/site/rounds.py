"""Fresh rounds on the site: their files, and each card's fresh score."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hylo.catalogue.catalogue import Catalogue
from hylo.results.rounds import FreshEntry, RoundReport, fresh_entry, round_reports
from hylo.site.listing import OUR_RUN, Checked, ListedCard, Listing, Tag, distinct_slugs
from hylo.store.report import Standing

DROP = Tag("dropped on fresh episodes", True, "dropped")


class ListedRound(NamedTuple):
    report: RoundReport
    file: str  # its address from the site's top
    public: Listing | None  # the board whose entries it scores
    own: Listing | None  # the board of its cards

    def card(self, entry: FreshEntry) -> ListedCard | None:
        return next((one for one in self.own.entries if one.row is entry.row), None) if self.own else None

    def fresh_standing(self, entry: FreshEntry) -> Standing:
        """An entry that lost every episode has no card, and so only the round's word for it."""
        return card.standing if (card := self.card(entry)) else "self-reported"

    def public_standing(self, entry: FreshEntry) -> Standing:
        """The round's file keeps the public score, also when its card has been replaced."""
        cards = self.public.entries if self.public else []
        same = (one for one in cards if one.name == entry.policy and one.row.n_solved == entry.public_solved)
        return next((one.standing for one in same if entry.sealed.ran(one.card)), "self-reported")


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
                entry.fresh, played = found[1], rounds[reports.index(found[0])]
                ours = (OUR_RUN,) if entry.fresh.row and entry.fresh.row.claim else ()
                entry.fresh_rate = Checked(entry.fresh.fresh, played.fresh_standing(entry.fresh), ours)
                entry.tags += (DROP,) if entry.fresh.dropped else ()
    return rounds
