"""The parts of the pages about a card that take more than a template."""

import html
import json
import shlex
from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from hylo.core.scorecard import Scorecard
from hylo.core.text import printable, slug
from hylo.site.listing import ListedCard, Listing, by_task

_LOOKS = {1.0: ("y", "solved"), 0.0: ("n", "unsolved"), None: ("u", "unscored")}
_PER_EPISODE = ("steps", "status", "interventions")
_json = json.JSONEncoder(ensure_ascii=False).encode


def command(listing: Listing, entry: ListedCard) -> str | None:
    """The command that makes this card again, if there is one."""
    card = entry.card
    if listing.protocol is None or card.evidence.imported or entry.agent_type in ("", "object"):
        return None
    name = printable(card.policy)
    words = ["hylo", "bench", "run", listing.source or "protocol.yaml", "--policy", json.dumps(card.agent)]
    return shlex.join([*words, *([f"--name={name}"] if name.startswith("-") else ["--name", name])])


def submit_commands(listing: Listing | None) -> str:
    """How to enter a board, as the front page shows it."""
    source, name = (listing.source, listing.board.protocol) if listing else ("mujoco-reach",) * 2
    protocol = shlex.quote(printable(str(source)))
    return (
        f"hylo bench run {protocol} --policy mine.py:Policy --name mine\n"
        f"hylo bench submit scorecards/{slug(name)}/mine.json"
    )


def facts(card: Scorecard) -> Markup:
    """The items of a <dl>: each field that the page does not show elsewhere, by its dotted name."""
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
    return Markup("".join(f"<dt>{_text(name)}<dd>{_text(value)}" for name, value in _flat(fields, "")))


def _flat(fields: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        name = prefix + key
        if name in ("metrics", "per_task", "code", "code.evidence"):
            yield from _flat(value, f"{name}.")
        else:
            yield name, value if isinstance(value, str) else _json(value)


class Grids:
    """Draws a square for each episode. A site has millions, so what a board's cards share is made once."""

    def __init__(self, listing: Listing) -> None:
        self._tasks = listing.tasks
        self._labels = {key: _label(key) for key in listing.board.keys}

    def of(self, card: Scorecard) -> list[tuple[str, int, int, Markup]]:
        """For each task: its name, the episodes solved, their number, and the squares."""
        return [self._task(card, task, keys) for task, keys in self._tasks.items()]

    def outside(self, card: Scorecard) -> list[tuple[str, int, int, Markup]]:
        """The same for the card's episodes that are not the board's."""
        extra = by_task(key for key in card.episodes if key not in self._labels)
        return [self._task(card, task, keys) for task, keys in extra.items()]

    def _task(self, card: Scorecard, task: str, keys: list[str]) -> tuple[str, int, int, Markup]:
        episodes, evidence = card.episodes, card.evidence
        steps, status, interventions = evidence.steps, evidence.status, evidence.interventions or {}
        squares, solved = [], 0
        for key in keys:
            look, text = _LOOKS[episodes.get(key)]
            solved += look == "y"
            if key in status:
                text += f" ({status[key]})"
            if key in steps:
                text += f", {steps[key]} steps"
            if key in interventions:
                text += f", interventions: {interventions[key]}"
            squares.append(f'<i class={look} title="{self._labels.get(key) or _label(key)}: {text}"></i>')
        return task, solved, len(keys), Markup("".join(squares))


def _label(key: str) -> str:
    return _text("#" + key.rpartition("#")[2])


def _text(text: str) -> str:
    return html.escape(text if text.isprintable() else printable(text))
