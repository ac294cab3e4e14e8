"""Sealing a round: fixing its entries before anyone can know its episodes."""

import logging
import math
import time
from contextlib import suppress
from pathlib import Path

from hylo.catalogue.beacon import first_after, published_at
from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.folder import BoardStatus
from hylo.catalogue.names import load_protocol
from hylo.catalogue.protocol import FRESH_SEEDS, Protocol, ProtocolLike
from hylo.catalogue.roots import find_root
from hylo.catalogue.round import LEAD_SECONDS, MAX_TAKEN_SEEDS, Round, utc
from hylo.core.errors import BadArgument, BadInput, listed
from hylo.core.faults import shown
from hylo.core.files import exclusive
from hylo.core.models import validated
from hylo.core.plugins import build
from hylo.core.scorecard import MAX_EPISODES
from hylo.core.text import board_folders, printable, slug
from hylo.review.check import check
from hylo.store.rounds import board_cards, runnable_entries

MAX_HOURS = 24 * 365

_SPLITS = ("train", "validation", "heldout", "search", "search_val", "gate")
_log = logging.getLogger(__name__)


def seal_round(
    protocol: ProtocolLike, *, episodes: int | None = None, local: bool = False, hours: float = 1.0
) -> Path:
    """Fix the entries of a new round in the repository that we are in: each built-in policy and model.

    Args:
        protocol: the protocol of the public board, by its name or its file.
        episodes: how many each entry plays, rounded up to as many for each task; by default the protocol's.
        local: draw it later from this machine's randomness, not from drand. Readers then have only your word.
        hours: how far ahead the drand round lies, at least 1. Publish the seal before then.

    Returns:
        The round's file.
    """
    if episodes is not None and not 1 <= episodes <= MAX_EPISODES:
        raise BadArgument(
            f"episodes must lie between 1 and {MAX_EPISODES:,}, not {episodes}", "--total-episodes"
        )
    if not LEAD_SECONDS / 3600 <= hours <= MAX_HOURS:
        raise BadArgument(f"hours must lie between 1 and {MAX_HOURS:,}, not {hours}")
    loaded, catalogue = load_protocol(protocol), Catalogue(root := find_root())
    if loaded.has_stored_starts:
        raise BadInput(f"{loaded.name} has only stored starts, so there are no fresh episodes for a round")
    if not loaded.has_success:
        raise BadInput(f"{loaded.name} has only a score, and a round compares the numbers of solved episodes")
    public = catalogue.kept(loaded.board)
    if public is None or public.status is not BoardStatus.CURRENT:
        raise BadInput(
            f"{loaded.name} is not one of this repository's current protocols. Put its file into protocols/, "
            "and run `hylo bench lock`"
        )
    cards, entries = board_cards(root, loaded.board), list(runnable_entries(root, public))
    if not entries:
        raise BadInput(
            f"scorecards/{board_folders(loaded.name)[0]} has no card of a built-in policy or a submitted "
            f"model on version {loaded.version}, so a round has nothing to run"
        )
    # A seal is for good, so a card that is wrong must not get into one.
    if errors := [fault for fault in check([next(iter(cards)).parent]).faults if not fault.warning]:
        raise BadInput(f"`hylo bench check` must pass before a seal, but finds: {listed(errors, 3)}")
    n_tasks, n_public = len(public.episodes.tasks), len(public.episodes.limits)
    with exclusive(root):
        now, earlier = int(time.time()), Catalogue(root).rounds.values()
        same = [one.number for one in earlier if slug(one.protocol).lower() == slug(loaded.name).lower()]
        fields = {
            "schema_version": "hylo.round/v0.1",
            **dict(zip(("protocol", "protocol_version", "protocol_digest"), loaded.board, strict=True)),
            "number": 1 + max(same, default=0),
            "sealed_at": now,
            "drand_round": None if local else first_after(now + 3600 * hours),
            "episodes": n_tasks * math.ceil((episodes or n_public) / n_tasks),
            "public_episodes": n_public,
            "taken_seeds": _taken_seeds(loaded),
            "entries": entries,
        }
        sealed = validated(Round, fields, f"the round of {loaded.name}")
        sealed.save(path := root / "rounds" / sealed.file_name)
    _log.info(
        "Sealed %d of the board's %d cards, for %d episodes each.", len(entries), len(cards), sealed.episodes
    )
    if others := sorted({card.policy for card in cards.values()} - {entry.policy for entry in entries}):
        _log.info("Neither built in nor a submitted model: %s.", printable(listed(others)))
    if sealed.drand_round:
        _log.info("Commit and push %s before %s.", shown(path), utc(published_at(sealed.drand_round)))
    return Path(shown(path)) if path.is_relative_to(Path.cwd()) else path


def _taken_seeds(protocol: Protocol) -> list[int]:
    """Only a benchmark that lists seeds of its own choosing has any where a round's lie."""
    benchmark, taken = build("benchmark", protocol.benchmark).instance, set[int]()
    for split in (protocol.benchmark.split, *_SPLITS):
        seeds = ()
        with suppress(ValueError, LookupError):  # it has no such split
            seeds = benchmark.seeds(split)
        if isinstance(seeds, range) and seeds.step == 1:  # which may be vast
            seeds = range(max(seeds.start, FRESH_SEEDS.start), seeds.stop)[: MAX_TAKEN_SEEDS + 1]
        taken.update(seed for seed in map(int, seeds) if seed in FRESH_SEEDS)
    if len(taken) > MAX_TAKEN_SEEDS:
        raise BadInput(
            f"the splits of {protocol.name} have over {MAX_TAKEN_SEEDS:,} seeds from {FRESH_SEEDS.start:,} "
            f"to {FRESH_SEEDS.stop - 1:,}, where a round draws its own. Give them smaller seeds"
        )
    return sorted(taken)
