"""Cards made from a table of trials that a person judged on a real robot, or that a simulator wrote."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hylo.core.digest import digest
from hylo.core.environment import task_of
from hylo.core.errors import BadArgument, BadInput, listed, unknown
from hylo.core.faults import shown
from hylo.core.scorecard import MAX_EPISODES, MAX_NAME, Imported, Scorecard
from hylo.core.text import folded, printable, slug
from hylo.results.board import hash_of_starts
from hylo.results.imported import REAL_TRIALS, SETTINGS_SCHEMA, SIMULATED_TRIALS
from hylo.results.importers import trials_cells as cells
from hylo.results.importers.cards import imported_card
from hylo.results.importers.result_file import Trial
from hylo.results.importers.trials_csv import COLUMNS, Line, read_table, tidy
from hylo.results.leaderboard import starts_caution
from hylo.store.cards import check_name, method_fields, store_card
from hylo.store.tree import Paths, load_cards

MAX_POLICIES = 200

_SUMS = ("total", "totals", "grand total", "subtotal", "sum", "mean", "average")

_log = logging.getLogger(__name__)

Trials = dict[str, dict[str, Trial]]  # by policy, then by episode key


def import_trials(
    files: Paths,
    suite: str,
    out: str | os.PathLike[str] = ".",
    *,
    columns: Mapping[str, str] | None = None,
    solved: Iterable[str] = (),
    name: str | None = None,
    notes: str | None = None,
    method: str | None = None,
    training_seed: int | None = None,
    simulated: bool = False,
) -> list[tuple[Scorecard, Path]]:
    """Make a scorecard for each policy and training seed in a CSV table of trials, all on one board.

    Args:
        files: the table, or several with the same columns. Each row is a trial.
        suite: a name for the experiment. Importing under it again replaces the cards.
        out: the folder that gets `scorecards/`.
        columns: the table's own headings for `policy`, `success`, `task`, `start`, `score` and
            `training_seed`. An empty heading leaves that column out.
        solved: the outcomes that count as a success. Without any, the usual spellings of yes and no are read.
        name: the policy's name, for a table that has no column for it.
        notes: text for each card.
        method: the id of the recipe that the policy comes from, for a table of one policy.
        training_seed: which of the method's training runs it comes from, for a table without that column.
        simulated: the trials are a simulator's episodes. Else they are a real robot's.

    Returns:
        Each card, and the path that it was written to.
    """
    if not suite.strip() or printable(suite) != suite:
        raise BadArgument(
            "suite must be one line of text that names the experiment, such as kitchen", "--benchmark"
        )
    method_fields(method, training_seed)
    paths = [Path(file) for file in ([files] if isinstance(files, str | os.PathLike) else files)]
    lines = _lines(paths, columns or {}, name)
    checkpoints = _checkpoints(lines, method, training_seed)
    names = [name for name, _ in checkpoints]
    trials, paired = _trials(lines, names, [solved] if isinstance(solved, str) else list(map(str, solved)))
    origin, labels = (
        Imported(tool=SIMULATED_TRIALS if simulated else REAL_TRIALS, paired=paired),
        dict(checkpoints),
    )
    settings = _settings(tidy(suite), origin)
    cards = [imported_card(one, settings, own, origin, labels[one], notes) for one, own in trials.items()]
    stored = [(card, store_card(card, Path(out))) for card in cards]
    _warn_of_unlike_trials(stored[0][1].parent, cards)
    return stored


def _lines(paths: Sequence[Path], columns: Mapping[str, str], name: str | None) -> list[Line]:
    given = {ours.strip().lower(): theirs for ours, theirs in columns.items()}
    for ours, theirs in given.items():
        if ours not in COLUMNS:
            raise BadArgument(f"columns takes OURS=THEIRS: {unknown('column', ours, COLUMNS)}", "--column")
        if not theirs.strip() and ours in COLUMNS[:2]:
            raise BadArgument(f"columns cannot leave out {ours}; give its heading", "--column")
    # A heading that was given another meaning loses its usual one.
    taken = {folded(tidy(theirs)) for theirs in given.values()}
    headings = {ours: given.get(ours, "" if ours in taken else ours) for ours in COLUMNS}
    headings = {ours: theirs for ours, theirs in headings.items() if theirs.strip()}
    required = [ours for ours in COLUMNS if ours == "success" or (ours == "policy" and name is None)]
    if lost := [ours for ours in required if ours not in headings]:
        raise BadArgument(
            f"columns gives the heading {lost[0]} another meaning, so name {lost[0]}'s too", "--column"
        )
    required += [ours for ours in given if ours in headings and ours not in required]
    if len({path.resolve() for path in paths}) < len(paths):
        raise BadInput(f"{listed(paths)}: a table is given twice, which would count its trials twice")
    lines = [line for path in paths for line in read_table(path, headings, tuple(required))]
    if not lines:
        raise BadInput(f"{listed(paths)}: there is no trial below the header")
    if name is None:
        return lines
    check_name(name)
    if any(line.cells.get("policy") for line in lines):
        raise BadArgument("name is for a table without a policy column; this one names its policies")
    return [line._replace(cells=line.cells | {"policy": name}) for line in lines]


def _checkpoints(
    lines: Sequence[Line], method: str | None, training_seed: int | None
) -> list[tuple[str, dict[str, Any]]]:
    """For each line, the name of its card, and the method and training seed for that card's `code`."""
    _check_no_notes(lines)
    if (policies := cells.labels(lines, "policy")) is None:
        raise BadInput(
            f"{lines[0].place}: policy is empty. Fill it in on every row, or give the one policy's --name"
        )
    seeds, every = cells.training_seeds(lines), sorted(set(policies))
    if method and every[1:]:
        raise BadArgument(
            f"method names one policy's recipe, but the table has {listed(every)}; import it alone"
        )
    if training_seed is not None and seeds.count(None) < len(seeds):
        raise BadArgument("training_seed is for a table without that column; this one gives its seeds")
    ids = {policy: method or _method_id(policy) for policy in every}
    found: dict[tuple[str, int | None], tuple[str, dict[str, Any]]] = {}
    for line, policy, seed in zip(lines, policies, seeds, strict=True):
        if (policy, seed) not in found:
            if any(other == policy and (None in (seed, its)) for other, its in found):
                raise BadInput(
                    f"{line.place}: {policy} has a training_seed on some rows only; fill in all or none"
                )
            found[policy, seed] = (
                (policy, method_fields(method, training_seed))
                if seed is None
                else (f"{policy[: MAX_NAME - 25]}-seed{seed}", method_fields(ids[policy], seed))
            )
            if len(found) > MAX_POLICIES:
                raise BadInput(
                    f"{line.place}: the limits are {MAX_POLICIES} policies and training seeds, and "
                    f"{MAX_EPISODES:,} trials in all. Check that each column is the right one"
                )
    if twice := [name for name, n in Counter(name for name, _ in found.values()).items() if n > 1]:
        raise BadInput(
            f"{lines[0].place}: two cards would be called {twice[0]!r}; rename one of the policies"
        )
    return [found[pair] for pair in zip(policies, seeds, strict=True)]


def _method_id(policy: str) -> str:
    """Two names must not share one, so a name that loses more than its spaces gains a hash."""
    plain = slug(policy)[:90].lstrip("_")
    return plain if plain == policy.replace(" ", "-") else f"{plain or 'method'}-{digest(policy)[:4]}"


def _trials(lines: Sequence[Line], policies: Sequence[str], solved: Sequence[str]) -> tuple[Trials, bool]:
    """Each card's trials, and whether they are paired. `policies` names each line's card."""
    starts = cells.labels(lines, "start")
    tasks = cells.labels(lines, "task") or ["task"] * len(lines)
    rows = zip(policies, tasks, cells.outcomes(lines, solved), cells.scores(lines), strict=True)
    trials: Trials = defaultdict(dict)
    counts: Counter[tuple[str, str]] = Counter()
    for place, (policy, task, outcome, score) in enumerate(rows):
        key = f"{task}#{starts[place] if starts else counts[policy, task]}"
        counts[policy, task] += 1
        if earlier := trials[policy].get(key):
            raise BadInput(
                f"{lines[place].place}: {policy} has this task and start already "
                f"({lines[earlier.number].place}). Trials pair through them, so give each repeat a start of "
                "its own, such as 3a and 3b. Or import the trials unpaired, with --column start=. If the "
                "repeats are of other training runs, name their column with --column training_seed=HEADING"
            )
        trials[policy][key] = Trial(task, place, outcome, score=score)
    every = sorted({key for own in trials.values() for key in own}, key=_natural)
    if len(trials) * len(every) > MAX_EPISODES:
        raise BadInput(
            f"{lines[0].place}: the table has {len(trials):,} policies and {len(every):,} trials each; the "
            f"limits are {MAX_POLICIES} policies and {MAX_EPISODES:,} trials in all. Check that each column "
            "is the right one"
        )
    if starts:
        _check_shared_starts(trials, lines)
    for policy, own in trials.items():
        if starts and (lacking := [key for key in every if key not in own]):
            _log.warning(
                "%s has no trial of %s. Boards count those as unsolved. To rate each policy on just the "
                "trials that it ran, import them unpaired, with --column start=",
                policy,
                listed(lacking, 3),
            )
        keys = every if starts else sorted(own, key=_natural)
        trials[policy] = {key: own.get(key) or Trial(task_of(key), 0, None) for key in keys}
    return dict(sorted(trials.items())), starts is not None


def _check_shared_starts(trials: Trials, lines: Sequence[Line]) -> None:
    """If `start` only numbers the rows, each policy would be charged with all the others' trials."""
    runs = Counter(key for own in trials.values() for key in own)
    shared = {policy: sum(runs[key] > 1 for key in own) for policy, own in trials.items()}
    apart = sorted((p for p, own in trials.items() if 2 * shared[p] < len(own)), key=shared.__getitem__)
    if len(trials) > 1 and apart and (len(apart) > 1 or not shared[apart[0]]):
        own = trials[apart[0]]
        alone = next(trial for key, trial in own.items() if runs[key] == 1)
        raise BadInput(
            f"{lines[alone.number].place}: no other policy has this task and start, and {apart[0]} shares "
            f"{shared[apart[0]] or 'none'} of its {len(own)}. A start names a set-up that every policy "
            "is run from. If the column only numbers the trials, import them unpaired, with --column start="
        )


def _check_no_notes(lines: Sequence[Line]) -> None:
    """A total or a remark in the policy's column would become a policy."""
    rows = Counter(folded(line.cells["policy"]) for line in lines)
    for line in lines:
        policy = folded(line.cells["policy"])
        if policy and rows[policy] == 1 and (line.alone or policy.rstrip(":") in _SUMS):
            raise BadInput(
                f"{line.place}: {line.cells['policy'][:60]!r} looks like a total or a note, not a trial. "
                "Remove the row"
            )


def _natural(key: str) -> list[tuple[int, str]]:
    """Start 2 comes before start 10."""
    parts = re.split(r"([0-9]+)", key.rpartition("#")[2])
    return [(0, task_of(key)), *((len(part) * (place % 2), part) for place, part in enumerate(parts))]


def _settings(suite: str, origin: Imported) -> dict[str, Any]:
    """They leave out the trials, so that the board and its cards stay in place while the table grows."""
    label, paired = slug(f"imported-{origin.tool}-{suite[:60]}"), origin.paired
    if not label.endswith(suite.replace(" ", "-")):
        label += f"-{digest(suite)[:4]}"
    name = label if paired else f"{label}-unpaired"
    return {
        "schema_version": SETTINGS_SCHEMA,
        "name": name,
        "version": "1",
        "tool": origin.tool,
        "paired": paired,
    }


def _warn_of_unlike_trials(folder: Path, imported: Sequence[Scorecard]) -> None:
    first, names = imported[0], {card.policy for card in imported}
    cards = {path: card for path, card in load_cards([folder])[0].items() if card.board == first.board}
    if earlier := [path for path, card in cards.items() if card.policy not in names]:
        _log.warning(
            "The board also has cards of an earlier import: %s. Delete any that you no longer want.",
            printable(listed(map(shown, earlier))),
        )
    if not first.paired:
        if len({hash_of_starts(card, own_trials=True) for card in cards.values()}) > 1:
            _log.warning("%s", starts_caution(own_trials=True))
    elif others := [card.policy for card in cards.values() if card.episodes.keys() != first.episodes.keys()]:
        _log.warning(
            "%s on this board came from a table with other trials, and a missing trial counts as "
            "unsolved. Import all of the experiment's tables in one call, or use another --benchmark.",
            printable(listed(others)),
        )
