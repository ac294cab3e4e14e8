"""A board and its cards for reuse elsewhere, and the data that the pages' scripts load."""

import csv
import io
import json
import re
from pathlib import Path
from typing import Any

from hylo.core.text import percent, printable
from hylo.results.leaderboard import interval_text, rank_range_text
from hylo.site.findings import holm_cutoff
from hylo.site.listing import Listing, day
from hylo.store.motion import read_motion
from hylo.store.report import MEANINGS

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # after a row's \\ they would be read as its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def board_data(listing: Listing) -> dict[str, Any]:
    """The board of `leaderboard --json`, with what the site knows of each row."""
    data = listing.board.as_json()
    for row, entry in zip(data["rows"], listing.entries, strict=True):
        row |= {
            "trust": entry.level,
            "agent_type": entry.agent_type or None,
            "date": day(entry.time),
            "git_sha": entry.sha,
            "card": f"../../cards/{listing.slug}/{entry.slug}.json",
        }
    return {"schema_version": "hylo.board/v0.1", "trust_levels": MEANINGS, **data}


def board_csv(data: dict[str, Any]) -> str:
    lines = []
    for row in data["rows"]:
        line = {}
        for key, value in (row | {key: data[key] for key in ("protocol", "version", "digest")}).items():
            if key in ("rank_range", "success_ci95"):
                line[f"{key}_low"], line[f"{key}_high"] = value or (None, None)
            else:
                line[key] = _inert(value) if isinstance(value, str) else value
        lines.append(line)
    stream = io.StringIO()
    writer = csv.DictWriter(stream, list(lines[0]))
    writer.writeheader()
    writer.writerows(lines)
    text = stream.getvalue()
    return text if text.isascii() else "\ufeff" + text  # without the mark, Excel does not read UTF-8


def _inert(text: str) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def board_latex(data: dict[str, Any]) -> str:
    head = ["Rank", "Rank range", "Policy", "Success", "95% interval", "Unscored", "Trust"]
    rows = [
        [
            str(row["rank"] or "–"),
            rank_range_text(row["rank_range"]),
            row["policy"] + "".join(f" ({mark})" for mark in ("privileged", "imported") if row[mark]),
            "–" if row["success_mean"] is None else percent(row["success_mean"]),
            interval_text(row["success_ci95"]),
            str(row["n_unscored"]),
            row["trust"],
        ]
        for row in data["rows"]
    ]
    caption = (
        f"{data['protocol']}, version {data['version']} (digest {data['digest']}): success over "
        f"{data['rows'][0]['n_episodes']} episodes, with its Wilson interval. Unscored episodes count as "
        "unsolved. Rank ranges are from exact tests of all pairs, with Holm's correction at 0.05."
    )
    if any(row["trust"] == "replayed" for row in data["rows"]):
        caption += " Replayed shows that those actions earn that score, not which policy chose them."
    first, *body = (" & ".join(map(_latex, line)) + r" \\" for line in (head, *rows))
    opening = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex(caption)}}}",
        r"\begin{tabular}{rrlrrrl}",
    ]
    table = [r"\hline", first, r"\hline", *body, r"\hline"]
    return "\n".join([*opening, *table, r"\end{tabular}", r"\end{table}", ""])


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX)).replace("–", "--")


def script(data: Any) -> str:
    """Data for `hylo.load`. It is a script since a page that is opened from disk may not fetch."""
    return f"document.currentScript.payload={json.dumps(data, separators=(',', ':'))}\n"


def motion_script(file: Path) -> str:
    """The same for a motion file. It is large, so it is quoted here and parsed only by the browser."""
    return f"document.currentScript.payload=JSON.parse({json.dumps(read_motion(file))})\n"


def outcomes_data(listing: Listing) -> dict[str, Any]:
    """All that the browser needs to test any pair. An episode is 1, 0, or - for unscored."""
    keys = [key for keys in listing.tasks.values() for key in keys]
    marks = {1.0: "1", 0.0: "0", None: "-"}
    rows = [
        {
            "name": printable(entry.name),
            "slug": entry.slug,
            "rank": entry.rank,
            "level": entry.level,
            "outcomes": "".join([marks[outcome] for outcome in map(entry.card.episodes.get, keys)]),
            "paired": entry.card.paired,
            "imported": entry.card.evidence.imported is not None,
            "starts": entry.card.evidence.starts,
            "motion": entry.motion is not None,
        }
        for entry in listing.entries
    ]
    return {
        "cards": f"../../cards/{listing.slug}/",
        "cutoff": holm_cutoff(listing.board.matrix),
        "meanings": MEANINGS,
        "tasks": [[printable(task), len(keys)] for task, keys in listing.tasks.items()],
        "keys": keys,
        "rows": rows,
    }


def steps_data(listing: Listing) -> list[list[int | None] | None]:
    """Each row's steps, in the order of `outcomes_data`."""
    keys = [key for keys in listing.tasks.values() for key in keys]
    every = (entry.card.evidence.steps for entry in listing.entries)
    return [list(map(steps.get, keys)) if steps else None for steps in every]
