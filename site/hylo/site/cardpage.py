"""The parts of the pages about a card that take more than a template."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, starmap
from typing import Any

from markupsafe import Markup

from hylo.catalogue.catalogue import Catalogue
from hylo.catalogue.roots import find_protocols_root
from hylo.core.scorecard import Scorecard
from hylo.core.text import printable, slug
from hylo.site.listing import ListedCard, Listing, by_task

_PER_EPISODE = ("steps", "status", "interventions")
_json = json.JSONEncoder(ensure_ascii=False).encode


def command(listing: Listing, entry: ListedCard) -> str | None:
    """The command that makes this card again, if there is one."""
    card = entry.card
    if listing.protocol is None or card.evidence.imported or entry.agent_type in ("", "object"):
        return None
    name = printable(card.policy)
    words = ["hylo", "bench", "run", listing.run_as or "protocol.yaml", "--policy", json.dumps(card.agent)]
    return shlex.join([*words, *([f"--name={name}"] if name.startswith("-") else ["--name", name])])


def first_commands(listings: Sequence[Listing]) -> dict[str, str]:
    """How to enter a board, and how to fill an empty site, as the front page shows them."""
    run_as, name = _example(listings)
    run = f"hylo bench run {shlex.quote(printable(run_as))}"
    return {
        "submit": f"{run} --policy mine.py:Policy --name mine\n"
        f"hylo bench submit scorecards/{slug(name)}/mine.json",
        "baseline": f"{run} --policy baseline.random --name random\nhylo bench site",
    }


def _example(listings: Sequence[Listing]) -> tuple[str, str]:
    """The largest current board; else a protocol that needs no set-up, the repository's own if it has one."""
    for listing in listings:
        if listing.current and listing.run_as:
            return listing.run_as, listing.board.protocol
    first = min(
        Catalogue(find_protocols_root()).current(),
        key=lambda one: (bool(one.folder.package), bool(one.protocol.runtime)),
    )
    return first.board[0], first.board[0]


def _facts(card: Scorecard) -> list[tuple[str, str]]:
    """Each field that the page does not show elsewhere, by its dotted name."""
    code = {key: value for key, value in card.code.items() if key != "evidence"}
    evidence = card.code.get("evidence") or {}
    fields = {
        "schema_version": card.schema_version,
        "protocol_digest": card.protocol_digest,
        "config_digest": card.config_digest,
        "run_dir": card.run_dir,
        "created_at": card.created_at,
        "success_ci95": card.success_ci95,
        "metrics": card.metrics,
        "per_task": card.per_task,
        "code": code | {"evidence": {key: v for key, v in evidence.items() if key not in _PER_EPISODE}},
    }
    return list(_flat(fields, ""))


def _flat(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        name = prefix + key
        if name in ("metrics", "per_task", "code", "code.evidence"):
            yield from _flat(value, f"{name}.")
        else:
            yield name, value if isinstance(value, str) else _json(value)


class CardParts:
    """The squares and facts of a board's cards. A site has millions, so each distinct one is made once."""

    def __init__(self, listing: Listing, macros: Mapping[str, Callable[..., str]]) -> None:
        self._start, self._end, self._fact = (
            lru_cache(maxsize=2**16)(macros[name]) for name in ("square_start", "square_end", "fact")
        )
        self._tasks = listing.tasks
        self._seeds = {key: _seed(key) for key in listing.board.keys}

    def facts(self, card: Scorecard) -> Markup:
        return Markup("".join(starmap(self._fact, _facts(card))))

    def grids(self, card: Scorecard) -> list[tuple[str, int, int, Markup]]:
        """For each task: its name, the episodes solved, their number, and the squares."""
        return [self._task(card, task, keys) for task, keys in self._tasks.items()]

    def outside(self, card: Scorecard) -> list[tuple[str, int, int, Markup]]:
        """The same for the card's episodes that are not the board's."""
        extra = by_task(key for key in card.episodes if key not in self._seeds)
        return [self._task(card, task, keys) for task, keys in extra.items()]

    def _task(self, card: Scorecard, task: str, keys: list[str]) -> tuple[str, int, int, Markup]:
        evidence, outcomes = card.evidence, list(map(card.episodes.get, keys))
        details = (
            map(part.get, keys) for part in (evidence.status, evidence.steps, evidence.interventions or {})
        )
        seeds = (self._seeds.get(key) or _seed(key) for key in keys)
        halves = zip(map(self._start, seeds, outcomes), map(self._end, *details), strict=True)
        return task, outcomes.count(1), len(keys), Markup("".join(chain.from_iterable(halves)))


def _seed(key: str) -> str:
    return key.rpartition("#")[2]
