"""Cards made from other evaluators' results. They sit on boards of their own."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from hylo.core.build import build_id
from hylo.core.digest import digest
from hylo.core.environment import episode_key, task_of
from hylo.core.errors import BadArgument, BadInput, listed
from hylo.core.scorecard import MAX_EPISODES, SCHEMA, Imported, Scorecard
from hylo.core.text import printable, slug
from hylo.results.imported import SETTINGS_SCHEMA, TRIALS_TOOLS, differences
from hylo.results.importers.openvla import TOOLS as TEXT_LOGS
from hylo.results.importers.readers import read_results
from hylo.results.importers.result_file import ResultFile, Trial, task_names
from hylo.store.cards import check_name, method_fields, store_card, summarise

_log = logging.getLogger(__name__)


def import_results(
    files: Iterable[str | os.PathLike[str]],
    name: str,
    out: str | os.PathLike[str] = ".",
    *,
    suite: str | None = None,
    notes: str | None = None,
    method: str | None = None,
    training_seed: int | None = None,
    max_steps: int | None = None,
) -> tuple[Scorecard, Path]:
    """Make a scorecard from the result files of vla-eval or lerobot-eval, or from OpenVLA's or openpi's log.

    Args:
        files: one model's file, or all of its shards.
        name: the policy's name on the board.
        out: the folder that gets `scorecards/`.
        suite: the benchmark's name, in place of the one that the files give or lack.
        notes: text for the card, such as who measured it.
        method: the id of the recipe that this checkpoint comes from.
        training_seed: which of the method's training runs it comes from.
        max_steps: the step limit that the run had, for a text log, which does not record it.

    Returns:
        The card, and the path that it was written to.
    """
    check_name(name)
    code = method_fields(method, training_seed)
    parts = [(Path(file), read_results(Path(file), suite)) for file in files]
    if not parts:
        raise BadInput("give at least one result file")
    first = parts[0][1]
    _check_one_setup(parts)
    trials, caution = _joined(parts), _with_step_limit(parts, max_steps)
    settings = first.settings | {
        "schema_version": SETTINGS_SCHEMA,
        "version": "1",
        "tool": first.tool,
        "paired": first.paired,
        "episodes": digest(sorted(trials)),
    }
    # Set-ups are no versions of one another, so each has a name of its own.
    label = slug(f"imported-{first.tool}-{_suite(parts, suite)[:60]}")
    settings["name"] = f"{label}-{len(trials)}ep-{digest([label, settings])[:4]}"
    if gaps := _gaps([results for _, results in parts], trials):
        _log.warning(
            "%s The card's board has only the %d episodes that are here.", printable(gaps), len(trials)
        )
    if doubts := _doubts(parts):
        _log.warning("%s Check that nothing was cut from it, or edited.", printable(doubts))
    paired = all(results.paired and results.starts_known for _, results in parts)
    origin = Imported(tool=first.tool, version=first.version, paired=paired)
    card = imported_card(
        name, settings, trials, origin, code, "\n".join(filter(None, (notes, gaps, doubts, caution)))
    )
    _explain_new_board(card, Path(out) / "scorecards", label)
    return card, store_card(card, Path(out))


def imported_card(
    name: str,
    settings: dict[str, Any],
    trials: Mapping[str, Trial],
    origin: Imported,
    code: dict[str, Any],
    notes: str | None,
) -> Scorecard:
    episodes = {key: None if trial.solved is None else float(trial.solved) for key, trial in trials.items()}
    evidence: dict[str, Any] = {
        "protocol": settings,
        "status": {key: "error" for key, outcome in episodes.items() if outcome is None},
        "imported": origin.model_dump(),
    }
    scores = {key: trial.score for key, trial in trials.items() if trial.solved is not None}
    if not (lacking := [key for key, score in scores.items() if score is None]):
        evidence |= {"scores": scores} if scores else {}
    elif len(lacking) < len(scores):
        _log.warning(
            "%s", printable(f"{name} gets no mean score, as there is none for {listed(lacking, 3)}.")
        )
    summary = summarise(episodes, evidence.get("scores"))
    summary["metrics"] |= {"steps_mean": None, "safety_interventions_mean": None}
    if any(trial.steps for trial in trials.values()) and all(
        trial.steps is not None or trial.solved is None for trial in trials.values()
    ):
        evidence["steps"] = {key: trial.steps or 0 for key, trial in trials.items()}
        summary["metrics"]["steps_mean"] = sum(evidence["steps"].values()) / len(trials)
    return Scorecard(
        schema_version=SCHEMA,
        protocol=settings["name"],
        protocol_version=settings["version"],
        protocol_digest=digest(settings),
        policy=name,
        agent={"type": "imported", "params": {}},
        episodes=episodes,
        code={"git_sha": None, "git_dirty": None, "build": build_id(), **code, "evidence": evidence},
        notes=notes or None,
        created_at=time.time(),
        **summary,
    )


def import_faults(card: Scorecard) -> list[str]:
    """Why an imported card does not belong on the board that it names. Each starts with the field."""
    settings, imported = card.evidence.protocol or {}, card.evidence.imported
    again = "; import the result files again"
    if settings.get("schema_version") != SETTINGS_SCHEMA or digest(settings) != card.protocol_digest:
        return [
            f"protocol_digest: it is not the digest of the import's settings in code.evidence.protocol{again}"
        ]
    faults = []
    if (settings.get("name"), settings.get("version")) != card.board[:2] or card.protocol[:9] != "imported-":
        faults.append(f"protocol: an imported card cannot take another board's name or version{again}")
    # A table of trials grows, so its board's digest leaves the episodes open.
    if settings.get("tool") not in TRIALS_TOOLS and settings.get("episodes") != digest(sorted(card.episodes)):
        faults.append(f"episodes: these are not the episodes that the digest covers{again}")
    if (
        not imported
        or imported.tool != settings.get("tool")
        or (imported.paired and not settings.get("paired"))
    ):
        faults.append(f"code.evidence.imported: it differs from the import's settings{again}")
    return faults


def _with_step_limit(parts: list[tuple[Path, ResultFile]], max_steps: int | None) -> str | None:
    """Give the files of a text log its limit. Returns the caution, if nobody has named one."""
    if parts[0][1].tool not in TEXT_LOGS:
        if max_steps is not None:
            raise BadArgument(f"max_steps is for a text log, which {parts[0][0]} is not")
        return None
    if max_steps is not None and not 0 < max_steps <= 10**9:
        raise BadArgument(f"max_steps must be from 1 to 1,000,000,000, not {max_steps}")
    for _, results in parts:
        results.settings["max_steps"] = max_steps
    if max_steps is not None:
        return None
    unknown = "The log does not give its step limit, and forks of the script change it."
    _log.warning("%s Give it with --max-steps, or this card shares a board with runs of any limit.", unknown)
    return unknown


def _check_one_setup(parts: list[tuple[Path, ResultFile]]) -> None:
    def flat(results: ResultFile) -> dict[str, Any]:
        return {
            "tool": results.tool,
            "paired": results.paired,
            **results.settings,
            **results.settings.get("params", {}),
            "params": None,
        }

    first = flat(parts[0][1])
    for path, results in parts[1:]:
        other = flat(results)
        if keys := [key for key in first | other if first.get(key) != other.get(key)]:
            changes = listed(f"{key} ({first.get(key)!r} and {other.get(key)!r})" for key in keys)
            raise BadInput(
                f"{parts[0][0]} and {path} are not of one run: they differ in {changes}. Import them apart"
            )


def _joined(parts: list[tuple[Path, ResultFile]]) -> dict[str, Trial]:
    """The trials by key, in order of task and number."""
    trials = [trial for _, results in parts for trial in results.trials]
    if not 0 < len(trials) <= MAX_EPISODES:
        files = listed(path for path, _ in parts)
        raise BadInput(f"{files}: {len(trials):,} episodes found; a card holds 1 to {MAX_EPISODES:,}")
    paths = [path for path, results in parts for _ in results.trials]
    found: dict[tuple[str, int], list[tuple[Path, Trial]]] = defaultdict(list)
    for task, path, trial in zip(task_names(trials), paths, trials, strict=True):
        found[task, trial.number].append((path, trial))
    if repeated := [(key, places) for key, places in found.items() if len(places) > 1]:
        names = listed(
            f"{episode_key(*key)!r} (in {listed(p for p, _ in places)})" for key, places in repeated
        )
        raise BadInput(f"repeated episodes: {names}. Give each shard once, and each run its own --name")
    renumber = parts[0][1].renumber
    return {
        episode_key(key[0], place if renumber else key[1]): found[key][0][1]
        for _, keys in groupby(sorted(found), lambda key: key[0])
        for place, key in enumerate(keys)
    }


def _suite(parts: list[tuple[Path, ResultFile]], given: str | None) -> str:
    named = sorted({suite for _, results in parts if results.suite for suite in results.suite.split("+")})
    if not named and not given:
        _log.warning(
            "These files do not name their benchmark, so any with the same seeds share this card's board. "
            "Keep benchmarks apart with --benchmark."
        )
    own = "+".join(named) or "unnamed"
    return given if given and given.lower() != own.lower() else own


def _explain_new_board(card: Scorecard, tree: Path, label: str) -> None:
    """Say why a card opens a board of its own beside another of its benchmark."""
    if (tree / card.protocol).exists():
        return
    for folder in sorted(tree.glob(f"{label}-[0-9]*ep-????"))[:3]:
        with suppress(BadInput, StopIteration):
            changes = differences(card, Scorecard.load(next(folder.glob("*.json"))))
            _log.warning(
                "%s", printable(f"This card is not on the board {folder.name}: they differ in {changes}.")
            )


def _doubts(parts: list[tuple[Path, ResultFile]]) -> str | None:
    found = [f"in {path.name}, {text}" for path, results in parts for text in results.contradictions]
    if not found:
        return None
    more = f" (and {len(found) - 1} more such figures)" if found[1:] else ""
    return f"The file's totals contradict its episodes: {found[0]}{more}. The card goes by the episodes."


def _gaps(parts: list[ResultFile], trials: dict[str, Trial]) -> str | None:
    """What the files themselves say is missing."""
    gaps = list(dict.fromkeys(gap for results in parts for gap in results.gaps))
    planned = min(max(results.planned or 0 for results in parts), MAX_EPISODES)
    tasks = list(dict.fromkeys(map(task_of, trials)))
    if parts[0].by_seed:
        if (lacking := planned * len(tasks) - len(trials)) > 0:
            gaps.append(f"{lacking} of the {planned} episodes a task that were planned are missing")
    elif lacking := planned * len(tasks) - sum(trial.number < planned for trial in trials.values()):
        keys = (episode_key(task, number) for task in tasks for number in range(planned))
        examples = ", ".join(islice((key for key in keys if key not in trials), 3))
        gaps.append(
            f"{lacking} of the {planned} episodes a task that were planned are missing, such as {examples}"
        )
    if len(tasks) < (n_tasks := parts[0].planned_tasks or 0):
        gaps.append(f"it has only {len(tasks)} of the {n_tasks} tasks")
    shards = {results.shard for results in parts if results.shard}
    if shards and len(shards) < (total := max(total for _, total in shards)):
        gaps.append(f"only {len(shards)} of {total} shards were given")
    return f"Incomplete: {'; '.join(gaps)}." if gaps else None
