"""What the front page shows, and in which order."""

import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.folder import Listed
from hylo.core.text import board_folders, printable
from hylo.site.listing import Listing
from hylo.site.robustness import Stress
from hylo.site.suites import SuitePage


class Shelves(NamedTuple):
    """The current boards. An imported one that belongs to a suite is reached through that, and a
    variant through its base.
    """

    benchmarks: list[Listing]
    imported: list[Listing]
    starters: list[Listing]  # built in and without a runtime: for trying the tool, not for a paper
    own_empty: list[Listed]  # the repository's own protocols that have no card yet
    other_empty: list[Listed]


def shelves(listings: Sequence[Listing], suites: Sequence[SuitePage], catalogue: Catalogue) -> Shelves:
    found = Shelves([], [], [], [], [])
    for listing in (listing for listing in listings if listing.current and not listing.base):
        listed = catalogue.find(listing.board.info.id)
        if listing.imported:
            if not any(listing in page.listings.values() and not page.retired for page in suites):
                found.imported.append(listing)
        elif listed and catalogue.origin(listed) is None and listed.protocol.runtime is None:
            found.starters.append(listing)
        else:
            found.benchmarks.append(listing)
    names = {listing.board.protocol for listing in listings if listing.current}
    for one in catalogue.current():
        if one.board[0] not in names:
            names.add(one.board[0])
            own = not one.folder.package and catalogue.origin(one)
            (found.own_empty if own else found.other_empty).append(one)
    return found


def featured(stresses: Iterable[Stress]) -> Stress | None:
    """The board that leads the page: the one whose stressed scores rest on the most axes."""
    found = [one for one in stresses if one.base.current and one.suite and one.suite.ranking.lead]
    return max(found, key=lambda one: (len(one.counted), len(one.profiles)), default=None)


def first_commands(found: Shelves) -> dict[str, str]:
    """How to enter a board, and how to fill an empty site.

    They name a board that is there, or else the repository's own protocol. One that needs no set-up is best.
    """
    runnable = [
        listing for listing in (*found.benchmarks, *found.starters) if listing.run_as and listing.protocol
    ]
    runnable.sort(key=lambda listing: bool(listing.protocol and listing.protocol.runtime))
    names = [listing.board.protocol for listing in runnable]
    empty = [*found.own_empty, *sorted(found.other_empty, key=lambda one: bool(one.protocol.runtime))]
    name = [*names, *(one.board[0] for one in empty), "PROTOCOL"][0]
    run = f"hylo bench run {shlex.quote(printable(name))}"
    return {
        "submit": f"{run} --policy mine.py:Policy --name mine\n"
        f"hylo bench submit scorecards/{board_folders(name)[0]}/mine.json",
        "baseline": f"{run} --policy baseline.random --name random\nhylo bench site",
    }
