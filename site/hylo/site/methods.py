"""Each method's report: its results on every board and suite."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hylo.catalogue.methods import Method
from hylo.results.table.methods import method_titles
from hylo.site.failures import Division, divisions
from hylo.site.limits import Limits, MethodLimits
from hylo.site.lines import Line, ListedRanking
from hylo.site.listing import Listing, distinct_slugs
from hylo.site.robustness import Profile, Stress
from hylo.site.suites import SuitePage


@dataclass(eq=False)
class MethodPage:
    id: str
    slug: str
    title: str
    record: Method
    tagged: bool  # it has a record, or a card names it. Else it is only some cards' display name
    boards: list[tuple[Listing, ListedRanking, Line]] = field(default_factory=list)
    suites: list[tuple[SuitePage, ListedRanking, Line]] = field(default_factory=list)
    stress: list[tuple[Stress, Profile]] = field(default_factory=list)
    limits: list[tuple[Limits, MethodLimits]] = field(default_factory=list)
    levels: list[tuple[Listing, Line]] = field(default_factory=list)  # on the boards of single levels

    @property
    def standings(self) -> str:
        """All that its page shows."""
        lines = [line for _, _, line in self.boards]
        found = [*lines, *(line.fresh for line in lines), *(line.stressed for line in lines)]
        found += [one.line for _, own in self.limits for one in own.on_axes.values()]
        return " ".join(sorted({one.standing for one in found if one}))

    @property
    def listed(self) -> bool:
        return self.tagged or any(line.rank and listing.current for listing, _, line in self.boards)

    @property
    def time(self) -> float | None:
        return max(filter(None, (line.time for _, _, line in self.boards)), default=None)

    def failures(self) -> list[Division]:
        """On each board, and after it wherever a disturbance clearly hurts."""
        lines, profiles = [], {stress.base: profile for stress, profile in self.stress}
        for listing, ranking, line in self.boards:
            lines.append((listing.title + ranking.label(line).removeprefix(line.name), line))
            if (profile := profiles.get(listing)) and profile.clean.entries[0] in line.entries:
                lines += [(axis.title, result.line) for axis, result in profile.worst_first if result.hurts]
        return divisions(lines)


def list_methods(listings: Sequence[Listing], records: Mapping[str, Method]) -> dict[str, MethodPage]:
    """Also gives each card its method's title, which no other method has."""
    entries = [entry for listing in listings for entry in listing.entries]
    tagged = {entry.method_id for entry in entries if entry.method} | records.keys()
    # In this order a stranger's card cannot take another method's address.
    ids = sorted(
        tagged.union(entry.method_id for entry in entries),
        key=lambda name: (name not in records, name not in tagged, name),
    )
    titles, blank, pages = method_titles(ids, records), Method(), {}
    for name, slug in zip(ids, distinct_slugs((name, name) for name in ids), strict=True):
        pages[name] = MethodPage(name, slug, titles[name], records.get(name, blank), name in tagged)
    for entry in entries:
        entry.title = pages[entry.method_id].title
    return pages


def add_results(
    methods: Mapping[str, MethodPage],
    rankings: Mapping[Listing, ListedRanking],
    suites: Iterable[SuitePage],
    stresses: Iterable[Stress],
    limits: Iterable[Limits],
) -> None:
    """What stands beside a clean result, from a variant or a round, is not listed again as a board."""
    beside = set[Path]()
    for stress in stresses:
        for profile in stress.profiles:
            methods[profile.clean.method].stress.append((stress, profile))
            beside.update(entry.row.path for one in profile.on_axes.values() for entry in one.line.entries)
            beside.update(entry.row.path for one in profile.on_probes.values() for entry in one.line.entries)
    for found in limits:
        for method, own in found.methods.items():
            methods[method].limits.append((found, own))
    fresh = (entry.fresh for listing in rankings for entry in listing.entries)
    beside.update(one.row.path for one in fresh if one and one.row)
    for listing, ranking in rankings.items():
        for line in ranking.lines:
            if listing.is_level:
                methods[line.method].levels.append((listing, line))
            elif line.entries[0].row.path not in beside:
                methods[line.method].boards.append((listing, ranking, line))
    for suite in (side for page in suites if not page.standard for side in page.sides):
        for line in suite.ranking.lines:
            methods[line.method].suites.append((suite, suite.ranking, line))
