"""What a table's readers must be told, in the same words in every format."""

from collections.abc import Callable, Iterator
from itertools import combinations
from string import ascii_lowercase
from typing import NamedTuple

from hylo.catalogue.variants import same_starts, variant_differences
from hylo.core.errors import listed
from hylo.core.text import p_text
from hylo.results.board import LACKS_SCORES, PROBE, starts_of
from hylo.results.by_measure import RUN_AGAIN, tasks_left_out
from hylo.results.leaderboard import JUDGED, OWN_TRIALS, VARIANT_DRIFT, starts_caution
from hylo.results.metric import SUCCESS, MeasureMetric
from hylo.results.table.methods import MethodRow
from hylo.results.table.model import Table
from hylo.stats.agreement import MIN_METHODS
from hylo.stats.contrast import Contrast
from hylo.store.report import FAILED, meanings

SIDES = "Simulation", "Real robot"
APART = "Simulation and the real robot are kept apart: each has its own mean, ranks and tests."

_ON_THE_ROBOT = "On the real robot:"
_TOP = 50  # the ranked rows whose pairs are tested again without unscored episodes
_SPELLED_OUT = 5  # such pairs get a note each, and the rest share one


class Note(NamedTuple):
    """A remark on some rows, which carry its `mark`. A `warning` puts their figures in doubt."""

    mark: str
    text: str
    methods: dict[str, None]  # in the table's order
    warning: bool


def _untrained(row: MethodRow) -> bool:
    return row.estimate.untrained if row.estimate else not row.trained


def _repeats(row: MethodRow) -> bool:
    played = ([one.card.evidence.chunks for one in cell.rows] for cell in row.boards.values())
    return any(chunks and hashes.count(chunks) > 1 for hashes in played for chunks in hashes)


def _lacks_scores(row: MethodRow) -> bool:
    return any(one.lacks_scores for one in row.rows)


def _unsolved(row: MethodRow) -> int:
    """Its unscored episodes on boards that rank by success."""
    return sum(one.n_unscored for one in row.rows if one.metric == SUCCESS)


def _drifted(row: MethodRow) -> bool:
    return any(len(starts_of(*cell.rows)) > 1 for cell in row.boards.values())


def _drifted_between(table: Table, row: MethodRow) -> bool:
    seen = [
        (protocol, starts)
        for board, cell in row.boards.items()
        if (protocol := table.boards[board].info.protocol) and (starts := set(starts_of(*cell.rows)))
    ]
    return any(a[1] != b[1] and same_starts(a[0], b[0]) for a, b in combinations(seen, 2))


def row_notes(table: Table) -> list[Note]:
    """Those of simulation, and then those of the real robot."""
    notes = own_notes(table)
    for note in own_notes(table.real) if table.real else ():
        notes.append(note._replace(mark=_mark(len(notes)), text=f"{_ON_THE_ROBOT} {note.text}"))
    return notes


def _mark(place: int) -> str:
    return ascii_lowercase[place % 26] * (1 + place // 26)


def own_notes(table: Table) -> list[Note]:
    apart = {
        row.method
        for row, differ in zip(table.rows, table.ranking.starts_differ, strict=True)
        if differ.any()
    }
    measured = isinstance(table.metric, MeasureMetric)
    seeded = any(row.n_seeds > 1 for row in table.rows)
    own_trials = any(board.own_trials and board.starts_differ for board in table.boards.values())

    def lacks_a_board(row: MethodRow) -> bool:
        return any(board not in row.boards for board in table.needed)

    rules: list[tuple[Callable[[MethodRow], object], bool, str]] = [
        (lambda row: row.failed, True, f"It {FAILED}, so its figures are not confirmed and it has no rank."),
        (lacks_a_board, False, "It lacks a board, so it has no mean and no rank."),
        (lambda row: not measured and _lacks_scores(row), True, f"{LACKS_SCORES}."),
        (
            lambda row: measured and any(one.lacks_scores and not one.n_scores for one in row.rows),
            True,
            f"A card of it lacks this measure, so it has no mean and no rank. {RUN_AGAIN}.",
        ),
        (
            lambda row: measured and any(one.lacks_scores and one.n_scores for one in row.rows),
            True,
            "Some of its episodes lack this measure, as unscored ones do, or were aborted. A mean of the "
            "rest could mislead, so it has no mean and no rank.",
        ),
        (
            lambda row: (
                table.stress
                and table.needed
                and not (row.estimate or lacks_a_board(row) or _lacks_scores(row))
            ),
            True,
            "No training seed of it has a paired card on every board, so it has no mean and no rank.",
        ),
        (lambda row: row.unmatched, True, "Only the training seeds that it has on every board count."),
        (
            lambda row: row.method in table.specialists,
            True,
            "A seed has other weights, code or params on some boards, so its figures are no one policy's, "
            "and it has no rank.",
        ),
        (
            lambda row: (
                table.stress and row.method not in table.specialists and row.mixes_policies(table.ids)
            ),
            True,
            "A seed has other weights, code or params on a probe, so that drop may come from them.",
        ),
        (lambda row: table.stress and _drifted_between(table, row), True, VARIANT_DRIFT),
        (_unsolved, False, "Some of its episodes are unscored, and count as unsolved."),
        (
            lambda row: 10 * _unsolved(row) > sum(one.n_episodes for one in row.rows),
            True,
            "Over a tenth are unscored, so its rate says little about the episodes that it finished.",
        ),
        (
            lambda row: any(
                cell.sample and cell.score and cell.score.partial for cell in row.boards.values()
            ),
            True,
            "Its mean score leaves out the episodes that have none, so it may be too high.",
        ),
        (
            lambda row: seeded and _untrained(row),
            False,
            "Its record says that it is not trained, so it has no training seeds.",
        ),
        (
            lambda row: seeded and row.most_seeds == 1 and not _untrained(row),
            False,
            "One checkpoint: its interval leaves out the luck of training, and its test against a method "
            "with several seeds takes its own seeds to vary as much as that method's.",
        ),
        (
            lambda row: row.n_seeds == 2,
            True,
            "Only two seeds: such intervals cover the true rate 87-93% of the time, not 95%.",
        ),
        (
            lambda row: row.n_seeds == 1 and row.most_seeds > 1,
            True,
            "It has several seeds on some boards and one on others, so its mean has no interval and no test.",
        ),
        (
            lambda row: row.n_seeds > 1 and row.estimate and not row.estimate.same_seeds,
            True,
            "Its boards have different seeds, so its interval is the widest that their spreads allow.",
        ),
        (_repeats, True, "Two of its seeds played the very same actions, as one checkpoint would."),
        (
            lambda row: any(not one.failed for one in row.left_out),
            True,
            "Cards that repeat a training seed, or give none, are left out. The newest of each seed counts.",
        ),
        (
            lambda row: any(one.claim for one in row.rows),
            False,
            "Some episodes differed when `verify` ran its policy, so that run counts in place of its card.",
        ),
        (lambda row: any(one.failed for one in row.left_out), True, "Its failed cards are left out."),
        (lambda row: row.method in apart or _drifted(row), True, starts_caution(own_trials)),
    ]
    notes: list[Note] = []
    for applies, warning, text in rules:
        if methods := {row.method: None for row in table.rows if applies(row)}:
            notes.append(Note(_mark(len(notes)), text, methods, warning))
    for text, involved in _hanging_on_unscored(table):
        methods = {table.rows[place].method: None for place in sorted(involved)}
        notes.append(Note(_mark(len(notes)), text, methods, True))
    return notes


def _hanging_on_unscored(table: Table) -> Iterator[tuple[str, set[int]]]:
    """A text for pairs whose test turns on how unscored episodes count, and their places."""
    ranking, top = table.ranking, table.ranking.ranked[:_TOP]
    pairs = [pair for pair in combinations(top, 2) if ranking.tests.is_sensitive(*pair)]
    for i, j in pairs[:_SPELLED_OUT]:
        other = ranking.tests.without_unscored(i, j)
        text = "The test of these two depends on unscored episodes. "
        text += f"With those as unsolved, {_gap(ranking.contrast(i, j))}. "
        text += (
            f"With them left out, {_gap(other.contrast(0, 1))}."
            if other
            else "No episode was scored for both."
        )
        yield text, {i, j}
    if rest := {place for pair in pairs[_SPELLED_OUT:] for place in pair}:
        yield (
            "More tests among these rows depend on unscored episodes. The JSON marks each as sensitive.",
            rest,
        )


def _gap(test: Contrast) -> str:
    gap, p = test.difference or 0.0, test.p_two_sided
    lead = (
        f"the {'first' if gap > 0 else 'second'} leads by {SUCCESS.amount(gap)}" if gap else "they are level"
    )
    return lead + ("" if p is None else f" (two-sided p = {p_text(p)})")


def labels(row: MethodRow, trust: bool = False) -> str:
    """What follows a row's title. With `trust`, as in a figure, that ends with its standing."""
    kinds = {"privileged": row.privileged, "imported": row.imported, row.trust.standing: trust or row.failed}
    return f" ({', '.join(found)})" if (found := [kind for kind in kinds if kinds[kind]]) else ""


def unit(table: Table) -> str:
    """What its figures are, to begin a sentence."""
    if any(side.mixed or side.metric != table.metric for side in table.sides if side.rows):
        return "Success in percent, or the mean score"
    return table.metric.caption


def heading(table: Table) -> str:
    if table.suite:
        return f"{table.suite.name}, version {table.suite.version}"
    ids = table.all_ids
    return f"{len(ids)} boards" if ids[1:] else "{}, version {}".format(*ids[0])


def explanation(table: Table, intervals: bool = True) -> list[str]:
    """Sentences on the whole table. They hold no stranger's text but a few names of boards."""
    own = list(_sentences(table, intervals))
    if not table.real:
        return [*own, *_about_trust(table)]
    real = list(_sentences(table.real, intervals))
    found = [APART, *(sentence for sentence in own if sentence in real)]
    for where, ours, theirs in (("In simulation:", own, real), (_ON_THE_ROBOT, real, own)):
        if rest := [sentence for sentence in ours if sentence not in theirs]:
            found.append(" ".join([where, *rest]))
    return [*found, about_agreement(table), *_about_trust(table)]


def _about_trust(table: Table) -> list[str]:
    if not table.verified:
        return []
    standings = (row.trust.standing for side in table.sides for row in side.rows)
    return ["A method's trust is that of its least trusted card.", *meanings(standings)]


def about_agreement(table: Table) -> str:
    n = len(table.on_both)
    if not (found := table.agreement) or not table.real:
        return f"To say how well they agree takes {MIN_METHODS} methods with a rank in both, not {n}."
    metric = table.real.metric
    text = f"Over the {n} methods with a rank in both, "
    if found.pearson_r is None or found.pearson_r_ci95 is None:
        text += "there is no correlation, since all are level in one of them. "
    else:
        text += f"Pearson's r is {found.pearson_r:.2f} "
        text += "(95% CI {:.2f} to {:.2f}). ".format(*found.pearson_r_ci95)
        text = text.replace("-", "\N{MINUS SIGN}")
        text += "Three methods are too few to bound it. " * (n == MIN_METHODS)
    text += (
        f"The mean maximum rank violation (MMRV) is {metric.amount(found.mmrv)}, where 0 is the same order."
    )
    if span := found.mmrv_range:
        text += " Within the methods' own intervals, it could be {} to {}.".format(*map(metric.gap, span))
    return text


def about_the_mean(table: Table) -> Iterator[str]:
    if table.mixed:
        yield "Some boards rank by success and others by score, so there is no mean and no rank."
    elif table.unlike:
        yield "The tasks' scores may differ in scale, so there is no mean and no rank."
    elif table.mean_title == "Stressed":
        yield "The stressed score is the mean of the axes, without the clean board, and ranks go by it."
    elif len(table.counted) > 1:
        yield "The mean counts each board alike."
    if table.stress and len(table.counted) > 1:
        yield "The boards share their starts, so its interval and tests first average each episode over them."
    elif not table.stress and _has_variants(table):
        yield "Some boards are variants that share their starts, and the tests take them for independent."
    if len(table.needed) < len(table.ids):
        yield f"{PROBE}, and is in no mean."


def _has_variants(table: Table) -> bool:
    protocols = [protocol for board in table.boards.values() if (protocol := board.info.protocol)]
    pairs = (pair for pair in combinations(protocols, 2) if pair[0].perturb != pair[1].perturb)
    return any(variant_differences(*pair) for pair in pairs)


def _sentences(table: Table, intervals: bool) -> Iterator[str]:
    if not table.rows:
        yield "There is no card yet."
        return
    if table.has_seeds:
        what = "intervals" if intervals else "tests"
        yield f"With several seeds, the {what} cover the luck of training as well as that of the episodes."
    else:
        yield "Each cell is one checkpoint, so this table speaks of checkpoints, not of methods."
    yield from about_the_mean(table)
    boards = table.boards.values()
    if tasks := sorted({task[:60] for one in boards for task in tasks_left_out(one.info.keys, one.keys)}):
        yield f"Tasks without this measure are left out: {listed(tasks, 3)}."
    if table.score_columns:
        yield "A further score is the mean over the episodes, in the board's unit. It has no part in ranks."
    if len(table.ranked) > 1:
        yield (
            "Bold marks the best of a column and those that cannot be told from it, with Holm's correction "
            "over all its pairs at 0.05. Beside a rank are the ranks that the row could hold."
        )
    tied = [place for place in table.ranking.ranked[1:] if table.rows[place].tied_with_best]
    intervals_of = (table.ranking.contrast(table.ranking.ranked[0], place).ci95 for place in tied)
    if gaps := [max(table.metric.sign * end for end in ends) for ends in intervals_of if ends]:
        most = table.metric.amount(max(gaps))
        yield f"Bold is no proof of a tie: the best could lead such a row by {most}."
    if untested := sum(row.tied_with_best is None and row.rank != 1 for row in table.ranked):
        yield f"{untested} of the ranked rows could not be tested against the best, and may be as good."
    if any(row.privileged for row in table.rows):
        yield "A privileged method read the simulator's hidden state: it is shown for reference, not ranked."
    if any(row.imported for row in table.rows):
        yield "Imported results are self-reported: they were not played again."
    if any(board.judged_by_person for board in boards):
        yield JUDGED
    if any(board.own_trials for board in boards):
        yield OWN_TRIALS
    elif not all(cell.successes.paired for row in table.rows for cell in row.boards.values()):
        yield "Some cards do not tell their starts, so they are tested without pairing."
    past = (f"{one.protocol[:40]}: {one.info.status.caution}" for one in boards if one.info.status.caution)
    if names := listed(past, 2):
        yield f"Not every board is current ({names})."
