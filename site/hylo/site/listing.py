"""Boards and cards, with all that the site adds to them: an address, a date and a trust level."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from hylo.catalogue.folder import BoardStatus, version_order
from hylo.catalogue.protocol import Protocol
from hylo.catalogue.rerun import has_own_weights
from hylo.catalogue.variants import is_one_level, lineage_of
from hylo.core.digest import digest
from hylo.core.environment import task_of
from hylo.core.scorecard import Scorecard
from hylo.core.text import percent, slug
from hylo.results.board import Board, Row
from hylo.results.clean_cards import same_policy
from hylo.results.imported import settings_of
from hylo.results.rounds import FreshEntry
from hylo.results.table.methods import method_of
from hylo.site.commits import KnownCommits, commit_of, stated_repository
from hylo.site.names import short_names
from hylo.site.trust import public_reason, reason_lead
from hylo.store.history import History, read_history
from hylo.store.report import Report, Standing, Trust, doubt

_LAST_SECOND = 253_402_300_799  # of the year 9999
_MARKS = {1.0: "1", 0.0: "0", None: "-", ".": "."}


class Tag(NamedTuple):
    text: str
    caution: bool = False
    kind: str = ""  # where its text varies


OUR_RUN = Tag("our run")
OTHER_POLICY = Tag("not the clean card's policy", caution=True)


def merged(tags: Iterable[Tag]) -> tuple[Tag, ...]:
    """Each once, and "our run" without the figures of its card."""
    return tuple(dict.fromkeys(OUR_RUN if tag.kind == OUR_RUN.text else tag for tag in tags))


def cautions_among(tags: Iterable[Tag]) -> tuple[Tag, ...]:
    """Those that stay with a figure wherever it is shown."""
    return tuple(tag for tag in merged(tags) if tag.caution or tag == OUR_RUN)


def some_seeds(counted: int, trained: int) -> tuple[Tag, ...]:
    return (Tag(f"{counted} of {trained} seeds", caution=True),) if counted < trained else ()


class Checked(NamedTuple):
    """A figure that comes from other cards than its row's, with the standing of the least trusted of them."""

    mean: float | None
    standing: Standing
    cautions: tuple[Tag, ...] = ()

    @classmethod
    def over(cls, parts: "Sequence[Checked | None]") -> "Checked | None":
        """Their mean, which there is only if each has one."""
        if not (known := [part for part in parts if part]):
            return None
        means = [part.mean for part in known if part.mean is not None]
        standing = max((part.standing for part in known), key=doubt)
        mean = fmean(means) if len(means) == len(parts) else None
        return cls(mean, standing, tuple(dict.fromkeys(tag for part in known for tag in part.cautions)))


@dataclass(eq=False)
class ListedCard:
    """A card on its board. `index` is its place in the board's rows and in its ranking."""

    index: int
    row: Row
    slug: str
    address: str  # from the site's top, without an ending
    rank: int | None  # among the board's cards
    trust: Trust
    tags: tuple[Tag, ...]
    motion: Path | None
    history: History
    remote: str | None  # the leaderboard's repository
    sha: str | None  # the commit that ran
    source: str | None  # a repository that has that commit
    fresh: FreshEntry | None = None  # its newest result in a round
    fresh_rate: Checked | None = None  # of that result
    stressed: Checked | None = None
    clean: "ListedCard | None" = None  # on a variant's board: the same checkpoint's card on the base's

    def __post_init__(self) -> None:
        self.card: Scorecard = self.row.card
        self.name, self.level, self.standing = self.card.policy, self.trust.level, self.trust.standing
        self.agent_type = kind if isinstance(kind := self.card.agent.get("type"), str) else ""
        self.dirty = self.card.code.get("git_dirty") is True
        self.method = self.card.method
        self.method_id = self.title = self.method.id if self.method else self.name  # until its record is read
        added, changed = self.history.added, self.history.changed
        # When it was added, or where git does not know, when it says that it was made.
        self.time = time if day(time := added.time if added else self.card.created_at) else None
        # When its present score arrived: a card that is replaced must not rewrite the past.
        self.scored_time = changed.time if changed and day(changed.time) else self.time

    @property
    def same_as_clean(self) -> bool:
        return self.clean is not None and OTHER_POLICY not in self.tags

    @property
    def reason(self) -> str:
        return public_reason(self.trust.reason)

    @property
    def reason_lead(self) -> str:
        return reason_lead(self.trust)


@dataclass(eq=False)
class Listing:
    """A board on the site."""

    board: Board
    slug: str
    entries: list[ListedCard]
    versions: list["Listing"] = field(default_factory=list)  # the boards of this name, by precedence
    base: "Listing | None" = None  # of a variant, if that has a board here
    axis: str = ""  # what it is called beside that
    variants: list["Listing"] = field(default_factory=list)  # those whose `base` this is
    levels: list["Listing"] = field(default_factory=list)  # the same, for the variants of a single level

    @property
    def protocol(self) -> Protocol | None:
        return self.board.info.protocol

    @property
    def run_as(self) -> str | None:
        return self.board.info.run_as

    @cached_property
    def title(self) -> str:
        """An imported board's name also holds its tool, its size and a hash."""
        name, tool = self.board.protocol, slug(str(self.imported.get("tool")))
        named = re.fullmatch(rf"imported-{re.escape(tool)}-(.+?)(-\d+ep-[0-9a-f]{{4}})?", name)
        if self.imported and named:
            return f"{named[1]} ({'real trials' if self.board.judged_by_person else tool})"
        return name

    @property
    def description(self) -> str:
        if self.protocol and self.protocol.description:
            return self.protocol.description
        n = len(self.board.keys)
        return "" if self.board.own_trials else f"{n:,} episode{'' if n == 1 else 's'}."

    @property
    def current(self) -> bool:
        """Whether this board stands for its name."""
        return self.versions[0] is self and not self.board.info.status.caution

    @property
    def is_level(self) -> bool:
        return self.base is not None and self in self.base.levels

    @property
    def is_round(self) -> bool:
        return self.board.info.status is BoardStatus.ROUND

    @cached_property
    def imported(self) -> dict[str, Any]:
        """The settings of a board that was measured with another tool. Else empty."""
        return settings_of(entry.card for entry in self.entries)

    @cached_property
    def ranked(self) -> list[ListedCard]:
        return [entry for entry in self.entries if entry.rank is not None]

    @cached_property
    def time(self) -> float | None:
        return max((time for entry in self.entries if (time := entry.scored_time) is not None), default=None)

    @cached_property
    def tasks(self) -> dict[str, list[str]]:
        tasks = defaultdict(list)
        for key in self.board.keys:
            tasks[task_of(key)].append(key)
        return dict(tasks)

    @cached_property
    def keys(self) -> list[str]:
        """The episodes, task by task, as the pages' scripts number them."""
        return [key for keys in self.tasks.values() for key in keys]

    @cached_property
    def outcomes(self) -> list[str]:
        """For each entry, a mark for each of `keys`: 1, 0, - if unscored, or . if only other cards ran it."""
        absent = ["." if self.board.own_trials else None] * len(self.keys)
        every = (map(entry.card.episodes.get, self.keys, absent) for entry in self.entries)
        return ["".join(map(_MARKS.__getitem__, outcomes)) for outcomes in every]

    @cached_property
    def shorts(self) -> list[str]:
        return short_names([entry.name for entry in self.entries])


def day(time: float | None) -> str | None:
    """The date in UTC, if `time` is one."""
    return _date(int(time) // 86400) if time is not None and 0 <= time <= _LAST_SECOND else None


@lru_cache(maxsize=4096)
def _date(days: int) -> str:
    return datetime.fromtimestamp(86400 * days, UTC).date().isoformat()


def list_boards(boards: Sequence[Board], report: Report, repository: str | None) -> list[Listing]:
    """By protocol, the one with the most entries first; within a protocol, the current board first."""
    histories, commits = read_history(row.path for board in boards for row in board.rows), KnownCommits()
    slugs = distinct_slugs(
        (f"{b.protocol[:80]}-{b.digest[:16]}", [b.protocol, b.version, b.digest]) for b in boards
    )
    families: dict[str, list[Listing]] = defaultdict(list)
    for board, name in zip(boards, slugs, strict=True):
        family = families[board.protocol]
        family.append(Listing(board, name, [], family))
        _add_entries(family[-1], report, histories, commits, repository)
    for family in families.values():
        family.sort(key=_precedence, reverse=True)
    ordered = sorted(families.values(), key=lambda family: -len(family[0].entries))
    listings = [listing for family in ordered for listing in family]
    for listing in listings:
        _fold(listing, listings)
    titles = Counter(family[0].title for family in ordered)
    for listing in (listing for listing in listings if titles[listing.title] > 1):
        listing.title = listing.board.protocol
    return listings


def _fold(variant: Listing, listings: Iterable[Listing]) -> None:
    """Into its base's board, if it is a variant and that is here."""
    alike = [(one.protocol, one) for one in listings if one.protocol and one.board.keys == variant.board.keys]
    lineage = variant.protocol and lineage_of(variant.protocol, (protocol for protocol, _ in alike))
    if not (variant.protocol and lineage and lineage.base):
        return
    base = next(one for protocol, one in alike if protocol is lineage.base)
    variant.base, variant.axis = base, lineage.axis
    (base.levels if is_one_level(variant.protocol) else base.variants).append(variant)
    sound = [entry for entry in reversed(base.entries) if not entry.row.failed]
    named, seeded = ({key(entry): entry for entry in sound} for key in (_named, _seeded))
    for entry in variant.entries:
        entry.clean = named.get(_named(entry)) or seeded.get(_seeded(entry))
        if entry.clean and not same_policy(entry.card, entry.clean.card):
            entry.tags += (OTHER_POLICY,)


def _seeded(entry: ListedCard) -> tuple[Any, ...]:
    return method_of(entry.card)


def _named(entry: ListedCard) -> tuple[Any, ...]:
    return entry.name, *_seeded(entry)


def _add_entries(
    listing: Listing,
    report: Report,
    histories: dict[Path, History],
    commits: KnownCommits,
    repository: str | None,
) -> None:
    board = listing.board
    # An address goes by the file's name, so it stays when the ranking changes.
    stems = [row.path.stem for row in board.rows]
    order = sorted(range(len(stems)), key=lambda i: (slug(stems[i]) != stems[i], board.rows[i].path.parts))
    names = distinct_slugs((stems[i], board.rows[i].card.policy) for i in order)
    slugs = dict(zip(order, names, strict=True))
    for index, (row, rank) in enumerate(zip(board.rows, board.ranking.ranks, strict=True)):
        history, sha = histories[row.path], commit_of(row.card.code)
        remote = repository or history.remote
        source = stated_repository(row.card.code) or (remote if sha and commits.has(row.path, sha) else None)
        address, trust = f"cards/{listing.slug}/{slugs[index]}", row.trust
        facts = trust, _tags(row, board, trust), report.motion(row.path), history, remote, sha, source
        listing.entries.append(ListedCard(index, row, slugs[index], address, rank, *facts))


def _tags(row: Row, board: Board, trust: Trust) -> tuple[Tag, ...]:
    evidence, tags = row.card.evidence, []
    if evidence.privileged:
        tags.append(Tag("privileged"))
    if board.judged_by_person:
        tags.append(Tag("judged by a person"))
    elif evidence.imported:
        tags.append(Tag("imported" if row.card.paired else "imported, unpaired", kind="imported"))
    if has_own_weights(row.card.agent):
        tags.append(Tag("own weights"))
    if row.n_unscored:
        crashed = not evidence.imported and list(evidence.status.values()).count("error") == row.n_unscored
        count = f"all {row.n_unscored:,}" if row.n_unscored == row.n_episodes else f"{row.n_unscored:,}"
        tags.append(Tag(f"{count} {'crashed' if crashed else 'unscored'}", True, "unscored"))
    elif row.lacks_scores:
        tags.append(Tag("aborted" if row.n_scores == row.n_episodes else "lacks scores", caution=True))
    if board.starts_differ and row.starts not in (None, board.start_groups[0][0].starts):
        tags.append(Tag("starts differ", caution=True))
    if row.claim:
        tags.append(Tag(f"{OUR_RUN.text}; {row.claim_text}", kind=OUR_RUN.text))
    elif run := trust.own_run:
        score = "" if run.score_mean is None else f" and a score of {run.score_mean:.4g}"
        tags.append(Tag(f"{percent(run.success_mean)}{score} in our run", run.is_worse, "in our run"))
    return tuple(tags)


def distinct_slugs(wishes: Iterable[tuple[str, Any]]) -> list[str]:
    """A file name for each (name, identity), unlike all the others even where letter case is ignored."""
    taken: dict[str, str] = {}
    for name, identity in wishes:
        choice = plain = slug(name)
        while choice.lower() in taken:
            choice = f"{plain}-{digest([identity, choice])[:8]}"
        taken[choice.lower()] = choice
    return list(taken.values())


def _precedence(listing: Listing) -> tuple[Any, ...]:
    """The highest of a protocol's boards stands for its name."""
    info = listing.board.info
    return (
        -list(BoardStatus).index(info.status),
        version_order(info.id[1]),
        info.protocol is not None,
        listing.time or 0,
    )
