"""A board and its cards for reuse elsewhere."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hylo.core.errors import listed
from hylo.results.board import PROBE
from hylo.results.formats import as_csv, latex_layout
from hylo.results.latex_layout import BETWEEN_PAGES
from hylo.results.leaderboard import JUDGED, starts_caution
from hylo.results.metric import SUCCESS, Metric
from hylo.results.rounds import DROPPED
from hylo.results.sheet import Column, Field, Sheet, Text, ends, rank_range_text
from hylo.results.table.notes import row_notes
from hylo.site.lines import Line, ListedRanking, card_line
from hylo.site.listing import Checked, ListedCard, Listing, day
from hylo.store.report import MEANINGS, STANDINGS

_json = json.JSONEncoder(ensure_ascii=False).encode
_ABOUT_METHODS = (
    "A method's figures are the means over its training seeds, and its interval also covers the luck of "
    "training. Ranks are the whole board's. Their ranges are from tests of all pairs, with Holm's correction."
)
# Scripts may read a release's columns by their places, so each release's follow the last one's.
_BOARD_COLUMNS = (
    *("policy", "rank", "rank_range", "success_mean", "success_ci95", "steps_mean", "solved_steps_mean"),
    *("safety_interventions_mean", "n_episodes", "n_scored", "n_unscored", "n_solved", "privileged"),
    *("imported", "trust", "agent_type", "date", "git_sha", "card", "protocol", "version", "digest"),
    *("score_mean", "n_scores", "starts", "verification", "method", "training_seed", "fresh", "dropped"),
    "own_run",
)
_LATER = ("title", "fresh_trust", "stressed", "stressed_trust", "card_mean", "n_differing")


class Parts(NamedTuple):
    """Rows with `glue` between them. A page has an `opening`, a `closing`, and `room` for rows' `heights`."""

    opening: str
    rows: list[str]
    glue: str
    closing: str
    heights: Sequence[int] = ()
    room: int = 0
    again: str = ""  # the opening of each further page
    between: str = ""  # two pages


class Download(NamedTuple):
    """A file, and the same in parts with a row for each. The browser joins the rows that it shows."""

    text: str
    parts: Parts

    @classmethod
    def of(cls, parts: Parts, n_rows: int | None = None) -> "Download":
        return cls(parts.opening + parts.glue.join(parts.rows[:n_rows]) + parts.closing, parts)


def board_downloads(listing: Listing, url: str | None) -> dict[str, Download]:
    """By ending. The rows are those of `leaderboard --format json`, with what the site knows of each."""
    board, entries = listing.board, listing.entries
    data = {"schema_version": "hylo.board/v0.1", "trust_levels": MEANINGS, **board.as_json()}
    rows, lines = (
        data.pop("rows"),
        [card_line(entry, board.ranking.rank_ranges[entry.index]) for entry in entries],
    )
    for row, entry, line in zip(rows, entries, lines, strict=True):
        row |= {
            "trust": entry.level,
            "agent_type": entry.agent_type or None,
            "date": day(entry.time),
            "git_sha": entry.sha,
            "card": f"{url or '../..'}/{entry.address}.json",
            "verification": entry.trust.status,
            "own_run": entry.trust.own_run and entry.trust.own_run.success_mean,
            "method": entry.method and entry.method.id,
            "training_seed": entry.method and entry.method.training_seed,
            "title": entry.title,
            **_beside(line),
        }
    names = [
        entry.title if entry.title == entry.name else f"{entry.title} ({entry.name})" for entry in entries
    ]
    metric, keys = board.metric, dict.fromkeys((*_BOARD_COLUMNS, f"{board.metric.kind}_ci95", *_LATER))
    about = (
        f"Each row is one checkpoint, with {metric.interval_name}. {metric.rule} Ranks are the whole "
        f"board's. Their ranges are from {metric.tests_name} of all pairs, with Holm's correction."
    )
    return {
        ".json": Download.of(_as_json(data, rows)),
        ".csv": Download.of(_csv(rows, data, list(keys))),
        ".tex": _latex(listing, lines, names, [about]),
    }


def ranking_downloads(listing: Listing, ranking: ListedRanking, url: str | None) -> dict[str, Download]:
    """Of a board that ranks methods. The files have the page's lines, and the parts also their seeds."""
    lines = ranking.lines + [card_line(entry) for entry in _seeds(ranking)]
    names = [*map(ranking.label, ranking.lines), *(entry.name for entry in _seeds(ranking))]
    kind, rows = ranking.metric.kind, []
    for line, name in zip(lines, names, strict=True):
        entry = line.entry
        figures: dict[str, Any] = {
            "success_mean": line.success,
            "success_ci95": None,
            "score_mean": line.score_mean,
            "score_ci95": None,
        }
        figures |= {f"{kind}_mean": line.rate, f"{kind}_ci95": line.ci95 and list(line.ci95)}
        rows.append(
            {
                "policy": name,
                "rank": line.rank,
                "rank_range": line.rank_range and list(line.rank_range),
                **figures,
                "trust": line.standing,
                **_beside(line),
                "solved_steps_mean": line.steps,
                "safety_interventions_mean": line.interventions,
                "n_unscored": line.n_unscored,
                "marks": ", ".join(tag.text for tag in line.tags),
                "date": day(line.time),
                "method": line.method,
                "n_seeds": len(line.entries),
                "training_seed": entry and entry.method and entry.method.training_seed,
                "card": entry and f"{url or '../..'}/{entry.address}.json",
            }
        )
    board = dict(zip(("protocol", "version", "digest"), listing.board.info.id, strict=True))
    data = {"schema_version": "hylo.ranking/v0.1", "trust_levels": STANDINGS, **board}
    about, top = [_ABOUT_METHODS, ranking.metric.rule], len(ranking.lines)
    for note in row_notes(ranking.table) if ranking.table else ():
        about.append(
            f"{listed((line.name for line in ranking.lines if line.method in note.methods), 5)}: {note.text}"
        )
    return {
        ".json": Download.of(_as_json(data, rows), top),
        ".csv": Download.of(_csv(rows, board, (*rows[0], *board)), top),
        ".tex": Download(
            _latex(listing, lines[:top], names[:top], about).text, _latex(listing, lines, names, about).parts
        ),
    }


def _seeds(ranking: ListedRanking) -> list[ListedCard]:
    return [entry for line in ranking.lines if not line.entry for entry in line.entries]


def _beside(line: Line) -> dict[str, Any]:
    """The figures that come from other cards, each with their trust."""
    stressed, fresh = line.stressed, line.fresh
    return {
        "stressed": stressed and stressed.mean,
        "stressed_trust": stressed and _trust(stressed),
        "fresh": fresh and fresh.mean,
        "fresh_trust": fresh and fresh.standing,
        "dropped": fresh and any(entry.fresh and entry.fresh.dropped for entry in line.entries),
    }


def _trust(figure: Checked) -> str:
    return ", ".join([figure.standing, *(tag.text for tag in figure.cautions)])


def _as_json(data: Mapping[str, Any], rows: list[dict[str, Any]]) -> Parts:
    return Parts(f'{_json(data)[:-1]}, "rows": [', list(map(_json, rows)), ", ", "]}\n")


def _csv(rows: list[dict[str, Any]], board: Mapping[str, Any], keys: Sequence[str]) -> Parts:
    def fields() -> Iterator[Field]:
        for key in keys:
            values = [row.get(key, board.get(key)) for row in rows]
            yield from ends(key, values) if key.endswith(("_range", "_ci95")) else [(key, values)]

    head, *lines, _ = (text := as_csv(Sheet("", fields=fields()))).split("\n")
    mark = "" if text.isascii() else "\ufeff"  # without it, Excel does not read UTF-8
    return Parts(f"{mark}{head}\r\n", lines, "\r\n", "\r\n")


def _latex(listing: Listing, lines: Sequence[Line], names: Sequence[str], about: list[str]) -> Download:
    board, metric = listing.board, listing.board.metric
    stressed, fresh = [line.stressed for line in lines], [line.fresh for line in lines]
    kinds = ({tag.kind or tag.text for tag in line.tags} for line in lines)
    marked = [[mark for mark in ("privileged", "imported", "dropped") if mark in own] for own in kinds]

    def checked(figures: list[Checked | None], metric: Metric) -> list[str | Text]:
        return [
            Text(metric.figure(one.mean), under="" if _trust(one) == line.standing else f"({_trust(one)})")
            if one
            else "–"
            for one, line in zip(figures, lines, strict=True)
        ]

    scored = metric == SUCCESS and any(entry.row.n_scores for entry in listing.entries)
    columns: dict[str, Sequence[str | Text]] = {
        "Rank": [str(line.rank or "–") for line in lines],
        "Range": [rank_range_text(line.rank_range) for line in lines],
        "Policy": [
            name + "".join(f" ({mark})" for mark in own) for name, own in zip(names, marked, strict=True)
        ],
        metric.title: [line.figure for line in lines],
        "95% interval": [line.interval for line in lines],
        "Stressed": checked(stressed, metric) if any(stressed) else [],
        "Fresh": checked(fresh, SUCCESS) if any(fresh) else [],
        "Mean score": [line.score for line in lines] if scored else [],
        "Unscored": [str(line.n_unscored) for line in lines],
        "Trust": [line.standing for line in lines],
    }
    notes = {
        f"{PROBE}.": board.rules.probe,
        "Stressed is the mean over the stress axes.": any(stressed),
        "Fresh is the success on episodes that were drawn after the entries were sealed.": any(fresh),
        "Replayed shows that those actions earn that score, not which policy chose them.": any(
            line.standing == "replayed" for line in lines
        ),
        f"Dropped: {DROPPED}": any("dropped" in own for own in marked),
        JUDGED: board.judged_by_person,
        starts_caution(board.own_trials): board.starts_differ,
    }
    over = "each policy's own trials" if board.own_trials else f"{len(board.keys)} episodes"
    sheet = Sheet(
        f"{listing.title}, version {board.version}: {metric.name} over {over}",
        [Column(title, cells) for title, cells in columns.items() if cells],
        name_column=2,
        boards=[board.info.id],
        label=board.protocol,
        about=[*about, *filter(notes.get, notes)],
    )
    table = latex_layout(sheet)
    ((titles, title_lines, body, heights),) = table.blocks
    opening, again = (f"{start}\n{titles}\n" for start in (table.opening, table.again))
    room = table.room - title_lines - 1
    return Download(
        table.text,
        Parts(opening, body, "\n", f"\n{table.closing}", heights, room, again, BETWEEN_PAGES),
    )


def rows_data(listing: Listing, ranking: ListedRanking, downloads: Mapping[str, Download]) -> dict[str, Any]:
    """What downloads.js joins. `rows` names each as the page does: by its card, or else its method."""
    rows = [entry.slug for entry in listing.entries]
    if ranking.table:
        rows = [line.entry.slug if line.entry else f"method {line.method}" for line in ranking.lines]
        rows += [entry.slug for entry in _seeds(ranking)]
    return {"rows": rows, "formats": {ending: one.parts._asdict() for ending, one in downloads.items()}}
