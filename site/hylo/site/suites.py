"""The suites that have cards."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.folder import BoardStatus, ListedSuite
from hylo.catalogue.suite import Suite
from hylo.catalogue.suites import stress_suite, suite_boards
from hylo.catalogue.variants import STRESS, variant_name
from hylo.core.errors import BadInput
from hylo.core.scorecard import BoardId
from hylo.core.text import printable
from hylo.results.table.model import Table
from hylo.site.lines import ListedRanking, rank_methods
from hylo.site.listing import Listing, distinct_slugs

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class SuitePage:
    suite: Suite
    slug: str
    retired: bool
    table: Table
    ranking: ListedRanking
    listings: dict[BoardId, Listing]  # its boards that have cards
    standard: bool  # a board's BASE+stress, which is reached through that board
    real: "SuitePage | None" = None  # its real trials, where it has simulated boards too

    @property
    def sides(self) -> list["SuitePage"]:
        return [self, self.real] if self.real else [self]

    @cached_property
    def leaders(self) -> dict[str, set[str]]:
        """By column, the methods that its table sets in bold."""
        return {column.key: self.table.leaders(column) for column in self.table.columns}

    @property
    def time(self) -> float | None:
        return max(filter(None, (listing.time for listing in self.listings.values())), default=None)


def list_suites(listings: Sequence[Listing], catalogue: Catalogue) -> list[SuitePage]:
    """The one with the most ranked methods first."""
    present = {listing.board.info.id: listing for listing in listings}
    standard = list(_stress_suites(listings, catalogue))
    every = [*catalogue.suites, *standard]
    slugs = distinct_slugs((one.suite.name, one.suite.name) for one in every)
    pages = []
    for one, slug in zip(every, slugs, strict=True):
        try:
            ids = suite_boards(one, catalogue, present)
        except BadInput as error:
            _log.warning("Left out: %s", printable(str(error)))
            continue
        own = {board: present[board] for board in ids if board in present}
        table = Table(
            [listing.board for listing in own.values()], ids, suite=one.suite, records=catalogue.methods
        )
        retired = one.status is BoardStatus.RETIRED
        page, *real = (
            SuitePage(one.suite, slug, retired, side, _ranking(side, own), own, one in standard)
            for side in table.sides
        )
        page.real = real[0] if real else None
        if any(side.ranking.lines for side in page.sides):
            pages.append(page)
    return sorted(pages, key=lambda page: -len(page.ranking.ranked))


def _stress_suites(listings: Sequence[Listing], catalogue: Catalogue) -> Iterator[ListedSuite]:
    """Of each board that has an axis, unless the lab has a suite of that name."""
    taken = {one.suite.name for one in catalogue.suites}
    for listing in listings:
        axes = [variant for variant in listing.variants if not variant.board.rules.probe]
        if axes and listing.protocol and variant_name(listing.board.protocol, STRESS) not in taken:
            with suppress(BadInput):  # the name is too long for a suite
                yield stress_suite(listing.protocol, catalogue)


def _ranking(table: Table, listings: Mapping[BoardId, Listing]) -> ListedRanking:
    return rank_methods(table, (entry for board in table.boards for entry in listings[board].entries))
