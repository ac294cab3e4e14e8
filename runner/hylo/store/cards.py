"""Turning a finished run into a card, and finding a card its place in the tree."""

import logging
import math
import time
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hylo.core.digest import combined, digest
from hylo.core.environment import task_of
from hylo.core.errors import BadArgument, BadInput, listed
from hylo.core.files import exclusive
from hylo.core.record import OUTCOMES, Record
from hylo.core.scorecard import MAX_NAME, SCHEMA, BoardId, MeasureInfo, MethodTag, Scorecard
from hylo.core.text import board_folders, printable, slug
from hylo.stats.intervals import success_ci95
from hylo.store.measures import MeasureCollector
from hylo.store.runfolder import Manifest
from hylo.store.spec_paths import renamed_artifacts

_log = logging.getLogger(__name__)


def check_name(name: str) -> None:
    if not name.strip() or len(name) > MAX_NAME or printable(name) != name:
        raise BadArgument(f"name must be one line of 1 to {MAX_NAME} characters")


def method_fields(method: str | None, training_seed: int | None) -> dict[str, Any]:
    """What `--method` and `--training-seed` add to a card's `code`."""
    if method is None:
        if training_seed is not None:
            raise BadArgument("training_seed needs a method: add --method, the same for each of its seeds")
        return {}
    try:
        return {"method": MethodTag(id=method, training_seed=training_seed).model_dump()}
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("training_seed",):
            raise BadArgument(f"training_seed must be a whole number from 0, not {training_seed!r}") from None
        raise BadArgument(
            f"method {method!r} names the file methods/ID.yaml, so it must be up to 100 of the characters "
            f"A-Z a-z 0-9 _ . + -, such as {slug(method)[:100].lstrip('_')}. That file can give any title"
        ) from None


def make_card(manifest: Manifest, records: Iterable[Record], run_dir: str) -> Scorecard:
    fields, evidence = _results(records, manifest.measure_info, manifest.protocol)
    agent = manifest.card_agent or manifest.agent
    evidence["artifacts"] = renamed_artifacts(manifest.artifacts, manifest.agent, agent)
    if manifest.privileged:
        evidence["privileged"] = True
    return Scorecard(
        schema_version=SCHEMA,
        protocol=manifest.protocol["name"],
        protocol_version=manifest.protocol["version"],
        protocol_digest=manifest.protocol_digest,
        policy=manifest.policy,
        agent=agent,
        run_dir=run_dir,
        config_digest=manifest.config_digest,
        code=manifest.code | {"evidence": evidence},
        notes=manifest.notes,
        created_at=time.time(),
        **fields,
    )


def with_results(
    card: Scorecard, records: Iterable[Record], measures: Sequence[MeasureInfo], protocol: dict[str, Any]
) -> Scorecard:
    """`card`, with these episodes in place of its own."""
    fields, evidence = _results(records, measures, protocol)
    stated = card.code.get("evidence") or {}
    kept = {key: stated[key] for key in ("artifacts", "privileged", "distinct_starts") if key in stated}
    return card.model_copy(update=fields | {"code": card.code | {"evidence": evidence | kept}})


def _results(
    records: Iterable[Record], measures: Sequence[MeasureInfo], protocol: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """All that follows from the episodes: the card's own fields, and its evidence."""
    episodes: dict[str, float | None] = {}
    evidence: dict[str, Any] = {"protocol": protocol, "steps": {}, "status": {}, "interventions": {}}
    starts, chunks, holds = {}, {}, 0
    measured = MeasureCollector(measures)
    for record in records:
        measured.add(record)
        key = record.key
        episodes[key], evidence["steps"][key] = OUTCOMES[record.status], record.steps
        starts[key], chunks[key] = record.start, record.chunks
        holds += record.holds
        if record.score is not None:
            evidence.setdefault("scores", {})[key] = record.score
        if record.status not in ("success", "failure"):
            evidence["status"][key] = record.status
        if record.interventions:
            evidence["interventions"][key] = record.interventions
    evidence |= {"starts": combined(starts), "chunks": combined(chunks)} | measured.evidence()

    summary, n = summarise(episodes, evidence.get("scores")), len(episodes)
    summary["metrics"]["steps_mean"] = sum(evidence["steps"].values()) / n
    summary["metrics"]["safety_interventions_mean"] = sum(evidence["interventions"].values()) / n
    if protocol.get("timing", {}).get("mode") == "realtime":
        summary["metrics"]["holds_mean"] = holds / n
    return summary | {"episodes": episodes}, evidence


def clean_link(clean: Scorecard) -> dict[str, str | None]:
    """A variant's `code.clean`: the clean card that it was played beside."""
    return {"digest": clean.protocol_digest, "chunks": clean.evidence.chunks}


def repeated_starts(card: Scorecard) -> str | None:
    """In words, that most episodes of a task began alike, if the card's run found that."""
    if not (distinct := card.evidence.distinct_starts):
        return None
    episodes = Counter(map(task_of, card.episodes))
    tasks = listed(
        (f"{task} has {count} in {episodes[task]} episodes" for task, count in distinct.items()), 3
    )
    return printable(
        f"Too few different starts: {tasks}. Unless they differ in something that is not recorded, the same "
        "start is counted many times, and intervals and p-values are too small"
    )


def card_names(board: BoardId, name: str) -> list[str]:
    """The file name of a card, the one that it takes where that is another card's, and any of older cards."""
    stems = dict.fromkeys(slug(form) for form in (unicodedata.normalize("NFC", name), name))
    return [f"{stem}{suffix}.json" for stem in stems for suffix in ("", f"-{digest([name, *board])[:8]}")]


def stored_card(tree: Path, board: BoardId, name: str) -> tuple[Scorecard, Path] | None:
    """The card of this name and board in a `scorecards` tree."""
    files = {file.casefold() for file in card_names(board, name)}
    for folder in board_folders(board[0]):
        for path in sorted(path for path in (tree / folder).glob("*") if path.name.casefold() in files):
            with suppress(BadInput):
                if ((card := Scorecard.load(path)).policy, card.board) == (name, board):
                    return card, path
    return None


def card_path(card: Scorecard, tree: Path) -> Path:
    """Where `card` goes in a `scorecards` tree: over its earlier self, and never over another card."""
    if earlier := stored_card(tree, card.board, card.policy):
        return earlier[1]
    folder = tree / board_folders(card.protocol)[0]
    plain, suffixed, *_ = card_names(card.board, card.policy)
    taken = {path.name.casefold() for path in folder.glob("*")}
    for name in (plain, suffixed):
        if name.casefold() not in taken:
            return folder / name
    raise BadInput(
        f"{folder / suffixed}: another card or a damaged one is in the way; move it, or use another name"
    )


def check_keeps_other_seeds(out: Path, board: BoardId, name: str, tag: MethodTag | None) -> None:
    """A loop over training seeds that forgets to vary the name would keep only its last card."""
    if (
        tag is None
        or tag.training_seed is None
        or not (stored := stored_card(out / "scorecards", board, name))
    ):
        return
    other, path = stored
    seed = other.method.training_seed if other.method and other.method.id == tag.id else None
    if seed not in (None, tag.training_seed):
        raise BadArgument(
            f"name {printable(name)} would replace {path}, the card of the training seed {seed}. "
            "Give each seed a name of its own, or delete that card"
        )


def store_card(card: Scorecard, out: Path) -> Path:
    """Write `card` into `out`'s tree. Two runs at once cannot both find one path free."""
    (tree := out / "scorecards").mkdir(parents=True, exist_ok=True)
    with exclusive(tree):
        check_keeps_other_seeds(out, card.board, card.policy, card.method)
        path = card_path(card, tree)
        if path.exists():
            _log.info("Replacing the earlier card of this name, %s", path)
        card.save(path)
    return path


def summarise(
    episodes: Mapping[str, float | None], scores: Mapping[str, float] | None = None
) -> dict[str, Any]:
    """The `metrics`, `success_ci95` and `per_task` that follow from a card's episodes and scores alone."""
    tasks: dict[str, list[float]] = {}
    for key, outcome in episodes.items():
        scored = tasks.setdefault(task_of(key), [])
        if outcome is not None:
            scored.append(outcome)
    solved, n = sum(int(sum(scored)) for scored in tasks.values()), sum(map(len, tasks.values()))
    metrics = {"success_mean": solved / n if n else None, "n_episodes": len(episodes), "n_scored": n}
    if scores:
        metrics["score_mean"] = math.fsum(scores.values()) / len(scores)
    return {
        "metrics": metrics,
        "success_ci95": success_ci95(solved, n),
        "per_task": {
            task: {"success": sum(scored) / len(scored) if scored else None, "n": len(scored)}
            for task, scored in tasks.items()
        },
    }
