"""What the front page shows, and in which order."""

import shlex
from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.folder import Listed
from hylo.core.text import board_folders, printable
from hylo.site.limits import Limits, Reversal, reversal_of
from hylo.site.lines import ListedRanking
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


class Featured(NamedTuple):
    """A board at the top of the page."""

    base: Listing
    stress: Stress | None
    limits: Limits | None
    reversal: Reversal | None


def featured(
    stresses: Mapping[Listing, Stress],
    limits: Mapping[Listing, Limits],
    rankings: Mapping[Listing, ListedRanking],
) -> list[Featured]:
    """The board whose stressed scores rest on the most axes, and the one with the most breaking points."""
    scored = {base: one for base, one in stresses.items() if one.suite and one.suite.ranking.lead}
    searched = {base: one for base, one in limits.items() if one.units}
    sizes: list[dict[Listing, tuple[int, int]]] = [
        {base: (len(one.counted), len(one.profiles)) for base, one in scored.items()},
        {base: (len(one.methods), len(one.units)) for base, one in searched.items()},
    ]
    chosen: list[Listing] = []
    for size in sizes:
        chosen += nlargest(
            1, (base for base in size if base.current and base not in chosen), size.__getitem__
        )
    return [Featured(one, scored.get(one), searched.get(one), reversal_of(one, rankings)) for one in chosen]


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
