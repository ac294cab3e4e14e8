"""Writing the leaderboard's pages and files."""

import json
import os
import re
import shutil
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from hylo.core.parsing import dump_yaml
from hylo.core.text import p_text, percent, printable
from hylo.results.leaderboard import interval_text, rank_range_text
from hylo.site import cardpage, downloads, findings
from hylo.site.findings import Lead, Twins
from hylo.site.listing import Listing, day
from hylo.site.settings import Settings
from hylo.site.theme import PageFrame, manual_pages
from hylo.store.report import MEANINGS


class Pages:
    """Every page but the front lies two folders down: in boards/BOARD/ or in cards/BOARD/."""

    def __init__(self, out: Path, settings: Settings, frames: tuple[PageFrame, PageFrame]) -> None:
        self._out, self._settings, self._frames = out, settings, frames
        self._jinja = Environment(
            loader=FileSystemLoader(str(files("hylo.templates") / "site")),
            autoescape=True,
            auto_reload=False,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=_shown,
        )
        self._jinja.filters.update(
            day=lambda time: day(time) or "–",
            interval=interval_text,
            lines=_lines,
            mean=lambda value: "–" if value is None else f"{value:.1f}",
            p=p_text,
            percent=lambda rate: "–" if rate is None else percent(rate),
            place=lambda share: f"{100 * share:.4g}",
            pretty=lambda data: json.dumps(data, indent=2, ensure_ascii=False),
            span=rank_range_text,
            width=_width,
            xml=lambda text: re.sub("[\ufffe\uffff]", "\ufffd", text),
            yaml=dump_yaml,
        )
        self._jinja.globals.update(
            settings=settings, manual=manual_pages(), meanings=MEANINGS, TOP=findings.TOP
        )

    def write(self, listings: Sequence[Listing]) -> None:
        twins = list(findings.find_twins(listings))
        leads: dict[Listing, Lead | None] = {}
        for listing in listings:
            for kind in ("boards", "cards"):
                (self._out / kind / listing.slug).mkdir(parents=True)
            leads[listing] = lead = findings.lead_of(listing)
            self._board(listing, lead, [pair for pair in twins if listing in (pair.sync, pair.realtime)])
            self._cards(listing)
            del listing.board.matrix  # it grows with the square of the rows, so hold one at a time
        for pair in (pair for pair in twins if len(pair.costs) > findings.TOP):
            path = f"boards/{pair.realtime.slug}/cost-{pair.sync.slug}.html"
            self._page(path, f"What realtime costs on {pair.sync.board.protocol}", "cost.html", twins=pair)
        front = self._render(
            "front.html", listings=listings, leads=leads, commands=cardpage.first_commands(listings)
        )
        self._file("index.html", self._frames[0].around(self._settings.title, front))
        self._file(".nojekyll", "")

    def _board(self, listing: Listing, lead: Lead | None, twins: list[Twins]) -> None:
        board, folder = listing.board, f"boards/{listing.slug}"
        top = listing.entries[: findings.TOP]
        self._page(
            f"{folder}/index.html",
            f"{board.protocol}, version {board.version}",
            "board.html",
            listing=listing,
            lead=lead,
            twins=twins,
            top=top,
            cells=[[findings.Cell.of(board.matrix, a.index, b.index) for b in top] for a in top],
            heat=[[findings.TaskScore.of(e, keys) for keys in listing.tasks.values()] for e in top],
            task_prefix=_task_prefix(listing),
            timeline=findings.timeline_of(listing),
        )
        self._page(f"{folder}/pair.html", f"A pair on {board.protocol}", "pair.html", listing=listing)
        data = downloads.board_data(listing)
        self._file(f"{folder}/board.json", json.dumps(data, ensure_ascii=False) + "\n")
        self._file(f"{folder}/board.csv", downloads.board_csv(data))
        self._file(f"{folder}/board.tex", downloads.board_latex(data))
        self._file(f"{folder}/outcomes.js", downloads.script(downloads.outcomes_data(listing)))
        self._file(f"{folder}/steps.js", downloads.script(downloads.steps_data(listing)))
        if listing.protocol is not None:
            self._file(f"{folder}/protocol.yaml", dump_yaml(listing.protocol.measured()))

    def _cards(self, listing: Listing) -> None:
        parts = cardpage.CardParts(listing, vars(self._jinja.get_template("parts.html").module))
        for entry in listing.entries:
            stem = f"cards/{listing.slug}/{entry.slug}"
            self._page(
                f"{stem}.html",
                f"{entry.name} on {listing.board.protocol}",
                "card.html",
                listing=listing,
                entry=entry,
                command=cardpage.command(listing, entry),
                facts=parts.facts(entry.card),
                grids=parts.grids(entry.card),
                outside=parts.outside(entry.card),
            )
            self._file(f"{stem}.svg", self._render("badge.svg", listing=listing, entry=entry))
            shutil.copyfile(entry.row.path, self._out / f"{stem}.json")
            if entry.motion is not None:
                self._file(f"{stem}.motion.js", downloads.motion_script(entry.motion))

    def _render(self, template: str, **context: Any) -> str:
        return self._jinja.get_template(template).render(context)

    def _page(self, path: str, title: str, template: str, **context: Any) -> None:
        content = self._render(template, **context)
        self._file(path, self._frames[1].around(f"{title} · {self._settings.title}", content))

    def _file(self, path: str, content: str) -> None:
        (self._out / path).write_bytes(content.encode())


def _shown(value: Any) -> Any:
    """Applied to all that a template prints, before Jinja escapes its markup."""
    return printable(value) if type(value) is str and not value.isprintable() else value


def _lines(text: str) -> Markup:
    """Text that keeps its line breaks and tabs."""
    parts = re.split(r"(\r?\n|\t)", text.rstrip("\n"))
    return escape("".join(part if place % 2 else _shown(part) for place, part in enumerate(parts)))


def _task_prefix(listing: Listing) -> str:
    """The folders that all task names share, which a column's heading can do without."""
    folder, slash, _ = os.path.commonprefix(list(listing.tasks)).rpartition("/")  # noqa: RUF071
    return folder + slash


@lru_cache(maxsize=4096)
def _width(text: str) -> int:
    """About how many pixels a badge's text takes."""
    return round(sum(11 if unicodedata.east_asian_width(mark) in "WF" else 6.3 for mark in printable(text)))
