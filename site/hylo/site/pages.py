"""Writing the leaderboard's pages and files."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from hylo.catalogue.catalogue import Catalogue
from hylo.core.parsing import dump_yaml
from hylo.results.board import PROBE
from hylo.results.formats import FORMATS
from hylo.results.leaderboard import JUDGED, OWN_TRIALS, start_groups_text
from hylo.results.metric import SCORE, SUCCESS
from hylo.results.rounds import DROPPED
from hylo.results.table import notes
from hylo.results.table.sheet import sheet_of
from hylo.results.verdicts import LEADS
from hylo.site import cardpage, downloads, findings, front, outcomes, reproduce
from hylo.site.badges import Badges
from hylo.site.bibtex import bibtex
from hylo.site.findings import TOP
from hylo.site.limits import Limits, edge_episodes, list_limits, reversal_of
from hylo.site.lines import PAIRED_LINES, ListedRanking, card_line, rank_board
from hylo.site.listing import Listing
from hylo.site.looks import Look, is_only_in_images, publish_looks
from hylo.site.methods import MethodPage, add_results, list_methods
from hylo.site.models import publish_models
from hylo.site.playback import publish_motion
from hylo.site.rendering import templates
from hylo.site.robustness import list_stress
from hylo.site.rounds import publish_rounds
from hylo.site.script import script
from hylo.site.settings import Settings
from hylo.site.suites import SuitePage, list_suites
from hylo.site.theme import Frames, manual_pages
from hylo.site.trust import CHECKED, public_reason
from hylo.site.writer import Write
from hylo.store.report import FAILED, PENDING, STANDINGS, Report


class Pages:
    """Every page but the front and the one for missing addresses lies two folders down."""

    def __init__(
        self,
        out: Path,
        settings: Settings,
        frames: Frames,
        catalogue: Catalogue,
        write: Write,
        report: Report | None,
    ) -> None:
        self._write, self._report = write, report
        self._out, self._settings, self._frames, self._catalogue = out, settings, frames, catalogue
        self._methods: dict[str, MethodPage] = {}
        self._models: dict[str, bool] = {}
        self._looks: dict[Listing, list[Look]] = {}
        self._template = templates(
            settings=settings,
            verified=report is not None,
            manual=manual_pages(),
            methods=self._methods,
            meanings=STANDINGS,
            models=self._models,
            looks=self._looks,
            words={
                "judged": JUDGED,
                "own_trials": OWN_TRIALS,
                "dropped": DROPPED,
                "probe": PROBE,
            },
            bibtex=bibtex,
            card_line=card_line,
            CHECKED=CHECKED,
            FAILED=FAILED,
            PENDING=PENDING,
            PAIRED_LINES=PAIRED_LINES,
            SUCCESS=SUCCESS,
            SCORE=SCORE,
            LEADS=LEADS,
            TOP=TOP,
        )

    def write(self, listings: Sequence[Listing], n_unreadable: int) -> None:
        for listing in listings:
            for kind in ("boards", "cards"):
                (self._out / kind / listing.slug).mkdir(parents=True)
        if self._report:
            self._file("report.json", self._report.published(public_reason))
        self._methods |= list_methods(listings, self._catalogue.methods)
        rounds = publish_rounds(self._out, listings, self._catalogue)
        room = max(0, self._settings.max_megabytes * 10**6 - _needed(self._out, listings))
        self._models |= publish_models(self._out, listings, room // 2)
        room -= sum(path.stat().st_size for path in self._out.glob("models/*"))
        suites, twins = list_suites(listings, self._catalogue), list(findings.find_twins(listings))
        stresses, rankings = list_stress(listings, suites), {}
        limits = list_limits(listings, self._catalogue.methods)
        variants = [listing for listing in listings if listing.base]
        self._looks |= {one: looks for one in variants if (looks := publish_looks(self._out, one))}
        visual = {one for one in variants if is_only_in_images(one, self._looks.get(one, ()))}
        motions = publish_motion(self._out, listings, room, edge_episodes(limits.values()), visual)
        # A board's page tells how its single levels rank, so those come first.
        for listing in _tested_ahead(sorted(listings, key=lambda one: bool(one.levels))):
            rankings[listing] = ranking = rank_board(listing, self._catalogue.methods)
            self._board(
                listing,
                ranking,
                twins=[pair for pair in twins if listing in (pair.sync, pair.realtime)],
                suites=[one for one in suites if listing in one.listings.values() and not one.standard],
                stress=stresses.get(listing),
                limits=limits.get(listing),
                reversal=reversal_of(listing, rankings),
                rounds=[one for one in rounds if listing in (one.public, one.own)],
                watched=findings.watched(ranking, motions),
            )
            self._board_files(listing, ranking, motions, limits.get(listing))
            self._cards(listing, ranking)
        for pair in (pair for pair in twins if len(pair.costs) > TOP):
            path = f"boards/{pair.realtime.slug}/cost-{pair.sync.slug}.html"
            self._page(path, f"What realtime costs on {pair.sync.board.protocol}", "cost.html", twins=pair)
        for suite in suites:
            self._suite(suite)
        add_results(
            self._methods,
            {one: rankings[one] for one in listings},
            suites,
            stresses.values(),
            limits.values(),
        )
        for method in self._methods.values():
            (self._out / "methods" / method.slug).mkdir(parents=True)
            self._page(f"methods/{method.slug}/index.html", method.title, "method.html", method=method)
        watchable = {one for one in listings if any(entry.row.path in motions for entry in one.entries)}
        found = {"rankings": rankings, "rounds": rounds, "watchable": watchable, "n_unreadable": n_unreadable}
        self._front(
            listings,
            [suite for suite in suites if not suite.standard],
            featured=front.featured(stresses, limits, rankings),
            **found,
        )

    def _front(self, listings: Sequence[Listing], suites: list[SuitePage], **context: Any) -> None:
        title, shelves = self._settings.title, front.shelves(listings, suites, self._catalogue)
        context |= {"listings": listings, "suites": suites}
        content = self._render(
            "front.html", shelves=shelves, commands=front.first_commands(shelves), **context
        )
        self._file("index.html", self._frames.front.around(title, content))
        if self._frames.missing:
            content = self._render("missing.html", **context)
            self._file("404.html", self._frames.missing.around(f"Page not found · {title}", content))
        self._file(".nojekyll", "")

    def _board(self, listing: Listing, ranking: ListedRanking, **context: Any) -> None:
        board, folder, top = listing.board, f"boards/{listing.slug}", ranking.entries[:TOP]
        self._page(
            f"{folder}/index.html",
            f"{listing.title}, version {board.version}",
            "board.html",
            listing=listing,
            ranking=ranking,
            top=top,
            cells=[[board.ranking.contrast(a.index, b.index) for b in top] for a in top],
            heat=findings.task_cells(listing, top),
            task_titles=_task_titles(listing),
            curves=findings.curves_of(listing, ranking.lines),
            timeline=findings.timeline_of(listing),
            start_groups=start_groups_text(board) if board.starts_differ else "",
            notes=notes.row_notes(ranking.table) if ranking.table else [],
            **context,
        )
        self._page(f"{folder}/pair.html", f"A pair on {listing.title}", "pair.html", listing=listing)

    def _board_files(
        self, listing: Listing, ranking: ListedRanking, motions: Mapping[Path, Any], limits: Limits | None
    ) -> None:
        folder, files = f"boards/{listing.slug}", downloads.board_downloads(listing, self._settings.url)
        for ending, download in files.items():
            self._file(f"{folder}/board{ending}", download.text)
        if ranking.table:
            files = downloads.ranking_downloads(listing, ranking, self._settings.url)
            for ending, download in files.items():
                self._file(f"{folder}/ranking{ending}", download.text)
        for name, data in {
            "rows": downloads.rows_data(listing, ranking, files),
            "outcomes": outcomes.outcomes_data(listing, ranking, motions, limits),
            "steps": [outcomes.steps_of(listing, entry) for entry in ranking.entries],
            "scores": [outcomes.scores_of(listing, entry) for entry in ranking.entries],
        }.items():
            self._file(f"{folder}/{name}.js", script(data))
        if listing.protocol is not None:
            self._file(f"{folder}/protocol.yaml", dump_yaml(reproduce.published_protocol(listing.protocol)))

    def _cards(self, listing: Listing, ranking: ListedRanking) -> None:
        setup, keys = reproduce.setup_of(listing), set(listing.board.keys)
        badges = Badges(self._template("badge.svg"), listing, ranking)
        for line in ranking.lines:
            for entry in line.entries:
                self._page(
                    f"{entry.address}.html",
                    f"{entry.name} on {listing.title}",
                    "card.html",
                    listing=listing,
                    ranking=ranking,
                    line=line,
                    entry=entry,
                    setup=setup,
                    steps=reproduce.steps_to_make(setup, entry, self._models),
                    details=cardpage.details(listing, entry),
                    n_outside=len(entry.card.episodes.keys() - keys),
                    raw=cardpage.raw_fields(entry.card),
                )
                self._file(f"{entry.address}.svg", badges.of(line, entry))
                path = entry.row.path
                self._write(f"{entry.address}.json", self._report.counted(path) if self._report else path)
                if entry.trust.corrected:
                    (self._out / "cards" / listing.slug / "submitted").mkdir(exist_ok=True)
                    self._write(f"cards/{listing.slug}/submitted/{entry.slug}.json", path)

    def _suite(self, page: SuitePage) -> None:
        (self._out / (folder := f"suites/{page.slug}")).mkdir(parents=True)
        title = f"{page.suite.name}, version {page.suite.version}"
        self._page(f"{folder}/index.html", title, "suite.html", page=page, notes=notes)
        self._file(f"{folder}/table.tex", FORMATS["latex"](sheet := sheet_of(page.table)))
        text = FORMATS["csv"](sheet)
        self._file(f"{folder}/table.csv", text if text.isascii() else f"\ufeff{text}")

    def _render(self, template: str, **context: Any) -> str:
        return self._template(template).render(context)

    def _page(self, path: str, title: str, template: str, **context: Any) -> None:
        content = self._render(template, **context)
        self._file(path, self._frames.deep.around(f"{title} · {self._settings.title}", content))

    def _file(self, path: str, content: str) -> None:
        self._write(path, content.encode())


def _tested_ahead(listings: Sequence[Listing]) -> Iterator[Listing]:
    """NumPy tests the next board's pairs while this one is written. Its tests are large, so none is kept."""

    def test(place: int) -> None:
        for listing in listings[place : place + 1]:
            _ = listing.board.ranking.beats

    with ThreadPoolExecutor(1) as beside, threadpool_limits(1):  # more would spin on the other cores
        ready = beside.submit(test, 0)
        for place, listing in enumerate(listings):
            ready.result()
            ready = beside.submit(test, place + 1)
            yield listing
            listing.board.ranking.forget_tests()


def _needed(out: Path, listings: Sequence[Listing]) -> int:
    """The bytes that are written, and from above those that the pages and cards will take."""
    written = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    cards = sum(
        (2 + entry.trust.corrected) * entry.row.path.stat().st_size + 20_000
        for listing in listings
        for entry in listing.entries
    )
    return written + cards + sum(100_000 + 25_000 * len(listing.entries[:TOP]) for listing in listings)


def _task_titles(listing: Listing) -> list[str]:
    """Without the folders that all task names share."""
    folder, slash, _ = os.path.commonprefix(list(listing.tasks)).rpartition("/")  # noqa: RUF071
    return [task.removeprefix(folder + slash).replace("_", " ") or "(no name)" for task in listing.tasks]
